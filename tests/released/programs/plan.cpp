#include <ingot/offset_planner.h>
#include <ingot/online_allocator.h>

#include <iostream>

int main() {
  ingot::OffsetProblem problem;
  problem.buffers = {{.lower = 0, .upper = 2, .size = 100}, {.lower = 1, .upper = 3, .size = 100}};
  problem.overlaps = {{.leader = 0, .follower = 1, .distance = 10}};
  const ingot::OffsetPlan plan = ingot::planOffsets(problem);  // offsets 10 and 0, height 110, optimal()
  std::cout << plan.offsets[0] << ' ' << plan.offsets[1] << ' ' << plan.height << ' ' << plan.optimal() << "; ";

  ingot::OnlineAllocator scratchpad(/*capacity=*/1024, /*alignment=*/16);
  auto first = scratchpad.allocate(/*handle=*/1, /*size=*/500);       // at 0
  auto second = scratchpad.allocate(2, 500);                          // at 512
  auto third = scratchpad.allocateEvicting(3, 300, /*spared=*/{1});   // at 512; third->evicted is {2}
  std::cout << first->offset << ' ' << second->offset << ' ' << third->segment.offset << ' ' << third->evicted[0] << '\n';
}
