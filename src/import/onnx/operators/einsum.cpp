// Einsum multiplies its operands from left to right, each pair by one batched matrix product.
#include <algorithm>
#include <string>

#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

/// A tensor with a label for each axis. The axes of an ellipsis have the labels ..., 3, 2, 1, so that they line up from
/// the right.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int axisOf(char label) const { return static_cast<int>(labels.find(label)); }
};

constexpr std::string_view ellipsis = "...";

bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string expandEllipsis(std::string_view text, int axes) {
  std::string labels(text);
  const size_t at = labels.find(ellipsis);
  if (at != std::string::npos) labels.erase(at, ellipsis.size());
  if (!std::ranges::all_of(labels, isLetter)) invalid("'{}' is not a term of an equation", text);
  for (int label = 1; at != std::string::npos && label <= axes; ++label) labels.insert(at, 1, static_cast<char>(label));
  return labels;
}

std::vector<Term> parseInputs(std::string_view text, const Values& inputs) {
  if (std::ranges::count(text, ',') + 1 != inputs.size()) invalid("'{}' does not suit {} inputs", text, inputs.size());
  std::vector<Term> terms;
  for (const Value input : inputs) {
    const std::string_view own = text.substr(0, text.find(','));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    terms.push_back(
        {input, expandEllipsis(own, input.rank() - static_cast<int>(std::ranges::count_if(own, isLetter)))});
    if (terms.back().labels.size() != input.rank()) invalid("'{}' does not suit {}", own, toString(input.type()));
  }
  return terms;
}

/// Without one, the output has the ellipsis and then the letters that occur once, in order.
std::string parseOutput(std::optional<std::string_view> text, const std::vector<Term>& terms) {
  std::string all;
  for (const Term& term : terms) all += term.labels;
  int ellipsisAxes = 0;
  std::string implicit(ellipsis);
  for (int label = 1; label <= 'z'; ++label) {
    const auto count = std::ranges::count(all, label);
    if (!isLetter(static_cast<char>(label)) && count > 0) ellipsisAxes = label;
    if (isLetter(static_cast<char>(label)) && count == 1) implicit += static_cast<char>(label);
  }
  std::string labels = expandEllipsis(text.value_or(implicit), ellipsisAxes);
  for (const char label : labels) {
    if (std::ranges::count(labels, label) > 1 || std::ranges::count(all, label) == 0) {
      invalid("the output's label '{}' is repeated or not among the inputs'", label);
    }
  }
  return labels;
}

/// Keeps the diagonal of axes that share a label.
Term takeDiagonals(GraphBuilder& builder, Term term) {
  for (int axis = term.value.rank() - 1; axis > 0; --axis) {
    const int first = term.axisOf(term.labels[axis]);
    if (first == axis) continue;
    const int64_t extent = term.value.shape()[axis];
    if (term.value.shape()[first] != extent) invalid("the axes labelled '{}' differ in extent", term.labels[axis]);
    const Value square = mergeAxes(builder, moveAxis(builder, term.value, axis, first + 1), first, first + 2);
    term.value = builder.sliceAxis(square, first, 0, extent, extent + 1);
    term.labels.erase(axis, 1);
  }
  return term;
}

std::string labelsWhere(const Term& term, const std::function<bool(char)>& keep) {
  std::string labels;
  std::ranges::copy_if(term.labels, std::back_inserter(labels), keep);
  return labels;
}

Dims axesOf(const Term& term, std::string_view labels) {
  Dims axes;
  for (const char label : labels) axes.push_back(term.axisOf(label));
  return axes;
}

Shape extentsOf(const Term& term, std::string_view labels) { return permute(term.value.shape(), axesOf(term, labels)); }

Term sumAllBut(GraphBuilder& builder, const Term& term, const std::function<bool(char)>& keep) {
  const std::string kept = labelsWhere(term, keep);
  const Value sums = builder.reduce(term.value, Combiner::Add, axesOf(term, labelsWhere(term, std::not_fn(keep))));
  return {builder.reshape(sums, extentsOf(term, kept)), kept};
}

/// Lays a term out as [batch..., rows, columns].
Value asMatrices(GraphBuilder& builder, const Term& term, const std::string& batch, const std::string& rows,
                 const std::string& columns) {
  const Value ordered = builder.transpose(term.value, axesOf(term, batch + rows + columns));
  const Shape matrix = {elementCount(extentsOf(term, rows)), elementCount(extentsOf(term, columns))};
  return builder.reshape(ordered, joined(extentsOf(term, batch), matrix));
}

/// `needed` tells the labels that the output or a later term has.
Term multiply(GraphBuilder& builder, Term a, Term b, const std::function<bool(char)>& needed) {
  // An axis of extent 1 broadcasts, so the other term can sum that label alone.
  const auto meets = [&](char label) {
    return a.has(label) && b.has(label) && a.value.shape()[a.axisOf(label)] != 1 &&
           b.value.shape()[b.axisOf(label)] != 1;
  };
  const std::string inner = labelsWhere(a, [&](char label) { return !needed(label) && meets(label); });
  const auto keep = [&](char label) { return needed(label) || inner.find(label) != std::string::npos; };
  a = sumAllBut(builder, a, keep);
  b = sumAllBut(builder, b, keep);

  const std::string batch = labelsWhere(a, [&](char label) { return b.has(label) && needed(label); });
  const std::string rows = labelsWhere(a, [&](char label) { return !b.has(label); });
  const std::string columns = labelsWhere(b, [&](char label) { return !a.has(label); });
  const Value product = builder.matmul(asMatrices(builder, a, batch, rows, inner),
                                       asMatrices(builder, b, batch, inner, columns), {a.value.dtype()});
  const Shape shape = joined(part(product.shape(), 0, batch.size()), joined(extentsOf(a, rows), extentsOf(b, columns)));
  return {builder.reshape(product, shape), batch + rows + columns};
}

Results einsum(const Call& call) {
  GraphBuilder& builder = call.builder();
  std::string text(call.text("equation"));
  std::erase(text, ' ');
  const std::string_view equation = text;
  const size_t arrow = equation.find("->");
  std::vector<Term> terms = parseInputs(equation.substr(0, arrow), call.inputs());
  const std::string output =
      parseOutput(arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)), terms);
  for (Term& term : terms) term = takeDiagonals(builder, {widen(builder, term.value), term.labels});

  const auto inOutput = [&](char label) { return output.find(label) != std::string::npos; };
  Term result = terms[0];
  for (auto term = terms.begin() + 1; term != terms.end(); ++term) {
    result = multiply(builder, result, *term, [&](char label) {
      return inOutput(label) || std::any_of(term + 1, terms.end(), [&](const Term& later) { return later.has(label); });
    });
  }
  result = sumAllBut(builder, result, inOutput);
  return builder.cast(builder.transpose(result.value, axesOf(result, output)), call.input(0).dtype());
}

constexpr Operator einsumTable[] = {{"Einsum", einsum, "equation"}};

}  // namespace

OperatorTable einsumOperators() { return einsumTable; }

}  // namespace ingot::onnx
