#include "codegen/c/statements.h"

#include <algorithm>

#include <fmt/format.h>

#include "codegen/c/expressions.h"

namespace ingot::c {
namespace {

class StatementWriter {
 public:
  explicit StatementWriter(Helpers& helpers) : expressions_(helpers) {}

  std::string write(const Block& block) {
    ++depth_;
    std::string outer = std::exchange(text_, {});
    for (const Statement& statement : block) write(statement);
    --depth_;
    return std::exchange(text_, std::move(outer));
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... arguments) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(format, std::forward<Args>(arguments)...) + '\n';
  }

  void nested(const Block& block) {
    const std::string inner = write(block);
    text_ += inner;
  }

  std::string condition(const Statement& statement) { return expressions_.write(*statement.terms[0], DType::U8); }
  std::string valueFor(const Term& variable, const Term& value) {
    return expressions_.write(value, Expressions::variableType(variable));
  }

  void write(const Statement& statement) {
    switch (statement.kind) {
      case Statement::Kind::Define: return define(*statement.terms[0]);
      case Statement::Kind::Declare: return declare(statement);
      case Statement::Kind::Assign: return assign(statement);
      case Statement::Kind::For: return writeFor(statement);
      case Statement::Kind::Forever:
        line("for (;;) {{");
        nested(statement.body);
        return line("}}");
      case Statement::Kind::LeaveUnless: return line("if (!({})) break;", condition(statement));
      case Statement::Kind::If: return writeIf(statement);
      case Statement::Kind::Return: {
        const Term& status = *statement.terms[0];
        return line("return {}{};", status.kind == Term::Kind::Constant ? "" : "(int)",
                    status.hasVariable || status.operands.empty()
                        ? expressions_.write(status, status.dtype)
                        : "(" + expressions_.write(status, status.dtype) + ")");
      }
      case Statement::Kind::Remark: return line("/* {} */", statement.text);
    }
  }

  void define(const Term& term) {
    if (!term.hasVariable && term.kind != Term::Kind::Call) return;
    const std::string value = expressions_.define(term);
    term.hasVariable
        ? line("const {} {} = {};", Expressions::variableTypeName(term), expressions_.variableOf(term), value)
        : line("{};", value);
  }

  void declare(const Statement& statement) {
    for (size_t i = 0; i < statement.terms.size(); ++i) {
      const Term& variable = *statement.terms[i];
      if (variable.uses == 0) continue;
      const std::string value = statement.values.empty() ? "" : " = " + valueFor(variable, *statement.values[i]);
      line("{} {}{};", Expressions::variableTypeName(variable), expressions_.variableOf(variable), value);
    }
  }

  /// A variable that a later value reads gets its own last.
  void assign(const Statement& statement) {
    std::vector<const Term*> late;
    for (size_t i = 0; i < statement.terms.size(); ++i) {
      const Term& variable = *statement.terms[i];
      if (variable.uses == 0) continue;
      const std::string value = valueFor(variable, *statement.values[i]);
      const std::string name = expressions_.variableOf(variable);
      if (value == name) continue;
      bool isReadLater = false;
      for (size_t j = i + 1; j < statement.terms.size(); ++j)
        isReadLater |= statement.terms[j]->uses > 0 && Expressions::reads(*statement.values[j], variable);
      if (isReadLater) late.push_back(&variable);
      isReadLater ? line("const {} next_{} = {};", Expressions::variableTypeName(variable), name, value)
                  : line("{} = {};", name, value);
    }
    for (const Term* variable : late) line("{0} = next_{0};", expressions_.variableOf(*variable));
  }

  void writeFor(const Statement& statement) {
    const Term& counter = *statement.terms[0];
    const std::string name = expressions_.variableOf(counter);
    const auto bound = [&](size_t i) { return expressions_.write(*statement.values[i], counter.dtype); };
    const std::string first = bound(0);
    const std::string end = bound(1);
    line("for ({1} {0} = {2}; {0} < {3}; {4}) {{", name, cTypeOf(counter.dtype), first, end,
         bound(2) == "1" ? "++" + name : fmt::format("{} += {}", name, bound(2)));
    nested(statement.body);
    line("}}");
  }

  void writeIf(const Statement& statement) {
    const std::string holds = condition(statement);
    const std::string body = write(statement.body);
    const std::string otherwise = write(statement.otherwise);
    body.empty() && !otherwise.empty() ? line("if (!({})) {{", holds) : line("if ({}) {{", holds);
    text_ += body;
    if (!body.empty() && !otherwise.empty()) line("}} else {{");
    text_ += otherwise;
    line("}}");
  }

  Expressions expressions_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string writeBody(Block& body, Helpers& helpers) {
  settleTerms(body);
  return StatementWriter(helpers).write(body);
}

}  // namespace ingot::c
