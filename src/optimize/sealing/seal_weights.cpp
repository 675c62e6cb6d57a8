#include "optimize/sealing/seal_weights.h"

#include <algorithm>

#include "graph/custom_call.h"
#include "graph/walks.h"
#include "optimize/bodies.h"
#include "optimize/sealing/seal_formula.h"
#include "support/error.h"

namespace ingot::passes {
namespace {

constexpr int64_t leastSymmetricWeight = -127;

/// Most quantisers never give a weight of -128, which lets kernels join weights. Those that do, give many.
bool hasSymmetricWeights(const Graph& graph) {
  bool holds = true;
  forEachNode(graph, [&](const Node& node) {
    if (!node.as<op::Conv>() && !node.as<op::MatMul>()) return;
    Value filter = node.operands[1];
    while (filter.node->operands.size() == 1) filter = sourceOf(filter);
    if (!filter.constant() || filter.dtype() != DType::I8) return;
    holds = holds && std::ranges::count(filter.constant()->data().span(), std::byte{0x80}) == 0;
  });
  return holds;
}

void refuseQuantizedOperands(const CustomCall& call) {
  const auto isQuantized = [](const auto& operand) { return !operand.quantization.scales.empty(); };
  if (std::ranges::any_of(call.inputs, isQuantized) || std::ranges::any_of(call.results, isQuantized))
    unsupported("--updatable: the code tells the custom operator '{}' its scales, so it depends on them", call.type);
}

/// Whether the operand says which elements are meant, or how many.
bool steers(const Node& node, size_t operand) {
  const TensorType& type = node.operands[operand].type();
  if (type.dtype == DType::Bool) return true;
  if (operand == 1 && (node.as<op::Gather>() || node.as<op::Scatter>())) return true;
  return type.rank() == 0 && (type.dtype == DType::I32 || type.dtype == DType::I64);
}

class GraphSealer {
 public:
  explicit GraphSealer(const Graph& model) : isSymmetric_(hasSymmetricWeights(model)) {}

  Graph operator()(const Graph& graph) {
    Graph sealed = rewrite(graph, [&](Rewriter& rewriter, const Node& node) { return sealNode(rewriter, node); });
    for (State& state : sealed.states) {
      const std::optional<Scalar> uniform = state.initial.uniformValue();
      const bool isCleared = uniform && uniform->bits() == 0 && !isNarrowInteger(uniform->dtype());
      if (!isCleared) state.initial = Sealer::named(state.initial, state.name);
    }
    return sealed;
  }

 private:
  Replacement sealNode(Rewriter& rewriter, const Node& node) {
    if (node.operands.empty()) return {};
    if (const auto* custom = node.as<op::Custom>()) refuseQuantizedOperands(*custom->call);
    if (node.as<op::Trees>()) unsupported("--updatable: the shape of a decision tree is itself trained");
    const bool hasFormula = expressionOf(node.op) != nullptr;
    Op op = node.op;
    Values operands = hasFormula ? ownOperands(node) : node.operands;
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = steers(node, i) ? revealed(rewriter, operands[i]) : sealedOperand(rewriter, operands[i]);
    if (auto* conv = std::get_if<op::Conv>(&op)) sealZeroPoints(rewriter, conv->product, operands, true);
    if (auto* matmul = std::get_if<op::MatMul>(&op)) {
      const Shape& shape = operands[1].shape();
      const bool isOneMatrix = elementCount({shape.begin(), shape.end() - 2}) == 1;
      sealZeroPoints(rewriter, matmul->product, operands, isOneMatrix);
    }
    if (!hasFormula) return rewriter.add(std::move(op), std::move(operands)).allResults();
    const Formula formula = sealedFormulaOf(node, rewriter, sealer_);
    return node.as<op::Map>() ? addMap(rewriter, formula, node.results[0].shape)
                              : addWithEpilogue(rewriter, std::move(op), std::move(operands), formula);
  }

  Value sealedOperand(Rewriter& rewriter, Value x) {
    return x.constant() ? rewriter.constant(sealer_.weights(*x.constant())) : x;
  }

  static Value revealed(Rewriter& rewriter, Value x) {
    const std::optional<Tensor> values = rewriter.evaluate(x);
    return values && values->seal() ? rewriter.constant(values->withSeal({})) : x;
  }

  /// Kernels have a filter's zero point in their code, and the input's too unless they pack the filter.
  void sealZeroPoints(Rewriter& rewriter, Product& product, Values& factors, bool isOneFilter) {
    product.sparseFilter = false;
    const std::optional<Tensor> weights = rewriter.evaluate(factors[1]);
    const bool isPacked = weights && isOneFilter && isInteger(product.accumulator);
    if (!isPacked) centre(rewriter, factors[0], product.inputZero);
    if (!weights || weights->dtype() != DType::I8 || product.filterZero != 0)
      return centre(rewriter, factors[1], product.filterZero);

    const bool isBounded = isSymmetric_ && std::ranges::count(weights->data().span(), std::byte{0x80}) == 0;
    if (!isBounded || !weights->seal()) return;
    factors[1] = rewriter.constant(weights->withSeal(Seal{weights->seal()->origin, {{leastSymmetricWeight, 127}}}));
  }

  /// Only bytes, and unsigned halfwords, have zero points that vary.
  void centre(Rewriter& rewriter, Value& factor, int64_t& zero) {
    const bool isByte = isInteger(factor.dtype()) && sizeOf(factor.dtype()) == 1;
    if (!isByte && zero == 0) return;
    const DType wide = signedIntegerOfSize(std::min(2 * sizeOf(factor.dtype()), 8));
    const Expr offset = sealer_.literal(Scalar::ofInteger(wide, std::exchange(zero, 0)));
    factor = rewriter.map([&](const Expr& x) { return cast(wide, x) - offset; }, factor);
  }

  Sealer sealer_;
  bool isSymmetric_;
};

Value padByConcatenation(Rewriter& rewriter, Value x, const op::Pad& pad, Sealer& sealer) {
  const Value fill = rewriter.constant(sealer.apart(Tensor::filled({}, pad.value)));
  for (int axis = x.rank(); axis-- > 0;) {
    Values parts{x};
    Shape border = x.shape();
    border[axis] = pad.before[axis];
    if (border[axis] > 0) parts.insert(parts.begin(), rewriter.broadcast(fill, border));
    border[axis] = pad.after[axis];
    if (border[axis] > 0) parts.push_back(rewriter.broadcast(fill, border));
    x = rewriter.concat(parts, axis);
  }
  return x;
}

Value maskBySelection(Rewriter& rewriter, const Node& node, Sealer& sealer) {
  const op::Mask& mask = *node.as<op::Mask>();
  const Value x = node.operands[0];
  Shape shape(x.rank(), 1);
  shape[mask.axis] = x.shape()[mask.axis];
  const Expr fill = sealer.literal(*mask.fill);
  return rewriter.map([&](const Expr& element, const Expr& i, const Expr& n) { return select(i < n, element, fill); },
                      rewriter.mask(x, mask.axis, node.operands[1]), rewriter.iota({DType::I32, shape}, mask.axis),
                      node.operands[1]);
}

}  // namespace

Graph sealWeights(const Graph& graph) {
  GraphSealer sealer(graph);
  return runEverywhere(std::ref(sealer), graph);
}

Graph sealPadding(const Graph& graph) {
  Sealer sealer(/*firstOrigin=*/uint64_t{1} << 32);
  const auto sealPad = [&](Rewriter& rewriter, const Node& node) {
    if (const auto* mask = node.as<op::Mask>(); mask && mask->fill && isNarrowInteger(mask->fill->dtype()))
      return maskBySelection(rewriter, node, sealer);
    const auto* pad = node.as<op::Pad>();
    return pad && isNarrowInteger(pad->value.dtype()) ? padByConcatenation(rewriter, node.operands[0], *pad, sealer)
                                                      : Value();
  };
  return runEverywhere([&](const Graph& body) { return rewrite(body, sealPad); }, graph);
}

}  // namespace ingot::passes
