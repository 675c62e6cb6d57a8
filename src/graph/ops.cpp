#include "graph/ops.h"

#include <cstdlib>
#include <limits>
#include <utility>

namespace ingot {

ScalarOp scalarOpOf(Combiner combiner) {
  constexpr std::array ops{ScalarOp::Add, ScalarOp::Mul, ScalarOp::Min, ScalarOp::Max};
  return ops[static_cast<size_t>(combiner)];
}

Scalar identityOf(Combiner combiner, DType dtype) {
  if (combiner == Combiner::Min) return Scalar::highest(dtype);
  if (combiner == Combiner::Max) return Scalar::lowest(dtype);
  return Scalar::ofInteger(dtype, combiner == Combiner::Mul ? 1 : 0);
}

int64_t op::Fourier::sampleAt(int64_t position, int64_t samples) const {
  const int64_t sample = position - before;
  return mirrors ? samples - 1 - std::abs(samples - 1 - std::abs(sample)) : sample;
}

std::string_view nameOf(const Op& op) {
  constexpr auto names = std::to_array<std::string_view>(
      {"input",    "constant", "iota",   "reshape", "transpose",    "slice", "broadcast", "pad",
       "concat",   "mask",     "append", "gather",  "scatter",      "map",   "reduce",    "reduce_window",
       "cumulate", "slide",    "conv",   "matmul",  "block_matmul", "top_k", "softmax",   "normalize",
       "fourier",  "loop",     "if",     "custom",  "trees"});
  static_assert(names.size() == std::variant_size_v<Op>);
  return names[op.index()];
}

Scalar worstOf(const op::TopK& topK, DType dtype) {
  if (topK.largest) return Scalar::lowest(dtype);
  return isFloat(dtype) ? Scalar::ofReal(dtype, std::numeric_limits<double>::quiet_NaN()) : Scalar::highest(dtype);
}

const Expr* epilogueOf(const Op& op) {
  return std::visit(
      [](const auto& primitive) -> const Expr* {
        if constexpr (requires { primitive.epilogue; }) return &primitive.epilogue;
        return nullptr;
      },
      op);
}

Expr* epilogueOf(Op& op) { return const_cast<Expr*>(epilogueOf(std::as_const(op))); }

const Expr* expressionOf(const Op& op) {
  const auto* map = std::get_if<op::Map>(&op);
  return map ? &map->body : epilogueOf(op);
}

Expr* expressionOf(Op& op) { return const_cast<Expr*>(expressionOf(std::as_const(op))); }

int ownOperandCount(const Op& op) {
  if (std::holds_alternative<op::Map>(op)) return 0;
  if (std::holds_alternative<op::BlockMatMul>(op)) return 4;
  return std::holds_alternative<op::Conv>(op) || std::holds_alternative<op::MatMul>(op) ? 2 : 1;
}

}  // namespace ingot
