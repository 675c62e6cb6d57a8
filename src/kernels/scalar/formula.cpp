#include "kernels/scalar/formula.h"

#include <algorithm>
#include <unordered_map>

#include "graph/interpreter.h"
#include "kernels/scalar/lookup.h"
#include "kernels/scalar/rescale_lowering.h"
#include "kernels/scalar/saturation.h"
#include "kernels/scalar/soft_quantization.h"

namespace ingot {
namespace {

/// Rewrites an expression together with the list of its operands, which start at argument `first`.
class FormulaLowering {
 public:
  FormulaLowering(std::span<const Source> operands, std::vector<std::optional<Interval>> leading)
      : operands_(operands.begin(), operands.end()),
        first_(static_cast<int>(leading.size())),
        bounds_(std::move(leading)) {
    for (const Source& operand : operands_) recordBounds(operand);
  }

  Formula lower(const Expr& root, const Target& target, bool sharesCode = false) {
    Expr expr = mergeClamps(withoutIdleNarrowing(withUnsignedIndices(precomputeConstants(root), bounds_)));
    if (!target.hasFloatUnit(DType::F32)) expr = withSoftQuantization(expr);
    expr = precomputeConstants(lowerRescales(expr, bounds_, target, sharesCode));
    return withUsedOperands(maskShiftAmounts(joinAddends(expr)));
  }

 private:
  void recordBounds(const Source& operand) {
    const Tensor* constant = constantOf(operand);
    bounds_.push_back(constant ? boundsOf(*constant) : boundsOf(typeOf(operand).dtype));
  }

  const Tensor* constantAt(const Expr& argument) const {
    return argument.argumentIndex() < first_ ? nullptr : constantOf(operands_[argument.argumentIndex() - first_]);
  }

  /// Replaces each largest part that depends on constants alone by a literal or a new operand.
  Expr precomputeConstants(const Expr& root) {
    // The shape of each constant part. A part that would take more room than its operands is not counted as one.
    std::unordered_map<const void*, Shape> shapes;
    for (const Expr& part : partsOf(root)) {
      if (const std::optional<Shape> shape = constantShape(part, shapes)) shapes[part.identity()] = *shape;
    }
    std::unordered_map<const void*, Expr> done;
    const std::function<Expr(const Expr&)> rewrite = [&](const Expr& part) {
      if (const auto found = done.find(part.identity()); found != done.end()) return found->second;
      std::vector<Expr> operands;
      if (shapes.contains(part.identity())) return done.emplace(part.identity(), precomputed(part)).first->second;
      for (const Expr& operand : part.operands()) operands.push_back(rewrite(operand));
      return done.emplace(part.identity(), operands.empty() ? part : part.withOperands(operands)).first->second;
    };
    return rewrite(root);
  }

  std::optional<Shape> constantShape(const Expr& part, const std::unordered_map<const void*, Shape>& shapes) const {
    if (part.op() == ScalarOp::Argument) {
      const Tensor* constant = constantAt(part);
      return constant ? std::optional(constant->shape()) : std::nullopt;
    }
    Shape shape;
    int64_t largest = 1;
    for (const Expr& operand : part.operands()) {
      const auto found = shapes.find(operand.identity());
      if (found == shapes.end()) return std::nullopt;
      shape = broadcastShapes(shape, found->second);
      largest = std::max(largest, elementCount(found->second));
    }
    const bool widens = part.op() == ScalarOp::Cast && sizeOf(part.dtype()) > sizeOf(part.operands()[0].dtype());
    if (largest > 1 && (widens || elementCount(shape) > largest)) return std::nullopt;
    return shape;
  }

  Expr precomputed(const Expr& part) {
    if (part.op() == ScalarOp::Literal || part.isSealedLiteral()) return part;
    std::vector<Tensor> arguments;
    const Expr closed = transform(part, [&](const Expr& leaf) {
      if (leaf.op() != ScalarOp::Argument) return leaf;
      arguments.push_back(*constantAt(leaf));
      return Expr::argument(static_cast<int>(arguments.size()) - 1, leaf.dtype());
    });
    Tensor value = evaluate(closed, arguments);
    if (const std::optional<Interval> bounds = value.seal() ? boundsOf(part, bounds_) : std::nullopt)
      value = value.withSeal(Seal{value.seal()->origin, {{bounds->low, bounds->high}}});
    if (value.seal() && value.elements() == 1) return Expr::sealedLiteral(value);
    if (const std::optional<Scalar> uniform = value.uniformValue()) return *uniform;
    if (part.op() == ScalarOp::Argument) return part;

    const auto same = std::ranges::find_if(operands_, [&](const Source& operand) {
      return constantOf(operand) != nullptr && *constantOf(operand) == value;
    });
    const int position = static_cast<int>(same - operands_.begin());
    if (same == operands_.end()) recordBounds(operands_.emplace_back(value));
    return Expr::argument(first_ + position, part.dtype());
  }

  /// As in int32(int8(clamp(x, -128, 127))).
  Expr withoutIdleNarrowing(const Expr& root) const {
    return transform(root, [&](const Expr& part) {
      if (part.op() != ScalarOp::Cast || part.operands()[0].op() != ScalarOp::Cast) return part;
      const Expr& x = part.operands()[0].operands()[0];
      const std::optional<Interval> room = boundsOf(part.operands()[0].dtype());
      const std::optional<Interval> bounds = room && x.dtype() == part.dtype() ? boundsOf(x, bounds_) : std::nullopt;
      return bounds && bounds->within(*room) ? x : part;
    });
  }

  /// (x + 1 >> 1) + 5 becomes x + 11 >> 1, also through a clamp, as where a zero point follows a rounding.
  Expr joinAddends(const Expr& root) const {
    return transform(root, [&](const Expr& part) {
      const std::optional<int64_t> after =
          part.dtype() == DType::I32 ? rightLiteral(part, ScalarOp::Add) : std::nullopt;
      if (!after) return part;
      const std::optional<Clamp> limits = matchClamp(part.operands()[0]);
      const Expr& shifted = limits ? limits->x : part.operands()[0];
      const std::optional<int64_t> places = rightLiteral(shifted, ScalarOp::ShiftRight);
      if (!places || *places < 0 || *places > 30) return part;
      const Expr& sum = shifted.operands()[0];
      const std::optional<int64_t> before = rightLiteral(sum, ScalarOp::Add);
      const std::optional<Interval> bounds = before ? boundsOf(sum.operands()[0], bounds_) : std::nullopt;
      if (!bounds || bounds->magnitude() + std::abs(*before) + (std::abs(*after) << *places) > INT32_MAX) return part;
      const Expr joined = (sum.operands()[0] + (*before + *after * (int64_t{1} << *places))) >> *places;
      if (!limits) return joined;
      const Interval moved{limits->low.integer() + *after, limits->high.integer() + *after};
      return moved.magnitude() <= INT32_MAX ? clamp(joined, moved.low, moved.high) : part;
    });
  }

  /// Shows the emitter which shifts need no guard.
  Expr maskShiftAmounts(const Expr& root) const {
    return transform(root, [&](const Expr& part) {
      if (part.op() != ScalarOp::ShiftLeft && part.op() != ScalarOp::ShiftRight) return part;
      const Expr& amount = part.operands()[1];
      const int last = sizeOf(part.dtype()) * 8 - 1;
      const std::optional<Interval> bounds = boundsOf(amount, bounds_);
      if (amount.op() == ScalarOp::Literal || !bounds || !bounds->within({0, last})) return part;
      return part.withOperands({part.operands()[0], amount & last});
    });
  }

  Formula withUsedOperands(const Expr& root) const {
    std::vector<Source> used;
    std::unordered_map<int, int> renumbered;
    Expr expr = transform(root, [&](const Expr& part) {
      if (part.op() != ScalarOp::Argument || part.argumentIndex() < first_) return part;
      const auto [entry, isNew] = renumbered.emplace(part.argumentIndex(), first_ + used.size());
      if (isNew) used.push_back(operands_[part.argumentIndex() - first_]);
      return Expr::argument(entry->second, part.dtype());
    });
    return {std::move(expr), std::move(used)};
  }

  std::vector<Source> operands_;
  int first_;
  std::vector<std::optional<Interval>> bounds_;
};

}  // namespace

Formula lowerBody(const Expr& body, std::span<const Source> operands, const Target& target) {
  return FormulaLowering(operands, {}).lower(body, target);
}

Formula lowerEpilogue(const Expr& epilogue, std::span<const Source> operands, std::optional<Interval> computed,
                      const Target& target, bool sharesCode) {
  return FormulaLowering(operands, {computed}).lower(epilogue, target, sharesCode);
}

std::vector<Source> formulaOperands(const Node& node) {
  return {node.operands.begin() + ownOperandCount(node.op), node.operands.end()};
}

}  // namespace ingot
