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
std::optional<View> reshaped(View view, const Shape& shape);
View transposed(View view, const Dims& permutation);

/// Whether the views name the same elements in the same order.
bool coincide(const View& a, const View& b);
/// The bytes of its buffer that a view spans, before it advances.
Range spannedBytes(const View& view);

enum class Access : uint8_t { Read, Write };

/// Every view of a step, those of nested steps included, in the order of use.
void forEachView(Step& step, const std::function<void(View&, Access)>& visit);
void forEachView(const Step& step, const std::function<void(const View&, Access)>& visit);
bool touches(const Step& step, int buffer);
/// Makes every view of buffer i a view of `replacement(i)`.
void replaceBuffers(Block& block, const std::function<int(int)>& replacement);

}  // namespace ingot
