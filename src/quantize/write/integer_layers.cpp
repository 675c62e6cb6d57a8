#include "quantize/write/integer_layers.h"

#include <cmath>

#include "graph/interpreter.h"
#include "quantize/floats.h"
#include "quantize/masks.h"

namespace ingot::quantizer {
namespace {

double softened(double value) { return std::abs(value) >= leastMask ? std::copysign(2 * softMask, value) : value; }

/// Whether the formula does nothing with an argument but turn it into a float.
bool isOnlyConverted(int argument, const Expr& formula) {
  const auto isIt = [&](const Expr& x) { return x.op() == ScalarOp::Argument && x.argumentIndex() == argument; };
  return std::ranges::all_of(partsOf(formula), [&](const Expr& part) {
    return std::ranges::none_of(part.operands(), isIt) || (part.op() == ScalarOp::Cast && isFloat(part.dtype()));
  });
}

bool isAmong(const Expr& part, const std::vector<Expr>& parts) {
  return std::ranges::count(parts, part.identity(), &Expr::identity) > 0;
}

/// Whether some part of the formula makes a mask of that argument alone.
bool choosesMask(int argument, const passes::Formula& formula, const std::vector<Expr>& masks) {
  const auto varies = [&](const Expr& x) { return x.op() == ScalarOp::Argument && !formula.constantAt(x); };
  return std::ranges::any_of(partsOf(formula.expr), [&](const Expr& part) {
    std::vector<Expr> inner = partsOf(part);
    if (std::ranges::none_of(inner, [&](const Expr& x) { return isAmong(x, masks); })) return false;
    std::erase_if(inner, std::not_fn(varies));
    return !inner.empty() && std::ranges::count(inner, argument, &Expr::argumentIndex) == std::ssize(inner);
  });
}

/// Of a range that was given, only the ends are known.
bool holdsWholeNumbers(Value value, const Statistics& statistics) {
  const auto isWhole = [](double x) { return x == std::rint(x); };
  if (value.constant()) return std::ranges::all_of(value.constant()->reals(), isWhole);
  const Extremes& seen = statistics.extremes.at(value);
  return seen.valuesPerRun == 0 ? isWhole(seen.low()) && isWhole(seen.high())
                                : std::ranges::count(seen.lattices, 1) > 0;
}

/// How many elements each window of a sum holds, which is fewer at a padded border.
Expr windowCounts(FormulaWriter& writer, const Node& node) {
  const std::vector<WindowAxis>& window = node.as<op::ReduceWindow>()->window;
  Shape shape = node.operands[0].shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = window[axis] == WindowAxis() ? 1 : shape[axis];
  GraphBuilder scratch;
  const Tensor ones = Tensor::filled(shape, Scalar::ofInteger(DType::I32, 1));
  const Value counts = scratch.reduceWindow(scratch.constant(ones), Combiner::Add, window);
  return writer.constant(counts.constant() ? ones : evaluate(*counts.node, {&ones, 1})[0]);
}

Value addReduction(const LayerJob& job) {
  const auto& [x, encoding] = job.operands[0];
  const auto* reduce = job.node.as<op::Reduce>();
  const auto* window = job.node.as<op::ReduceWindow>();
  const Combiner combiner = reduce ? reduce->combiner : window->combiner;
  FormulaWriter writer = job.writer();
  const auto combined = [&](DType accumulator) {
    return writer.argument(reduce ? job.builder.reduce(x, combiner, reduce->axes, accumulator)
                                  : job.builder.reduceWindow(x, combiner, window->window, accumulator));
  };
  if (combiner != Combiner::Add) return job.finish(writer, writer.decode(combined(x.dtype()), encoding));

  int64_t count = reduce ? x.type().elements() / job.node.results[0].elements() : 1;
  for (size_t axis = 0; window && axis < window->window.size(); ++axis) count *= window->window[axis].size;
  const DType accumulator = accumulatorFor(static_cast<double>(count * encoding.reach()));
  const Expr counts =
      reduce ? Scalar::ofInteger(accumulator, count) : cast(accumulator, windowCounts(writer, job.node));
  const Expr sum = encoding.zero == 0 ? combined(accumulator) : combined(accumulator) - counts * encoding.zero;
  return job.finish(writer, cast(DType::F32, sum) * writer.channels(encoding.scales));
}

/// The table has a scale for each of its columns, and an 8-bit one for each row.
Value addEmbedding(const LayerJob& job) {
  GraphBuilder& builder = job.builder;
  const op::Gather& gather = *job.node.as<op::Gather>();
  const Tensor& table = *job.node.operands[0].constant();
  const Value indices = job.operands[1].value;

  const int64_t columns = table.shape().back();
  const bool hasRows = gather.axis == table.type().rank() - 2 && columns > 1;
  const std::vector<float> values = floatsOf(table);
  if (!hasRows || !std::ranges::all_of(values, [](float value) { return std::abs(value) < leastMask; })) {
    // The samples may not have picked every entry.
    return recode(builder,
                  {builder.gather(job.operands[0].value, indices, gather.axis, gather.batchAxes), {table.dtype()}},
                  job.result);
  }

  constexpr double tiny = 1e-30;
  std::vector<double> ofColumns(columns, tiny);
  std::vector<double> ofRows(values.size() / columns, 1);
  for (size_t i = 0; i < values.size(); ++i)
    ofColumns[i % columns] = std::max<double>(ofColumns[i % columns], std::abs(values[i]));
  for (size_t i = 0; i < values.size(); ++i)
    ofRows[i / columns] =
        std::max(ofRows[i / columns], std::ceil(std::abs(values[i]) / ofColumns[i % columns] * UINT8_MAX));
  const auto units = PerChannel::generate(columns, [&](int64_t c) { return ofColumns[c] / (UINT8_MAX * INT8_MAX); });
  std::vector<int64_t> stored(values.size());
  for (size_t i = 0; i < values.size(); ++i) stored[i] = std::llrint(values[i] / (units[i] * ofRows[i / columns]));

  Shape rowShape = table.shape();
  rowShape.back() = 1;
  FormulaWriter writer = job.writer();
  const auto gathered = [&](const Tensor& from) {
    return cast(DType::I32,
                writer.argument(builder.gather(builder.constant(from), indices, gather.axis, gather.batchAxes)));
  };
  const Expr rows = gathered(Tensor::ofIntegers({DType::I8, table.shape()}, stored));
  const Expr product = rows * gathered(Tensor::ofReals({DType::U8, rowShape}, ofRows));
  return job.finish(writer, cast(DType::F32, product) * writer.channels(units));
}

}  // namespace

Value LayerJob::finish(FormulaWriter& writer, const std::optional<Expr>& computed,
                       const std::optional<Expr>& formula) const {
  // The result may share its encoding with far larger or smaller tensors.
  const Extremes& seen = statistics.extremes.at(node.result());
  const double tolerance = std::max(-seen.low(), seen.high()) * 0x1p-11;
  if (!expressionOf(node.op)) return writer.addEncoded(*computed, result, tolerance);
  const passes::Formula whole{formula.value_or(*expressionOf(node.op)), passes::Formula::of(node).arguments};
  const std::vector<Expr> masks = plan.scores.contains(node.result())
                                      ? masksIn(whole, [&](Value x) { return holdsWholeNumbers(x, statistics); })
                                      : std::vector<Expr>();
  const int firstOperand = computed ? ownOperandCount(node.op) - 1 : 0;
  const auto argument = [&](int index, bool mayMask) -> Expr {
    if (computed && index == 0) return *computed;
    const Encoded& operand = operands[firstOperand + index];
    if (const DType dtype = node.operands[firstOperand + index].dtype(); !isFloat(dtype)) {
      // Fixed point needs a bound, and a mask is 0 or 1.
      const bool isMask = isSignedInteger(dtype) && sizeOf(dtype) > 2 && isOnlyConverted(index, whole.expr) &&
                          choosesMask(index, whole, masks);
      return isMask ? clamp(cast(DType::I32, writer.argument(operand.value)), -256, 256)
                    : writer.argument(operand.value);
    }
    const Tensor* constant = operand.value.constant();
    if (!constant) return writer.decode(operand);
    std::vector<double> values = constant->reals();
    if (mayMask) std::ranges::transform(values, values.begin(), softened);
    return writer.constant(Tensor::ofReals({DType::F32, constant->shape()}, values));
  };
  // All of it becomes float32.
  const Expr real = transform(whole.expr, [&](const Expr& part) -> Expr {
    const bool mayMask = isAmong(part, masks);
    if (part.op() == ScalarOp::Argument) return argument(part.argumentIndex(), mayMask);
    if (!isFloat(part.dtype())) return part;
    if (part.op() != ScalarOp::Literal)
      return cast(DType::F32, part.op() == ScalarOp::Cast ? part.operands()[0] : part);
    return Scalar::ofReal(DType::F32, mayMask ? softened(part.literal().real()) : part.literal().real());
  });
  return writer.addEncoded(real, result, tolerance);
}

Value addIntegerLayer(const LayerJob& job) {
  const Node& node = job.node;
  if (job.plan.attentions.contains(&node)) return addAttention(job);
  if (Encoding::decodedBy(node) == job.result) return job.operands[0].value;
  if (hasWeights(node)) return addProductWithWeights(job);
  if (isProduct(node) && isReal(node.operands[0])) return addProductOfTensors(job);
  if (node.as<op::Softmax>()) return addSoftmax(job);
  if (node.as<op::Normalize>()) return addNormalization(job);
  if (node.as<op::Gather>()) return addEmbedding(job);
  if (node.as<op::Reduce>() || node.as<op::ReduceWindow>()) return addReduction(job);

  FormulaWriter writer = job.writer();
  if (node.as<op::Map>()) return job.finish(writer, std::nullopt);
  // The model has a product of integers already.
  return job.finish(
      writer, writer.argument(addSums(job, job.operands[0].value, job.operands[1].value, passes::productOf(node))));
}

}  // namespace ingot::quantizer
