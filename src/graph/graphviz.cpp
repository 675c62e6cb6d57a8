#include "graph/graphviz.h"

#include <unordered_map>

#include <fmt/format.h>

#include "graph/tensor_names.h"
#include "graph/text/printing.h"

namespace ingot {
namespace {

using Lines = std::vector<std::string>;

/// A string in which nothing means anything to Graphviz: neither its escapes nor HTML's entities.
std::string quoteForDot(const Lines& lines) {
  constexpr size_t longestLine = 100;
  constexpr size_t mostLines = 16;
  std::string text;
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), mostLines))) {
    if (!text.empty()) text += "\\n";
    for (const char c : std::string_view(line).substr(0, longestLine)) {
      if (c == '&') {
        text += "&amp;";
      } else if (c == '"' || c == '\\') {
        text += {'\\', c};
      } else {
        text += c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\\\x{:02x}", static_cast<unsigned char>(c));
      }
    }
    if (line.size() > longestLine) text += "...";
  }
  return '"' + text + (lines.size() > mostLines ? "\\n...\"" : "\"");
}

Lines labelOf(const Node& node) {
  Lines lines{std::string(nameOf(node.op))};
  if (node.as<op::Constant>()) return lines;
  const std::string attributes = node.as<op::Trees>() ? "" : text::join(text::printAttributes(node.op, node.operands));
  if (!attributes.empty()) lines.push_back(attributes);
  if (const Expr* expr = expressionOf(node.op)) {
    const std::string formula = text::printExpr(*expr, Lines(epilogueOf(node.op) ? 1 : 0, "acc"), /*abridged=*/true);
    if (formula != "acc") lines.push_back(formula);
  }
  lines.insert(lines.end(), node.sources.begin(), node.sources.end());
  return lines;
}

class DotWriter {
 public:
  std::string write(const Graph& graph) && {
    text_ = "digraph model {\n  node [shape=box]\n";
    addGraph(graph);
    return text_ + "}\n";
  }

 private:
  int addBox(const Lines& label, std::string_view style = "") {
    text_ += fmt::format("  n{} [label={}{}]\n", boxes_, quoteForDot(label), style);
    return boxes_++;
  }

  void addEdge(const Graph& graph, Value from, int to) {
    Lines label{toString(from.type())};
    if (const SharedName name = modelNameOf(graph, from)) label.insert(label.begin(), name->text);
    text_ += fmt::format("  n{} -> n{} [label={}]\n", boxOf_.at(from.node), to, quoteForDot(label));
  }

  int addPort(std::string role, const std::string& name) { return addBox({std::move(role), name}, ", shape=ellipse"); }

  void addGraph(const Graph& graph) {
    for (const Port& input : graph.inputs) boxOf_[input.value.node] = addPort("input", input.name);
    for (const State& state : graph.states) boxOf_[state.current.node] = addPort("state", state.name);
    for (const auto& node : graph.nodes) {
      if (!node->as<op::Input>()) addNode(graph, *node);
    }
    for (const State& state : graph.states) addEdge(graph, state.next, addPort("next", state.name));
    for (const Port& output : graph.outputs) addEdge(graph, output.value, addPort("output", output.name));
  }

  void addNode(const Graph& graph, const Node& node) {
    const int box = boxOf_[&node] = addBox(labelOf(node), node.as<op::Constant>() ? ", shape=plaintext" : "");
    for (const Value operand : node.operands) addEdge(graph, operand, box);
    if (const auto* loop = node.as<op::Loop>()) addBody(*loop->body, "body", box);
    if (const auto* choice = node.as<op::If>()) {
      addBody(*choice->thenBranch, "then", box);
      addBody(*choice->elseBranch, "else", box);
    }
  }

  void addBody(const Graph& body, std::string_view role, int owner) {
    const int first = boxes_;
    text_ += fmt::format("  subgraph cluster_{0}_{1} {{\n  label={0}\n", role, owner);
    addGraph(body);
    text_ += "  }\n";
    if (boxes_ > first) text_ += fmt::format("  n{} -> n{} [style=dashed]\n", owner, first);
  }

  std::string text_;
  int boxes_ = 0;
  std::unordered_map<const Node*, int> boxOf_;
};

}  // namespace

std::string toGraphviz(const Graph& graph) { return DotWriter().write(graph); }

}  // namespace ingot
