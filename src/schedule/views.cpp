#include "schedule/views.h"

namespace ingot {
namespace {

template <typename StepType, typename Visit>
void visitViews(StepType& step, const Visit& visit) {
  const auto visitBlock = [&](auto& block) {
    for (auto& inner : block) visitViews(inner, visit);
  };
  if (auto* call = std::get_if<Call>(&step.action)) {
    for (auto& view : call->inputs) visit(view, Access::Read);
    if (call->scratch) visit(*call->scratch, Access::Write);
    for (auto& view : call->outputs) visit(view, Access::Write);
  } else if (auto* repeat = std::get_if<Repeat>(&step.action)) {
    if (repeat->condition) visit(*repeat->condition, Access::Read);
    if (repeat->counter) visit(*repeat->counter, Access::Write);
    visitBlock(repeat->body);
  } else {
    auto& branch = std::get<Branch>(step.action);
    visit(branch.condition, Access::Read);
    visitBlock(branch.thenBlock);
    visitBlock(branch.elseBlock);
  }
}

}  // namespace

View addBuffer(Program& program, std::string name, Region region, const TensorType& type, int64_t alignment) {
  program.buffers.push_back({.name = std::move(name), .region = region, .bytes = type.bytes(), .alignment = alignment});
  return {.buffer = static_cast<int>(program.buffers.size()) - 1, .layout = Layout::dense(type)};
}

View sliced(View view, const Dims& starts, const Dims& steps, const Shape& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.offset += starts[axis] * view.layout.strides[axis] * sizeOf(view.layout.type.dtype);
    if (shape[axis] > 1) view.layout.strides[axis] *= steps[axis];
  }
  view.layout.type.shape = shape;
  return view;
}

View window(const View& view, const Dims& starts, const Shape& shape) {
  return sliced(view, starts, Dims(shape.size(), 1), shape);
}

View along(const View& view, int axis, int64_t first, int64_t count) {
  Dims starts(view.layout.type.rank(), 0);
  Shape shape = view.layout.type.shape;
  starts[axis] = first;
  shape[axis] = count;
  return window(view, starts, shape);
}

std::optional<View> reshaped(View view, const Shape& shape) {
  std::optional<Layout> layout = view.layout.reshaped(shape);
  if (!layout) return std::nullopt;
  view.layout = std::move(*layout);
  return view;
}

View transposed(View view, const Dims& permutation) {
  view.layout = view.layout.transposed(permutation);
  return view;
}

bool coincide(const View& a, const View& b) {
  if (a.buffer != b.buffer || a.offset != b.offset || a.advance != b.advance || a.displacement != b.displacement)
    return false;
  if (a.layout.type.shape != b.layout.type.shape || a.layout.ring != b.layout.ring) return false;
  for (int axis = 0; axis < a.layout.type.rank(); ++axis) {
    if (a.layout.type.shape[axis] > 1 && a.layout.strides[axis] != b.layout.strides[axis]) return false;
  }
  return sizeOf(a.layout.type.dtype) == sizeOf(b.layout.type.dtype);
}

Range spannedBytes(const View& view) {
  const Layout& layout = view.layout;
  if (layout.type.elements() == 0) return {};
  const int element = sizeOf(layout.type.dtype);
  Range bytes{view.offset, view.offset + element + (view.displacement ? view.displacement->most : 0)};
  for (int axis = 0; axis < layout.type.rank(); ++axis) {
    const int64_t extent = layout.ring && layout.ring->axis == axis ? layout.ring->rows : layout.type.shape[axis];
    const int64_t reach = (extent - 1) * layout.strides[axis] * element;
    (reach < 0 ? bytes.begin : bytes.end) += reach;
  }
  return bytes;
}

Range bytesOfRows(const View& view, RowRange rows) {
  const auto& [axis, range] = rows;
  const int64_t stride = strideBytes(view, axis);
  const int64_t reach = (view.layout.type.shape[axis] - 1) * stride;
  Range first = spannedBytes(view);
  (reach < 0 ? first.begin : first.end) -= reach;
  if (stride < 0) return {first.begin + (range.end - 1) * stride, first.end + range.begin * stride};
  return {first.begin + range.begin * stride, first.end + (range.end - 1) * stride};
}

int64_t strideBytes(const View& view, int axis) { return view.layout.strides[axis] * sizeOf(view.layout.type.dtype); }

std::optional<RowRange> rowsTouched(const Call& call, size_t operand, Range rows) {
  const std::optional<int> axis = call.kernel->rowAxis();
  if (!axis || operand > call.inputs.size()) return std::nullopt;
  return operand < call.inputs.size() ? call.kernel->rowsNeeded(operand, rows) : RowRange{*axis, rows};
}

void forEachView(Step& step, const std::function<void(View&, Access)>& visit) { visitViews(step, visit); }

void forEachView(const Step& step, const std::function<void(const View&, Access)>& visit) { visitViews(step, visit); }

bool touches(const Step& step, int buffer) {
  bool found = false;
  forEachView(step, [&](const View& view, Access) { found = found || view.buffer == buffer; });
  return found;
}

bool writes(const Step& step, int buffer) {
  bool found = false;
  forEachView(step, [&](const View& view, Access access) {
    found = found || (view.buffer == buffer && access == Access::Write);
  });
  return found;
}

void replaceBuffers(Block& block, const std::function<int(int)>& replacement) {
  for (Step& step : block) forEachView(step, [&](View& view, Access) { view.buffer = replacement(view.buffer); });
}

}  // namespace ingot
