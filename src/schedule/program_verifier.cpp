#include "schedule/program_verifier.h"

#include <algorithm>

#include "schedule/calls.h"
#include "schedule/regions.h"
#include "schedule/rows/row_loop_verifier.h"
#include "schedule/threading/task_verifier.h"
#include "schedule/views.h"
#include "support/error.h"

namespace ingot {
namespace {

class StepVerifier {
 public:
  explicit StepVerifier(const Program& program) : program_(program) {}

  void verify(const Block& block) {
    verifyTasks(program_, block);
    for (const Step& step : block) std::visit([&](const auto& action) { verify(action); }, step.action);
  }

 private:
  void verify(const Call& call) {
    const std::vector<KernelInput>& wanted = call.kernel->inputs();
    ensure(wanted.size() == call.inputs.size(), "a call has the wrong number of inputs");
    for (size_t i = 0; i < wanted.size(); ++i) {
      ensure(call.inputs[i].layout.meets(wanted[i].need), "a kernel cannot read its input's layout");
      verify(call.inputs[i], Access::Read);
    }
    for (const View& output : call.outputs) {
      ensure(output.layout.meets(call.kernel->outputNeed()), "a kernel cannot write its output's layout");
      verify(output, Access::Write);
    }
    const int64_t rows = call.stint ? call.stint->rows : call.rows.size();
    const int64_t rest = rows > 0 ? call.rows.size() % rows : 0;
    ensure(scratchOf(call) >= std::max(call.kernel->scratchBytes(rows), rest > 0 ? call.kernel->scratchBytes(rest) : 0),
           "a call has too little scratch");
    ensure(!call.pace || rest == 0, "a run's stints differ in length");
    if (call.scratch) verify(*call.scratch, Access::Write);
    if (!call.task) verifyRows(call);
  }

  void verifyRows(const Call& call) const {
    const std::optional<int> axis = call.kernel->rowAxis();
    const int64_t extent = axis ? call.outputs.front().layout.type.shape[*axis] : 0;
    const Pace pace = call.pace.value_or(Pace{.runs = 1, .rowAdvance = extent});
    const int64_t rows = call.rows.size();
    const bool rises = pace.rowAdvance == rows && call.rows.begin == 0;
    const bool falls = pace.rowAdvance == -rows && call.rows.end == extent;
    ensure((rises || falls) && pace.runs * rows == extent, "a call does not compute each of its rows once");
    ensure(rises || !call.kernel->facts().hook, "the application gets rows in falling order");
    if (!call.pace) return;
    ensure(trips_.size() == 1 && pace.start >= 0 && pace.period > 0 && pace.tripOf(pace.runs - 1) < trips_.back(),
           "a run lies outside its loop");
  }

  void verify(const Repeat& repeat) {
    if (repeat.condition) verify(*repeat.condition, Access::Read);
    if (repeat.counter) verify(*repeat.counter, Access::Write);
    trips_.push_back(repeat.trips);
    verify(repeat.body);
    trips_.pop_back();
  }

  void verify(const Branch& branch) {
    verify(branch.condition, Access::Read);
    verify(branch.thenBlock);
    verify(branch.elseBlock);
  }

  void verify(const View& view, Access access) const {
    if (view.layout.type.elements() == 0) return;
    const Buffer& buffer = program_.buffers[view.buffer];
    ensure(access == Access::Read || !program_.isConstant(view.buffer), "a step writes to a constant");
    ensure(view.advance.size() <= trips_.size(), "a view advances outside its loop");
    Range bytes = spannedBytes(view);
    for (size_t depth = 0; depth < view.advance.size(); ++depth) {
      const int64_t reach = view.advance[depth] * (trips_[depth] - 1);
      (reach < 0 ? bytes.begin : bytes.end) += reach;
    }
    ensure(bytes.begin >= 0 && bytes.end <= buffer.bytes, "a view leaves its buffer");
  }

  const Program& program_;
  Dims trips_;
};

void verifyRegion(const Program& program, Region region, int64_t size) {
  OffsetProblem problem;
  if (isWorking(program, region)) {
    problem = problemOfRegion(program, region);
  } else {
    for (const Buffer& buffer : program.buffers) {
      problem.buffers.push_back(buffer.region == region ? LiveBuffer{0, 1, buffer.bytes, buffer.alignment}
                                                        : LiveBuffer{0, 1, 0, 1});
    }
  }
  std::vector<int64_t> offsets;
  for (const Buffer& buffer : program.buffers) offsets.push_back(buffer.region == region ? buffer.offset : 0);
  ensure(verifyOffsets(problem, offsets) <= size, "a buffer leaves its region");
}

}  // namespace

void verifyProgram(const Program& program) {
  StepVerifier(program).verify(program.inference);
  StepVerifier(program).verify(program.reset);
  verifyRowLoops(program);
  for (const AddressSpace& space : program.regions.spaces) verifyRegion(program, space.region, space.bytes);
}

}  // namespace ingot
