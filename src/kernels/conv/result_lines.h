// The lines along the last axis of a product's result, for kernels that compute a few whole lines at a time.
#pragma once

#include <functional>

#include "kernels/kernel.h"

namespace ingot {

/// The lines in a call of so many rows, along the shape's `rowAxisOf`.
int64_t countLines(const Shape& shape, int64_t rowCount);

/// Given a line's number among a few, its position along each axis but the last.
using LinePositions = std::function<Vals(Val)>;
/// Generates `body` for the lines of a call, with their count: up to `atOnce` neighbours at a time.
void forEachFewLines(CodeBuilder& code, const KernelArguments& arguments, const Shape& shape, int64_t atOnce,
                     const std::function<void(const LinePositions&, int64_t)>& body);

}  // namespace ingot
