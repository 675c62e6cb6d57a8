#include "cli/whole_signals.h"

#include <algorithm>
#include <numeric>

#include "cli/progress.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::cli {
namespace {

std::optional<int> streamAxisOf(const TensorInfo& tensor) {
  return tensor.streaming ? tensor.streaming->axis : std::nullopt;
}

/// How many separate runs of bytes an array has along an axis.
int64_t runsOf(const Array& array, int axis) {
  return std::accumulate(array.shape.begin(), array.shape.begin() + axis, int64_t{1}, std::multiplies());
}

Array blockOf(const Array& signal, int axis, int64_t first, int64_t most) {
  Array block{signal.dtype, signal.shape};
  const int64_t length = signal.shape[axis];
  block.shape[axis] = std::min(most, length - first);
  const int64_t runs = runsOf(signal, axis);
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t sampleBytes = std::ssize(signal.data) / runs / length;
    const auto start = signal.data.begin() + (run * length + first) * sampleBytes;
    block.data.insert(block.data.end(), start, start + block.shape[axis] * sampleBytes);
  }
  return block;
}

Array joinBlocks(const std::vector<Array>& blocks, int axis) {
  Array whole{blocks[0].dtype, blocks[0].shape};
  whole.shape[axis] = 0;
  for (const Array& block : blocks) whole.shape[axis] += block.shape[axis];
  const int64_t runs = runsOf(whole, axis);
  for (int64_t run = 0; run < runs; ++run) {
    for (const Array& block : blocks) {
      const int64_t bytes = std::ssize(block.data) / runs;
      whole.data.insert(whole.data.end(), block.data.begin() + run * bytes, block.data.begin() + (run + 1) * bytes);
    }
  }
  return whole;
}

}  // namespace

bool isStreamed(const ModelInfo& model) {
  return std::ranges::any_of(model.inputs, [](const TensorInfo& input) { return input.streaming.has_value(); });
}

ModelInfo withWholeSignals(ModelInfo model) {
  constexpr int64_t mostSamples = 1 << 30;
  for (TensorInfo& input : model.inputs) {
    const std::optional<int> axis = streamAxisOf(input);
    if (!axis) continue;
    input.bytes = input.bytes / input.shape[*axis] * mostSamples;
    input.shape[*axis] = mostSamples;
    input.varying = {{*axis, "", 1}};
  }
  return model;
}

int64_t countBlocks(const ModelInfo& model, const std::vector<Array>& inputs) {
  std::optional<int64_t> count;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& input = model.inputs[i];
    const std::optional<int> axis = streamAxisOf(input);
    if (!axis) continue;
    const int64_t length = inputs[i].shape[*axis];
    const int64_t block = input.shape[*axis];
    if (length % block != 0 && input.varying.empty()) {
      invalid(
          "the input '{}' has {} samples, which is no multiple of its block of {}; the range 1..{} takes any number",
          input.name, length, block, block);
    }
    if (count.value_or(ceilDiv(length, block)) != ceilDiv(length, block))
      invalid("the input '{}' has {} blocks, where another has {}", input.name, ceilDiv(length, block), *count);
    count = ceilDiv(length, block);
  }
  return *count;
}

std::vector<Array> inputsOfBlock(const ModelInfo& model, const std::vector<Array>& inputs, int64_t block) {
  std::vector<Array> given;
  for (const TensorInfo& input : model.inputs) {
    const Array& whole = inputs[given.size()];
    const std::optional<int> axis = streamAxisOf(input);
    given.push_back(axis ? blockOf(whole, *axis, block * input.shape[*axis], input.shape[*axis]) : whole);
  }
  return given;
}

std::vector<Array> runInBlocks(Session& session, const std::vector<Array>& inputs) {
  const ModelInfo& model = session.info();
  const int64_t count = countBlocks(model, inputs);
  std::vector<std::vector<Array>> blocks(model.outputs.size());
  ProgressLine progress;
  for (int64_t call = 0; call < count; ++call) {
    progress.show(fmt::format("running block {} of {}", call + 1, count));
    auto list = blocks.begin();
    for (Array& output : session.run(inputsOfBlock(model, inputs, call))) list++->push_back(std::move(output));
  }
  std::vector<Array> outputs;
  for (std::vector<Array>& list : blocks) {
    const std::optional<int> axis = streamAxisOf(model.outputs[outputs.size()]);
    for (Array& block : list) {
      if (!axis && count > 1) block.shape.insert(block.shape.begin(), 1);
    }
    outputs.push_back(count == 1 ? list[0] : joinBlocks(list, axis.value_or(0)));
  }
  return outputs;
}

}  // namespace ingot::cli
