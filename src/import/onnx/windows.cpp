#include "import/onnx/windows.h"

#include <algorithm>

#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "support/arithmetic.h"

namespace ingot::onnx {
namespace {

Dims listOf(const Call& call, std::string_view name, size_t size, int64_t lowest) {
  const Dims list = call.integers(name);
  if (list.empty()) return Dims(size, lowest);
  if (list.size() != size) invalid("attribute '{}' is {}, but must have {} numbers", name, toString(list), size);
  checkMagnitudes(list, name, lowest);
  return list;
}

}  // namespace

Shape kernelOf(const Call& call) {
  const Value filter = call.inputOfRank(1, call.inputOfMinimumRank(0, 3).rank());
  Shape kernel = partFrom(filter.shape(), 2);
  if (call.has("kernel_shape") && call.integers("kernel_shape") != kernel) {
    invalid("kernel_shape is {}, but the filter is {}", toString(call.integers("kernel_shape")),
            toString(filter.type()));
  }
  return kernel;
}

Window explicitWindow(const Call& call, const Shape& kernel) {
  const size_t rank = kernel.size();
  checkMagnitudes(kernel, "the kernel's shape", 1);
  const Dims strides = listOf(call, "strides", rank, 1);
  const Dims dilations = listOf(call, "dilations", rank, 1);
  const Dims pads = listOf(call, "pads", 2 * rank, 0);
  Window window;
  for (size_t d = 0; d < rank; ++d) window.push_back({kernel[d], strides[d], dilations[d], pads[d], pads[rank + d]});
  return window;
}

Window slidingWindow(const Call& call, const Shape& kernel, const Shape& input) {
  if (kernel.size() != input.size()) {
    invalid("the kernel {} does not suit the spatial extents {}", toString(kernel), toString(input));
  }
  Window window = explicitWindow(call, kernel);
  const std::string_view mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == "NOTSET") return window;
  for (size_t d = 0; d < window.size(); ++d) {
    WindowAxis& axis = window[d];
    const int64_t needed = (ceilDiv(input[d], axis.stride) - 1) * axis.stride + axis.span() - input[d];
    const int64_t total = mode == "VALID" ? 0 : std::max<int64_t>(needed, 0);
    axis.before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
    axis.after = total - axis.before;
  }
  return window;
}

Shape outputExtents(const Window& window, const Shape& input) {
  Shape extents;
  for (size_t d = 0; d < window.size(); ++d) extents.push_back(window[d].outputExtent(input[d]));
  return extents;
}

Dims tapPositions(const Window& window, const Shape& input, const Dims& strides) {
  const Shape places = outputExtents(window, input);
  Shape shape = places;
  for (const WindowAxis& axis : window) shape.push_back(axis.size);
  checkTableSize(shape);

  const Dims steps = denseStrides(shape);
  Dims table(elementCount(shape), 0);
  for (int64_t i = 0; i < table.size(); ++i) {
    for (size_t d = 0; d < window.size() && table[i] >= 0; ++d) {
      const int64_t place = i / steps[d] % places[d];
      const int64_t tap = i / steps[window.size() + d] % window[d].size;
      const int64_t coordinate = place * window[d].stride + tap * window[d].dilation - window[d].before;
      table[i] = coordinate < 0 || coordinate >= input[d] ? -1 : table[i] + coordinate * strides[d];
    }
  }
  return table;
}

}  // namespace ingot::onnx
