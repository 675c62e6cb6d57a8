#include "kernels/loops/nest.h"

#include <algorithm>

namespace ingot {
namespace {

bool continues(const LoopAxis& outer, const LoopAxis& inner) {
  if (outer.length || inner.length) return false;
  return std::ranges::equal(outer.strides, inner.strides, [&](int64_t a, int64_t b) { return a == b * inner.extent; });
}

}  // namespace

int64_t strideOf(const Operand& tensor, size_t axis) {
  return tensor.layout.type.shape[axis] == 1 ? 0 : tensor.layout.strides[axis];
}

LoopAxes axesOf(const Shape& shape, std::span<const Operand> tensors) {
  LoopAxes axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dims strides;
    for (const Operand& tensor : tensors) strides.push_back(strideOf(tensor, axis));
    axes.push_back({shape[axis], std::move(strides), tensors[0].lengths.empty() ? Val() : tensors[0].lengths[axis]});
  }
  return axes;
}

Vals basesOf(std::span<const Operand> tensors) {
  Vals bases;
  for (const Operand& tensor : tensors) bases.push_back(tensor.base);
  return bases;
}

bool anyIsRing(std::span<const Operand> tensors) {
  return std::ranges::any_of(tensors, [](const Operand& x) { return x.layout.ring.has_value(); });
}

LoopAxes simplified(LoopAxes axes, size_t tensors) {
  std::erase_if(axes, [](const LoopAxis& axis) { return axis.extent == 1; });
  std::ranges::stable_sort(axes, std::greater(), [](const LoopAxis& axis) {
    return axis.strides[0] == 0 ? INT64_MAX : std::abs(axis.strides[0]);
  });
  LoopAxes merged;
  for (LoopAxis& axis : axes) {
    if (axis.extent == 0) return {axis};
    if (!merged.empty() && continues(merged.back(), axis)) {
      axis.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(std::move(axis));
  }
  if (merged.empty()) merged.push_back({1, Dims(tensors, 0)});
  return merged;
}

LoopAxis takeAxis(LoopAxes& axes, size_t position) {
  LoopAxis axis = std::move(axes[position]);
  axes.erase(axes.begin() + static_cast<ptrdiff_t>(position));
  return axis;
}

Vals advanced(Vals pointers, const LoopAxis& axis, Val steps) {
  for (size_t i = 0; i < pointers.size(); ++i) {
    if (axis.strides[i] != 0) pointers[i] = pointers[i] + steps * axis.strides[i];
  }
  return pointers;
}

Vals forEachStep(CodeBuilder& code, const LoopAxis& axis, const Vals& carried,
                 const std::function<Vals(Val, const Vals&)>& body) {
  return axis.length ? code.loop(indexConstant(code, 0), axis.length, 1, carried, body)
                     : repeat(code, axis.extent, carried, body);
}

void forEachStep(CodeBuilder& code, const LoopAxis& axis, const std::function<void(Val)>& body) {
  forEachStep(code, axis, {}, [&](Val i, const Vals&) {
    body(i);
    return Vals{};
  });
}

Vals forEachPosition(const Vals& pointers, std::span<const LoopAxis> axes, const Vals& carried,
                     const std::function<Vals(const Vals&, const Vals&)>& body) {
  if (axes.empty()) return body(pointers, carried);
  return forEachStep(*pointers.front().builder, axes.front(), carried, [&](Val i, const Vals& values) {
    return forEachPosition(advanced(pointers, axes.front(), i), axes.subspan(1), values, body);
  });
}

void forEachPosition(const Vals& pointers, std::span<const LoopAxis> axes,
                     const std::function<void(const Vals&)>& body) {
  forEachPosition(pointers, axes, {}, [&](const Vals& here, const Vals&) {
    body(here);
    return Vals{};
  });
}

void forEachVector(CodeBuilder& code, int64_t count, int lanes, int unroll, const std::function<void(Val, int)>& body) {
  const int64_t vectors = count / lanes;
  // A divisor leaves no second loop.
  int64_t copies = vectors <= unroll + 1 && unroll > 1 ? std::max<int64_t>(vectors, 1) : unroll;
  if (copies > 2 && vectors % copies != 0 && vectors % (copies - 1) == 0) --copies;

  repeat(code, vectors / copies, [&](Val trip) {
    for (int64_t copy = 0; copy < copies; ++copy) body(trip * (copies * lanes) + copy * lanes, lanes);
  });
  repeat(code, vectors % copies, [&](Val i) { body((i + vectors / copies * copies) * lanes, lanes); });
  if (count % lanes != 0) body(indexConstant(code, vectors * lanes), static_cast<int>(count % lanes));
}

std::optional<int> rowAxisOf(const Shape& shape) {
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    if (shape[axis] > 1) return static_cast<int>(axis);
  }
  return std::nullopt;
}

void forEachRowSpan(const KernelArguments& arguments, std::optional<int> rowAxis, std::span<const Operand> tensors,
                    const std::function<void(const Vals&, const LoopAxes&)>& body) {
  LoopAxes axes = axesOf(tensors[0].layout.type.shape, tensors);
  if (!rowAxis) return body(basesOf(tensors), axes);

  // The rows of a ring do not follow each other, so each gets its own addresses.
  CodeBuilder& code = *arguments.firstRow.builder;
  const bool hasRing = anyIsRing(tensors);
  axes[*rowAxis].extent = hasRing ? 1 : arguments.rowCount;
  repeat(code, hasRing ? arguments.rowCount : 1, [&](Val row) {
    Vals indices(*rowAxis, indexConstant(code, 0));
    indices.push_back(arguments.firstRow + row);
    Vals pointers;
    for (const Operand& tensor : tensors) pointers.push_back(tensor.at(indices));
    body(pointers, axes);
  });
}

std::optional<RowRange> broadcastRows(const Source& source, std::optional<int> rowAxis, Range rows) {
  if (!rowAxis || typeOf(source).shape[*rowAxis] == 1) return std::nullopt;
  return RowRange{*rowAxis, rows};
}

}  // namespace ingot
