#include "schedule/observation/observe.h"

#include <algorithm>
#include <utility>

namespace ingot {
namespace {

bool isDense(const View& view) { return view.layout.type.elements() == 0 || view.layout.meets(LayoutNeed::Dense); }

class Stager {
 public:
  Stager(ProgramBuilder& builder, const LayerFilter& isObserved) : builder_(builder), isObserved_(isObserved) {}

  void observe(Block& block) {
    Block result;
    for (Step& step : block) {
      if (auto* loop = std::get_if<Repeat>(&step.action)) observe(loop->body);
      if (auto* branch = std::get_if<Branch>(&step.action)) {
        for (Block* side : {&branch->thenBlock, &branch->elseBlock}) observe(*side);
      }
      auto* call = std::get_if<Call>(&step.action);
      if (call && !call->kernel->facts().hook && isObserved_(call->layer, layerOf(*call))) {
        show(std::move(*call), result);
      } else {
        result.push_back(std::move(step));
      }
    }
    block = std::move(result);
  }

 private:
  Layer& layerOf(const Call& call) { return builder_.program().layers[call.layer]; }

  /// Puts a new buffer in the view's place, and gives the old view.
  View replaceByDense(const Call& call, View& view) {
    return std::exchange(view, builder_.activation(layerOf(call).sources, view.layout.type));
  }

  Step stagingCopy(const Call& call, const View& from, const View& to) {
    Call copy = builder_.partOfLayer(call.layer, makeCopyKernel(to.layout.type, builder_.options()), {from}, {to});
    copy.observation = Observation::Staging;
    return {std::move(copy)};
  }

  void show(Call call, Block& result) {
    call.observation = Observation::Shown;
    for (View& input : call.inputs) {
      if (isDense(input)) continue;
      const View strided = replaceByDense(call, input);
      result.push_back(stagingCopy(call, strided, input));
    }
    Block afterwards;
    size_t lastStaged = 0;
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      View& output = call.outputs[i];
      const bool isApart = std::ranges::count(call.inputs, output.buffer, &View::buffer) == 0;
      if (output.layout.type.elements() == 0 || (isDense(output) && isApart)) continue;
      const View place = replaceByDense(call, output);
      afterwards.push_back(stagingCopy(call, output, place));
      lastStaged = i;
    }
    if (!afterwards.empty()) tieToLastCopy(layerOf(call).tensors, lastStaged);
    result.push_back({std::move(call)});
    std::ranges::move(afterwards, std::back_inserter(result));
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
  Stager(builder, isObserved).observe(builder.program().inference);
}

}  // namespace ingot
