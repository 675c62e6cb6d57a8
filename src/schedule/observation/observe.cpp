#include "schedule/observation/observe.h"

#include <algorithm>
#include <utility>

#include "schedule/calls.h"

namespace ingot {
namespace {

bool isDense(const View& view) { return view.layout.type.elements() == 0 || view.layout.meets(LayoutNeed::Dense); }

class Observer {
 public:
  Observer(ProgramBuilder& builder, const LayerFilter& isObserved) : builder_(builder), isObserved_(isObserved) {}

  /// The call, with the copies that it needs if it is observed.
  std::vector<Call> observe(Call call) {
    if (call.kernel->facts().hook || !isObserved_(call.layer, layerOf(call))) return {std::move(call)};
    return show(std::move(call));
  }

 private:
  Layer& layerOf(const Call& call) { return builder_.program().layers[call.layer]; }

  /// Puts a new buffer in the view's place, and gives the old view.
  View replaceByDense(const Call& call, View& view) {
    return std::exchange(view, builder_.activation(layerOf(call).sources, view.layout.type));
  }

  Call copyFor(const Call& call, const View& from, const View& to) {
    Call copy = builder_.partOfLayer(call.layer, makeCopyKernel(to.layout.type, builder_.options()), {from}, {to});
    copy.observation = Observation::Copy;
    return copy;
  }

  std::vector<Call> show(Call call) {
    std::vector<Call> result;
    call.observation = Observation::Shown;
    for (View& input : call.inputs) {
      if (isDense(input)) continue;
      const View strided = replaceByDense(call, input);
      result.push_back(copyFor(call, strided, input));
    }
    std::vector<Call> afterwards;
    size_t lastCopied = 0;
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      View& output = call.outputs[i];
      const bool isApart = std::ranges::count(call.inputs, output.buffer, &View::buffer) == 0;
      if (output.layout.type.elements() == 0 || (isDense(output) && isApart)) continue;
      const View place = replaceByDense(call, output);
      afterwards.push_back(copyFor(call, output, place));
      lastCopied = i;
    }
    if (!afterwards.empty()) tieToLastCopy(layerOf(call).tensors, lastCopied);
    result.push_back(std::move(call));
    std::ranges::move(afterwards, std::back_inserter(result));
    return result;
  }

  static void tieToLastCopy(std::vector<HeldTensor>& tensors, size_t output) {
    std::erase_if(tensors, [&](const HeldTensor& tensor) { return tensor.output != output; });
    for (HeldTensor& tensor : tensors) tensor.output = 0;
  }

  ProgramBuilder& builder_;
  const LayerFilter& isObserved_;
};

}  // namespace

void observeLayers(ProgramBuilder& builder, const LayerFilter& isObserved) {
  Observer observer(builder, isObserved);
  replaceCalls(builder.program().inference, [&](Call call) { return observer.observe(std::move(call)); });
}

}  // namespace ingot
