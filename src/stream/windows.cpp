// The part of `Signals` for nodes that compute from earlier rows: windows and running totals.
#include <utility>

#include "import/axes.h"
#include "stream/signals.h"

namespace ingot::stream {

Signal Signals::window(const Node& node, const Signal& x) {
  Op op = node.op;
  const DType dtype = x.block.dtype();
  const int64_t extent = node.results[0].shape[x.axis];
  Spanned span;
  if (auto* conv = std::get_if<op::Conv>(&op)) {
    WindowAxis& window = conv->window[x.axis - 1];
    span = history_.span(x, window, Scalar::ofInteger(dtype, conv->product.inputZero), extent, History::Reader::Conv);
    window = span.window;
  } else if (auto* pool = std::get_if<op::ReduceWindow>(&op)) {
    span = history_.span(x, pool->window[x.axis], identityOf(pool->combiner, dtype), extent, History::Reader::Pool);
    pool->window[x.axis] = span.window;
  } else {
    auto& fourier = std::get<op::Fourier>(op);
    Lead lead{fourier.before, Scalar::ofInteger(dtype, 0)};
    if (std::exchange(fourier.mirrors, false)) lead.fill.reset();
    for (int64_t row = 0; !lead.fill && row < lead.rows; ++row) lead.shifts.push_back(2 * (lead.rows - row));
    const Signal padded = history_.padded(x, lead, fourier.after);
    fourier.before = fourier.after = 0;
    span = history_.span(padded, fourier.frames(), Scalar::ofInteger(dtype, 0), extent, History::Reader::Rows);
  }
  Values operands{span.rows};
  for (const Value operand : std::span(node.operands).subspan(1)) operands.push_back(copyOf(operand));
  span.result.block = builder_.add(op, operands).result();
  return span.result;
}

Signal Signals::cumulate(const Node& node, const Signal& x) {
  const Combiner combiner = node.as<op::Cumulate>()->combiner;
  const Scalar nothing = identityOf(combiner, x.block.dtype());
  Signal result = history_.plain(x);
  const int axis = x.axis;
  const int64_t rows = x.rows();
  const Value total = history_.addState("total", Tensor::filled(replaced(x.block.shape(), axis, 1), nothing));
  result.block = history_.filledBefore(result, 0, nothing);
  const Value totals = builder_.cumulate(builder_.concat({total, history_.counted(result)}, axis), combiner, axis);
  const Value count = history_.countOf(rows);
  builder_.updateState(total, count ? builder_.gather(totals, builder_.reshape(count, {1}), axis)
                                    : builder_.sliceAxis(totals, axis, rows, 1));
  result.block = builder_.sliceAxis(totals, axis, 1, rows);
  result.settled = result.extent;
  return result;
}

}  // namespace ingot::stream
