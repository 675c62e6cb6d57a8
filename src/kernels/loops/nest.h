// Loops that walk several tensors in step.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/kernel.h"

namespace ingot {

struct LoopAxis {
  int64_t extent = 1;
  /// In elements, one for each tensor.
  Dims strides;
  /// If not null, only so many are visited. `forEachStep`, `forEachPosition` and the lines heed it.
  Val length;
};

/// Outermost first.
using LoopAxes = std::vector<LoopAxis>;

/// 0 where the tensor has extent 1, so that it broadcasts.
int64_t strideOf(const Operand& tensor, size_t axis);
/// An axis for each of the shape's, with the first tensor's lengths.
LoopAxes axesOf(const Shape& shape, std::span<const Operand> tensors);
Vals basesOf(std::span<const Operand> tensors);
bool anyIsRing(std::span<const Operand> tensors);
/// The fewest axes that visit the same elements, ordered as the first tensor lies in memory. One always remains.
LoopAxes simplified(LoopAxes axes, size_t tensors);
LoopAxis takeAxis(LoopAxes& axes, size_t position);

Vals advanced(Vals pointers, const LoopAxis& axis, Val steps);
void forEachStep(CodeBuilder& code, const LoopAxis& axis, const std::function<void(Val)>& body);
/// `body` gets the position along the axis and the carried values.
Vals forEachStep(CodeBuilder& code, const LoopAxis& axis, const Vals& carried,
                 const std::function<Vals(Val, const Vals&)>& body);
void forEachPosition(const Vals& pointers, std::span<const LoopAxis> axes,
                     const std::function<void(const Vals&)>& body);
/// `body` gets the pointers and the carried values.
Vals forEachPosition(const Vals& pointers, std::span<const LoopAxis> axes, const Vals& carried,
                     const std::function<Vals(const Vals&, const Vals&)>& body);

/// Covers [0, count) with whole vectors, up to `unroll` in a trip, and then a shorter one. `body` gets start and lanes.
void forEachVector(CodeBuilder& code, int64_t count, int lanes, int unroll, const std::function<void(Val, int)>& body);

/// The first axis with more than one element, unless it is the last axis.
std::optional<int> rowAxisOf(const Shape& shape);
/// Covers the rows that a call computes of the first tensor, or all of it if there is no row axis. `body` gets the
/// pointers and the axes of rows that follow each other in every tensor.
void forEachRowSpan(const KernelArguments& arguments, std::optional<int> rowAxis, std::span<const Operand> tensors,
                    const std::function<void(const Vals&, const LoopAxes&)>& body);
/// Of a tensor that broadcasts to a result with that row axis.
std::optional<RowRange> broadcastRows(const Source& source, std::optional<int> rowAxis, Range rows);

}  // namespace ingot
