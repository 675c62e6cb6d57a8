#include "import/fixed_point/integer_ranges.h"

#include <unordered_map>
#include <vector>

#include "graph/walks.h"
#include "import/fixed_point/reals.h"
#include "import/integer_sums.h"
#include "support/overloaded.h"

namespace ingot::fixed_point {
namespace {

class RangeFinder {
 public:
  explicit RangeFinder(GraphBuilder& builder) : builder_(builder) {}

  ValueRange of(Value x) {
    constexpr int deepest = 256;
    if (const auto known = known_.find(x); known != known_.end()) return known->second;
    if (depth_ == deepest || isFloat(x.dtype()) || x.type().elements() == 0) return ValueRange::all(x.dtype());
    ++depth_;
    const ValueRange range = derive(x);
    --depth_;
    return known_[x] = range;
  }

 private:
  ValueRange derive(Value x) {
    if (const Value outer = builder_.capturedAs(x)) return of(outer);
    if (const std::optional<Tensor> contents = builder_.evaluate(x)) return Reals(*contents).range();
    const Node& node = *x.node;
    const Expr* expr = expressionOf(node.op);
    if (!expr) return beforeEpilogue(node, x.dtype());
    // A narrow result has been clamped, so the search ends there.
    if (sizeOf(x.dtype()) <= 2) return rangeOf(x);
    std::vector<ValueRange> arguments;
    if (epilogueOf(node.op)) arguments.push_back(beforeEpilogue(node, computedType(node)));
    for (const Value operand : std::span(node.operands).subspan(ownOperandCount(node.op)))
      arguments.push_back(of(operand));
    return rangeOf(*expr, arguments);
  }

  ValueRange beforeEpilogue(const Node& node, DType dtype) {
    if (isFloat(dtype)) return ValueRange::all(dtype);
    const auto first = [&] { return of(node.operands[0]); };
    const auto combined = [&](Combiner combiner, int64_t count) {
      const ValueRange terms = first().joined({0, 0});
      if (combiner == Combiner::Add) return ValueRange::fitted(dtype, terms.low * count, terms.high * count);
      return ValueRange::all(dtype);
    };
    const auto ofProduct = [&](const Product& product, int batchAxes) {
      const Value filter = node.operands[1];
      const double input = std::max(first().high - product.inputZero, product.inputZero - first().low);
      const double largest =
          largestSumOfProducts(builder_, input, {filter, product.filterZero, filter.rank() - 1, batchAxes});
      return ValueRange::fitted(dtype, -largest, largest);
    };
    return std::visit(
        Overloaded{
            [&](const op::Reshape&) { return first(); },
            [&](const op::Transpose&) { return first(); },
            [&](const op::Slice&) { return first(); },
            [&](const op::Broadcast&) { return first(); },
            [&](const op::Gather&) { return first(); },
            [&](const op::Pad& pad) { return first().joined(ValueRange::of(pad.value)); },
            [&](const op::Concat&) {
              ValueRange range = first();
              for (const Value part : node.operands) range = range.joined(of(part));
              return range;
            },
            [&](const op::Reduce& reduce) {
              return combined(reduce.combiner, node.operands[0].type().elements() / node.results[0].elements());
            },
            [&](const op::ReduceWindow& pool) {
              Shape sizes;
              for (const WindowAxis& axis : pool.window) sizes.push_back(axis.size);
              return combined(pool.combiner, elementCount(sizes));
            },
            [&](const op::Conv& conv) { return ofProduct(conv.product, 0); },
            [&](const op::MatMul& matmul) { return ofProduct(matmul.product, node.results[0].rank() - 2); },
            [&](const auto&) { return ValueRange::all(dtype); },
        },
        node.op);
  }

  GraphBuilder& builder_;
  std::unordered_map<Value, ValueRange> known_;
  int depth_ = 0;
};

}  // namespace

ValueRange rangeOfIntegers(GraphBuilder& builder, Value x) { return RangeFinder(builder).of(x); }

}  // namespace ingot::fixed_point
