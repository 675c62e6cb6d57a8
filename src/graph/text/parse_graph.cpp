#include <algorithm>

#include "graph/builder.h"
#include "graph/slide.h"
#include "graph/text.h"
#include "graph/text/parsing.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace text {
namespace {

class GraphParser {
 public:
  GraphParser(Reader& reader, int& statementLine, int depth)
      : reader_(reader), statementLine_(statementLine), depth_(depth) {}

  Graph parse() && {
    while (!reader_.peek().empty() && (depth_ == 0 || reader_.peek() != "}")) parseStatement();
    Graph graph = std::move(builder_).finish();
    if (const std::string_view misuse = misuseOfSlides(graph); !misuse.empty()) invalid("{}", misuse);
    return graph;
  }

 private:
  struct Result {
    std::string name;
    std::optional<TensorType> type;
  };

  void parseStatement() {
    statementLine_ = reader_.nextLine();
    builder_.setSources({});
    if (reader_.accept("input")) return parseInput();
    if (reader_.accept("output")) return parseOutput();
    if (reader_.accept("state")) return parseState();
    if (reader_.accept("next")) return parseNext();
    parseNode();
  }

  void parseInput() {
    const std::string name = reader_.name();
    reader_.expect(":");
    const TensorType type = reader_.tensorType();
    const std::string port = parsePortName(name);
    define(name, builder_.addInput(port, type, parseQuantization()));
  }

  void parseOutput() {
    do {
      const std::string name = reader_.name();
      const std::string port = parsePortName(name);
      builder_.addOutput(port, find(name), parseQuantization());
    } while (reader_.accept(","));
  }

  void parseState() {
    const std::string name = reader_.name();
    reader_.expect("=");
    const Tensor initial = reader_.tensor();
    states_.push_back(builder_.addState(parsePortName(name), initial));
    define(name, states_.back());
  }

  void parseNext() {
    const std::string name = reader_.name();
    if (std::ranges::count(states_, find(name)) == 0) invalid("'{}' is not a state", name);
    reader_.expect("=");
    builder_.updateState(find(name), find(reader_.name()));
  }

  std::string parsePortName(const std::string& valueName) {
    if (reader_.accept("as")) return reader_.quoted();
    return depth_ == 0 ? valueName : "";
  }

  std::optional<Quantization> parseQuantization() {
    if (!reader_.accept("quantized")) return std::nullopt;
    reader_.expect("(");
    const double scale = reader_.number().real();
    reader_.expect(",");
    const int64_t zeroPoint = reader_.integer();
    reader_.expect(")");
    return Quantization{scale, zeroPoint};
  }

  void parseNode() {
    std::vector<Result> results;
    while (reader_.peek(1) != "(" || !results.empty()) {
      if (!reader_.nextItem("=", results.empty())) break;
      results.push_back({reader_.name()});
      if (reader_.accept(":")) results.back().type = reader_.tensorType();
    }
    std::vector<Value> operands;
    Op op = reader_.atTensorType() ? op::Constant{reader_.tensor()} : parseCall(operands);
    if (reader_.accept("from")) {
      std::vector<std::string> sources{reader_.quoted()};
      while (reader_.accept(",")) sources.push_back(reader_.quoted());
      builder_.setSources(std::move(sources));
    }
    const Node& node = builder_.add(std::move(op), std::move(operands));
    if (node.results.size() != results.size())
      invalid("{} gives {} result(s) here", nameOf(node.op), node.results.size());
    for (int i = 0; i < std::ssize(results); ++i) {
      if (results[i].type && results[i].type != node.results[i])
        invalid("'{}' is {}", results[i].name, toString(node.results[i]));
      define(results[i].name, node.result(i));
    }
  }

  Op parseCall(std::vector<Value>& operands) {
    const std::string name = reader_.name();
    Attributes attributes;
    reader_.expect("(");
    while (reader_.nextItem(")", operands.empty() && attributes.empty())) {
      if (reader_.peek(1) == "=") {
        parseAttribute(attributes);
      } else {
        operands.push_back(parseOperand());
      }
    }
    Op op = parsePrimitive(name, std::move(attributes), operands);
    Expr* expr = expressionOf(op);
    if (expr && (reader_.peek() == "{" || !epilogueOf(op))) {
      *expr = parseExpr(reader_, [&](Reader&) { return parseArgument(op, operands); });
    }
    if (auto* loop = std::get_if<op::Loop>(&op)) loop->body = parseBody();
    if (auto* choice = std::get_if<op::If>(&op)) {
      choice->thenBranch = parseBody();
      reader_.expect("else");
      choice->elseBranch = parseBody();
    }
    return op;
  }

  void parseAttribute(Attributes& attributes) {
    const std::string_view name = reader_.take();
    reader_.expect("=");
    if (!attributes.emplace(name, reader_).second) invalid("the attribute '{}' is given twice", name);
    if (reader_.atTensorType()) reader_.take();
    if (reader_.peek() == "[") {
      reader_.dims();
    } else if (reader_.accept("(")) {
      for (int64_t open = 1; open > 0;) {
        const std::string_view token = reader_.take();
        open += (token == "(") - (token == ")");
      }
    } else {
      reader_.accept("-");
      reader_.take();
    }
  }

  Value parseOperand() { return reader_.atTensorType() ? builder_.constant(reader_.tensor()) : find(reader_.name()); }

  /// A value that is not yet an operand becomes one.
  Expr parseArgument(const Op& op, std::vector<Value>& operands) {
    const Expr* computed = epilogueOf(op);
    const int own = ownOperandCount(op);
    const int first = computed ? 1 : 0;
    int64_t index = 0;
    if (reader_.accept("$")) {
      index = reader_.integer();
    } else if (!computed || !reader_.accept("acc")) {
      const Value value = parseOperand();
      const int64_t position = std::find(operands.begin() + own, operands.end(), value) - operands.begin();
      if (position == std::ssize(operands)) operands.push_back(value);
      index = position - own + first;
    }
    if (index < 0 || index - first >= std::ssize(operands) - own) invalid("there is no argument {}", index);
    return index < first ? *computed : Expr::argument(static_cast<int>(index), operands[index - first + own].dtype());
  }

  std::shared_ptr<const Graph> parseBody() {
    // Some operators are loops themselves.
    constexpr int maxDepth = 2 * limits::nesting;
    if (depth_ == maxDepth) invalid("bodies are nested too deeply");
    const int line = statementLine_;
    reader_.expect("{");
    Graph body = GraphParser(reader_, statementLine_, depth_ + 1).parse();
    reader_.expect("}");
    statementLine_ = line;
    return std::make_shared<const Graph>(std::move(body));
  }

  void define(const std::string& name, Value value) {
    if (!values_.emplace(name, value).second) invalid("'{}' is defined twice", name);
  }

  Value find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) invalid("'{}' is not defined", name);
    return found->second;
  }

  Reader& reader_;
  int& statementLine_;
  int depth_;
  GraphBuilder builder_;
  std::map<std::string, Value> values_;
  std::vector<Value> states_;
};

}  // namespace
}  // namespace text

Graph parseGraph(std::string_view text) {
  text::Reader reader(text);
  int line = 1;
  try {
    return text::GraphParser(reader, line, 0).parse();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("line {}: {}", line, error.what()));
  }
}

}  // namespace ingot
