#include "schedule/observation/visibility.h"

#include <algorithm>
#include <set>
#include <utility>

#include "schedule/calls.h"
#include "schedule/views.h"

namespace ingot {
namespace {

bool intersect(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

/// Whether a debugger can take it for an array of arrays, with gaps between them.
bool hasNestedAxes(const Layout& layout) {
  int64_t inner = 1;
  for (int axis = layout.type.rank(); axis-- > 0;) {
    if (layout.type.shape[axis] == 1) continue;
    if (layout.strides[axis] < inner) return false;
    inner = layout.strides[axis] * layout.type.shape[axis];
  }
  return true;
}

class VisibilityFinder {
 public:
  explicit VisibilityFinder(const Program& program) : program_(program), callsOf_(program.layers.size()) {
    forEachCall(program.inference, [&](const Call& call) {
      callsOf_[call.layer].push_back(&call);
      for (const View& output : call.outputs) {
        if (output.layout.ring) rings_.insert(output.buffer);
      }
    });
  }

  Visibility find() && {
    for (const auto* list : {&program_.inputs, &program_.outputs, &program_.states}) {
      for (const Placeholder& port : *list) {
        if (!port.rows) addPlaceholder(port, /*mayBeLost=*/list == &program_.inputs);
      }
    }
    walk(program_.inference);
    return std::move(result_);
  }

 private:
  void addPlaceholder(const Placeholder& port, bool mayBeLost) {
    const Dims axes = identityPermutation(port.type.rank());
    if (mayBeLost) {
      present_.insert(static_cast<int>(result_.tensors.size()));
    } else {
      finalBuffers_.insert(port.buffer);
    }
    portNames_.insert(port.name);
    result_.tensors.push_back({std::make_shared<const TensorName>(TensorName{port.name, port.type.shape, axes}),
                               {.buffer = port.buffer, .layout = Layout::dense(port.type)}});
  }

  void walk(const Block& block) {
    for (const Step& step : block) {
      VisibilityChange change;
      std::visit([&](const auto& action) { walk(action, change); }, step.action);
      result_.changes[&step] = std::move(change);
    }
  }

  void walk(const Call& call, VisibilityChange& change) {
    for (const View& output : call.outputs) overwrite(output, change);
    if (call.scratch) overwrite(*call.scratch, change);
    if (&call != callsOf_[call.layer].back() || call.kernel->facts().hook) return;
    const int first = count();
    addResults(call);
    if (!call.pace) change.gained = presentFrom(first);
  }

  void walk(const Repeat& loop, VisibilityChange& change) {
    const int first = count();
    VisibilityChange byCounter;
    if (loop.counter) overwrite(*loop.counter, byCounter);
    walk(loop.body);
    change = {byCounter.lost, presentFrom(first)};
    if (loop.body.empty()) return;
    std::ranges::copy(byCounter.lost, std::back_inserter(result_.changes[&loop.body.front()].lost));
  }

  /// Of what the sides compute, only the results are sure to be there afterwards: both sides write those.
  void walk(const Branch& branch, VisibilityChange& change) {
    const int first = count();
    std::set<int> before = present_;
    walk(branch.thenBlock);
    const std::set<int> afterThen = std::exchange(present_, std::move(before));
    walk(branch.elseBlock);
    std::erase_if(present_, [&](int tensor) {
      if (tensor < first) return !afterThen.contains(tensor);
      const int buffer = result_.tensors[tensor].view.buffer;
      return std::ranges::none_of(branch.thenBlock, [&](const Step& step) { return touches(step, buffer); });
    });
    change.gained = presentFrom(first);
  }

  void addResults(const Call& last) {
    const Layer& layer = program_.layers[last.layer];
    bool isNamed = false;
    for (const HeldTensor& held : layer.tensors) {
      const View view{last.outputs[held.output].buffer, held.offset, held.layout};
      if (!canShow(view)) continue;
      isNamed = true;
      const bool isNew = !portNames_.contains(held.name->text) && known_.emplace(held.name->text, view.buffer).second;
      if (isNew) add({held.name, view, last.layer});
    }
    // The first part of the result begins where the whole does.
    const bool isPart = last.task || (last.stint && last.outputs.front().layout.type != layer.result);
    View view = (isPart ? *callsOf_[last.layer].front() : last).outputs.front();
    if (isPart) view.layout.type = layer.result;
    if (!isNamed && canShow(view) && !finalBuffers_.contains(view.buffer)) add({nullptr, view, last.layer});
  }

  bool canShow(const View& view) const {
    return !rings_.contains(view.buffer) && view.advance.empty() && view.layout.type.elements() > 0 &&
           hasNestedAxes(view.layout);
  }

  void add(VisibleTensor tensor) {
    present_.insert(count());
    result_.tensors.push_back(std::move(tensor));
  }

  void overwrite(const View& written, VisibilityChange& change) {
    std::erase_if(present_, [&](int tensor) {
      const bool isLost = destroys(written, result_.tensors[tensor].view);
      if (isLost) change.lost.push_back(tensor);
      return isLost;
    });
  }

  bool destroys(const View& written, const View& held) const {
    const Buffer& target = program_.buffers[written.buffer];
    const Buffer& home = program_.buffers[held.buffer];
    if (written.buffer != held.buffer || !written.advance.empty()) {
      return target.region == home.region &&
             intersect({target.offset, target.offset + target.bytes}, {home.offset, home.offset + home.bytes});
    }
    // The parts of a concatenation or a padding interleave.
    if (!written.layout.meets(LayoutNeed::Dense) && !held.layout.meets(LayoutNeed::Dense)) {
      return written.offset == held.offset;
    }
    return intersect(spannedBytes(written), spannedBytes(held));
  }

  int count() const { return static_cast<int>(result_.tensors.size()); }
  std::vector<int> presentFrom(int first) const { return {present_.lower_bound(first), present_.end()}; }

  const Program& program_;
  std::vector<std::vector<const Call*>> callsOf_;
  std::set<int> rings_;
  /// Those of the outputs and states.
  std::set<int> finalBuffers_;
  std::set<std::string> portNames_;
  std::set<std::pair<std::string, int>> known_;
  /// The tensors that hold their values, of those that can be lost.
  std::set<int> present_;
  Visibility result_;
};

}  // namespace

Visibility findVisibility(const Program& program) { return VisibilityFinder(program).find(); }

}  // namespace ingot
