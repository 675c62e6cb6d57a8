#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/core.h>

#include "graph/text.h"
#include "graph/text/printing.h"
#include "graph/text/syntax.h"

namespace ingot {
namespace text {

std::string quote(std::string_view name) {
  std::string text = "\"";
  for (char c : name) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    text += plain ? std::string(1, c) : fmt::format("\\{:02x}", static_cast<unsigned char>(c));
  }
  return text + '"';
}

namespace {

/// Whether a port's name can also be its value's. Names like v7 and t0 are the printer's own.
bool suitsValue(std::string_view name) {
  if (name.empty() || isDigit(name[0]) || !std::ranges::all_of(name, isWordCharacter)) return false;
  if (name.size() > 1 && (name[0] == 'v' || name[0] == 't') && std::ranges::all_of(name.substr(1), isDigit))
    return false;
  return std::ranges::count(keywords, name) == 0 && !dtypeNamed(name);
}

class GraphPrinter {
 public:
  explicit GraphPrinter(bool abridged) : abridged_(abridged) {}

  std::string print(const Graph& graph) && {
    for (const Port& input : graph.inputs) offerName(input.value, input.name);
    for (const State& state : graph.states) offerName(state.current, state.name);
    for (const Port& output : graph.outputs) offerName(output.value, output.name);
    printGraph(graph);
    return std::move(text_);
  }

 private:
  void offerName(Value value, const std::string& name) {
    if (suitsValue(name) && !names_.contains(value) && taken_.insert(name).second) names_[value] = name;
  }

  const std::string& nameOf(Value value) {
    std::string& name = names_[value];
    if (name.empty()) name = fmt::format("v{}", unnamed_++);
    return name;
  }

  std::string alias(Value value, const std::string& name) {
    return depth_ > 0 || nameOf(value) == name ? "" : " as " + quote(name);
  }

  void startLine() { text_.append(2 * depth_, ' '); }

  void line(const std::string& text) {
    startLine();
    text_ += text + '\n';
  }

  std::string portSuffix(const Port& port) {
    std::string text = alias(port.value, port.name);
    if (port.quantization)
      text += fmt::format(" quantized({}, {})", port.quantization->scale, port.quantization->zeroPoint);
    return text;
  }

  void printGraph(const Graph& graph) {
    for (const Port& input : graph.inputs) {
      line(fmt::format("input {}: {}{}", nameOf(input.value), toString(input.value.type()), portSuffix(input)));
    }
    for (const State& state : graph.states) {
      line(fmt::format("state {} = {}{}", nameOf(state.current), printTensor(state.initial, abridged_),
                       alias(state.current, state.name)));
    }
    for (const auto& node : graph.nodes) {
      if (!node->as<op::Input>()) printNode(*node);
    }
    for (const State& state : graph.states)
      line(fmt::format("next {} = {}", nameOf(state.current), nameOf(state.next)));
    for (const Port& output : graph.outputs) line(fmt::format("output {}{}", nameOf(output.value), portSuffix(output)));
  }

  void printNode(const Node& node) {
    std::vector<std::string> results;
    for (Value result : node.allResults()) {
      results.push_back(nameOf(result) + (result.stored() ? "" : ": " + toString(result.type())));
    }
    startLine();
    if (!results.empty()) text_ += join(results) + " = ";
    if (const auto* constant = node.as<op::Constant>()) {
      text_ += printTensor(constant->value, abridged_);
    } else {
      printCall(node);
    }
    std::vector<std::string> sources;
    for (const std::string& source : node.sources) sources.push_back(quote(source));
    text_ += (sources.empty() ? "" : " from " + join(sources)) + '\n';
  }

  void printCall(const Node& node) {
    std::vector<std::string> arguments;
    for (Value operand : node.operands) arguments.push_back(nameOf(operand));
    for (std::string& attribute : printAttributes(node.op, node.operands)) arguments.push_back(std::move(attribute));
    text_ += fmt::format("{}({})", ingot::nameOf(node.op), join(arguments));
    if (const Expr* expr = expressionOf(node.op)) printExpression(node, *expr);
    if (const auto* loop = node.as<op::Loop>()) printBody(*loop->body);
    if (const auto* choice = node.as<op::If>()) {
      printBody(*choice->thenBranch);
      text_ += " else";
      printBody(*choice->elseBranch);
    }
  }

  void printExpression(const Node& node, const Expr& expr) {
    std::vector<std::string> names;
    if (epilogueOf(node.op)) names.emplace_back("acc");
    for (Value operand : std::span(node.operands).subspan(ownOperandCount(node.op))) {
      const bool repeated = std::ranges::count(names, nameOf(operand)) != 0;
      names.push_back(repeated ? fmt::format("${}", names.size()) : nameOf(operand));
    }
    const std::string text = printExpr(expr, names, abridged_);
    if (text != "acc") text_ += " { " + text + " }";
  }

  void printBody(const Graph& body) {
    text_ += " {\n";
    ++depth_;
    printGraph(body);
    --depth_;
    startLine();
    text_ += '}';
  }

  bool abridged_;
  std::string text_;
  int depth_ = 0;
  int unnamed_ = 0;
  std::unordered_map<Value, std::string> names_;
  std::set<std::string> taken_;
};

}  // namespace
}  // namespace text

std::string toString(const Graph& graph) { return text::GraphPrinter(false).print(graph); }
std::string toAbridgedString(const Graph& graph) { return text::GraphPrinter(true).print(graph); }

}  // namespace ingot
