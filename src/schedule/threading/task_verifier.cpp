#include "schedule/threading/task_verifier.h"

#include "support/error.h"

namespace ingot {
namespace {

const Call* taskAt(const Block& block, size_t position) {
  const auto* call = position < block.size() ? std::get_if<Call>(&block[position].action) : nullptr;
  return call && call->task ? call : nullptr;
}

int64_t elementsComputed(const Call& task) {
  const TensorType& result = task.outputs.front().layout.type;
  const std::optional<int> axis = task.kernel->rowAxis();
  if (!axis) return result.elements();
  ensure(task.rows.begin >= 0 && task.rows.end <= result.shape[*axis], "a task has rows beyond its result");
  return result.elements() / result.shape[*axis] * task.rows.size();
}

void verifyApart(const Call& earlier, const Call& later) {
  ensure(earlier.outputs != later.outputs || earlier.rows.end <= later.rows.begin, "two tasks share a row");
  ensure(!earlier.scratch || !later.scratch || earlier.scratch->buffer != later.scratch->buffer,
         "two tasks share their scratch");
}

void verifyGroup(const Program& program, const Block& block, size_t start) {
  const Call& first = *taskAt(block, start);
  int64_t elements = 0;
  for (int i = 0; i < first.task->count; ++i) {
    const Call* call = taskAt(block, start + i);
    ensure(call && call->task->index == i && call->task->count == first.task->count && !call->pace,
           "a group of tasks is incomplete");
    for (int earlier = 0; earlier < i; ++earlier) verifyApart(*taskAt(block, start + earlier), *call);
    elements += elementsComputed(*call);
  }
  ensure(elements == program.layers[first.layer].result.elements(), "tasks do not compute each element once");
}

}  // namespace

void verifyTasks(const Program& program, const Block& block) {
  for (size_t position = 0; position < block.size();) {
    const Call* first = taskAt(block, position);
    if (first) verifyGroup(program, block, position);
    position += first ? first->task->count : 1;
  }
}

}  // namespace ingot
