#include "import/lengths/contents.h"

#include <algorithm>
#include <numeric>

#include "graph/interpreter.h"

namespace ingot {
namespace {

/// Finds a result's elements by running the primitive on their positions in one list.
class ContentsFinder {
 public:
  using Elements = std::vector<Quantity>;

  ContentsFinder(LengthBuilder& lengths, const GraphBuilder::Values& operands)
      : lengths_(lengths), operands_(operands) {}

  std::optional<Elements> find(Op op, const TensorType& result) {
    const bool isIndexed = std::holds_alternative<op::Gather>(op) || std::holds_alternative<op::Scatter>(op);
    GraphBuilder::Values positions;
    for (const Value x : operands_) {
      positions.push_back(isIndexed && positions.size() == 1 ? indicesOf(x) : positionsOf(x));
      if (!positions.back()) return std::nullopt;
    }
    if (const auto* map = std::get_if<op::Map>(&op)) return ofMap(map->body, positions, result.shape);
    if (const auto* reduce = std::get_if<op::Reduce>(&op)) return ofReduce(*reduce, result);
    if (!onlyMoves(op)) return std::nullopt;
    if (auto* pad = std::get_if<op::Pad>(&op)) {
      all_.push_back(lengths_.quantities().fixed(pad->value));
      pad->value = Scalar::ofInteger(DType::I32, std::ssize(all_) - 1);
    }
    return elementsAt(scratch_.add(std::move(op), positions).result());
  }

 private:
  static bool onlyMoves(const Op& op) {
    if (const auto* scatter = std::get_if<op::Scatter>(&op)) return !scatter->combiner;
    const auto isOneOf = [&]<typename... Kinds>(Kinds...) { return (std::holds_alternative<Kinds>(op) || ...); };
    return isOneOf(op::Reshape(), op::Transpose(), op::Slice(), op::Broadcast(), op::Pad(), op::Concat(), op::Gather());
  }

  Value indicesOf(Value x) {
    const std::optional<Tensor> known = lengths_.builder().evaluate(x);
    return known ? scratch_.constant(*known) : Value();
  }

  Value positionsOf(Value x) {
    const std::optional<Elements> elements = lengths_.contentsOf(x);
    if (!elements) return {};
    Dims positions(elements->size());
    std::iota(positions.begin(), positions.end(), std::ssize(all_));
    all_.insert(all_.end(), elements->begin(), elements->end());
    return scratch_.constant(Tensor::ofIntegers({DType::I32, x.shape()}, positions));
  }

  Elements elementsAt(Value positions) {
    Elements elements;
    std::vector<Tensor> operands;
    for (const Value operand : positions.node->operands) operands.push_back(*operand.constant());
    for (const int64_t position : evaluate(*positions.node, operands)[0].integers()) elements.push_back(all_[position]);
    return elements;
  }

  Elements ofMap(const Expr& body, const GraphBuilder::Values& positions, const Shape& shape) {
    std::vector<Elements> arguments(elementCount(shape));
    for (const Value operand : positions) {
      for (size_t i = 0; const Quantity element : elementsAt(scratch_.broadcast(operand, shape)))
        arguments[i++].push_back(element);
    }
    Elements elements;
    for (const Elements& x : arguments) elements.push_back(lengths_.quantities().apply(body, x));
    return elements;
  }

  std::optional<Elements> ofReduce(const op::Reduce& reduce, const TensorType& result) {
    if (result.elements() != 1) return std::nullopt;
    Quantity total = lengths_.quantities().fixed(identityOf(reduce.combiner, reduce.accumulator));
    const auto combine = [&](const Expr& a, const Expr& b) {
      return Expr::apply(scalarOpOf(reduce.combiner), {a, cast(reduce.accumulator, b)});
    };
    for (const Quantity element : all_) total = compute(combine, total, element);
    return Elements{total};
  }

  LengthBuilder& lengths_;
  const GraphBuilder::Values& operands_;
  GraphBuilder scratch_;
  Elements all_;
};

}  // namespace

const Node& addWithContents(LengthBuilder& lengths, const Op& op, const GraphBuilder::Values& operands) {
  const Node& node = lengths.tracker().addUntracked(lengths.builder(), op, operands);
  if (node.results.size() != 1 || node.results[0].elements() > LengthBuilder::longestList) return node;
  const auto elements = ContentsFinder(lengths, operands).find(op, node.results[0]);
  if (!elements) return node;
  // A scalar needs none of the lists that it came through.
  if (elements->size() == 1 || std::ranges::all_of(*elements, &Quantity::isFixed)) {
    return *lengths.tensorOf(*elements, node.results[0]).node;
  }
  lengths.tracker().contents.emplace(node.result(), *elements);
  return node;
}

}  // namespace ingot
