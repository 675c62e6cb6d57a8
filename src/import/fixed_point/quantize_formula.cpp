#include "import/fixed_point/quantize_formula.h"

#include <algorithm>

#include "import/fixed_point/integer_ranges.h"
#include "import/fixed_point/linear_form.h"
#include "import/fixed_point/translation.h"

namespace ingot {
namespace {

using namespace fixed_point;

/// The error to aim at, in steps, and the precisions to try for it, the cheapest first.
struct Aim {
  double goal;
  std::vector<int> precisions;
};

Aim aimFor(DType result, double mostError) {
  if (sizeOf(result) == 1) return {std::min(mostError, 1.0) / 16, {14, 16, 18, 20}};
  return {mostError * 0.875, {16, 17, 18, 19, 20}};
}

bool isFunctionOfOneByte(const Trace& trace) {
  return trace.leaves.size() == 1 && isInteger(trace.leaves[0].dtype()) && sizeOf(trace.leaves[0].dtype()) == 1;
}

/// With just the operands that `body` uses.
Value addMapOf(GraphBuilder& builder, const Expr& body, const GraphBuilder::Values& operands) {
  GraphBuilder::Values used;
  std::vector<Expr> arguments(operands.size(), body);
  for (const Expr& part : partsOf(body)) {
    if (part.op() != ScalarOp::Argument) continue;
    arguments[part.argumentIndex()] = Expr::argument(static_cast<int>(used.size()), part.dtype());
    used.push_back(operands[part.argumentIndex()]);
  }
  if (used.empty()) return builder.constant(body.literal());
  return builder.mapAll(used, [&](auto) { return substitute(body, arguments); });
}

}  // namespace

Value quantizeInIntegers(GraphBuilder& builder, Value steps, const QuantizedRange& range, Value zeroPoints,
                         double mostError) {
  const std::optional<Tensor> zeros = zeroPoints ? builder.evaluate(zeroPoints) : std::nullopt;
  if (steps.type().elements() == 0 || (zeroPoints && !zeros)) return {};
  const Reals zero = (zeros ? Reals(*zeros) : 0) + static_cast<double>(range.zeroPoint);
  const std::optional<Trace> trace = traceToIntegers(builder, steps);
  if (trace && builder.isUpdatable()) {
    if (zeros && zeros->elements() != 1) return {};
    QuantizedRange shifted = range;
    shifted.zeroPoint += zeros ? zeros->at(0).integer() : 0;
    builder.setSources(trace->sources);
    const Value result = quantizeLinearForm(builder, *trace, shifted);
    builder.setSources(steps.node->sources);
    return result ? builder.broadcast(result, steps.shape()) : result;
  }
  if (!trace || (isFunctionOfOneByte(*trace) && zero.isUniform())) return {};
  std::vector<ValueRange> ranges;
  for (const Value leaf : trace->leaves) ranges.push_back(rangeOfIntegers(builder, leaf));

  const Aim aim = aimFor(range.dtype, mostError);
  GraphBuilder::Values operands = trace->leaves;
  std::optional<Rounded> best;
  for (const int precision : aim.precisions) {
    Arithmetic arithmetic(builder, operands, precision);
    const Rounded result = Translation(*trace, ranges, arithmetic).quantize(zero, range, aim.goal);
    // More precision takes more time and larger tables, so it has to gain something.
    if (result.error < (best ? best->error * 0.75 : mostError) || result.error <= aim.goal) best = result;
    if (result.error <= aim.goal) break;
  }
  if (!best) return {};
  builder.setSources(trace->sources);
  const Value result = builder.broadcast(addMapOf(builder, best->stored, operands), steps.shape());
  builder.setSources(steps.node->sources);
  return result;
}

}  // namespace ingot
