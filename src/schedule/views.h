// What can be done with a view, and where views occur in a program.
#pragma once

#include <functional>
#include <optional>

#include "schedule/program.h"

namespace ingot {

/// Adds a buffer that holds one dense tensor.
View addBuffer(Program& program, std::string name, Region region, const TensorType& type, int64_t alignment);

View sliced(View view, const Dims& starts, const Dims& steps, const Shape& shape);
/// The part of the given shape that begins at `starts`.
View window(const View& view, const Dims& starts, const Shape& shape);
/// `count` positions along one axis, from `first` on. They may lie beyond those of the view.
View along(const View& view, int axis, int64_t first, int64_t count);
std::optional<View> reshaped(View view, const Shape& shape);
View transposed(View view, const Dims& permutation);

/// Whether the views name the same elements in the same order.
bool coincide(const View& a, const View& b);
/// The bytes of its buffer that a view may span, before it advances.
Range spannedBytes(const View& view);

/// The bytes that some rows span, in a view that is not a ring.
Range bytesOfRows(const View& view, RowRange rows);
int64_t strideBytes(const View& view, int axis);

/// A call's operands are its inputs, and then its outputs.
inline size_t operandCount(const Call& call) { return call.inputs.size() + call.outputs.size(); }
template <typename CallType>
auto& operandOf(CallType& call, size_t operand) {
  return operand < call.inputs.size() ? call.inputs[operand] : call.outputs[operand - call.inputs.size()];
}
/// The part of an operand that computing `rows` reads or writes; nothing stands for all of it.
std::optional<RowRange> rowsTouched(const Call& call, size_t operand, Range rows);

enum class Access : uint8_t { Read, Write };

/// Every view of a step, those of nested steps included, in the order of use.
void forEachView(Step& step, const std::function<void(View&, Access)>& visit);
void forEachView(const Step& step, const std::function<void(const View&, Access)>& visit);
bool touches(const Step& step, int buffer);
bool writes(const Step& step, int buffer);
/// Makes every view of buffer i a view of `replacement(i)`.
void replaceBuffers(Block& block, const std::function<int(int)>& replacement);

}  // namespace ingot
