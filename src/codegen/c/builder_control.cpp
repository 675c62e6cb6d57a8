#include <algorithm>

#include <fmt/format.h>

#include "codegen/c/builder.h"
#include "codegen/c/statements.h"
#include "kernels/val.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/escaping.h"

namespace ingot::c {
namespace {

constexpr std::string_view taskType = "void (*)(void *, int)";

std::string parameterName(const Prototype& prototype, size_t position) {
  return position < prototype.names.size() ? prototype.names[position] : fmt::format("argument{}", position);
}

std::string placeholders(size_t count) {
  return fmt::format("{}", fmt::join(std::vector<std::string_view>(count, "{}"), ", "));
}

}  // namespace

Val Builder::argument(unsigned position, ValType type) {
  // Only the application calls with C's own pointers and `int`s.
  const bool isConverted = !head_.prototype.declarations.empty();
  const std::string cast = fmt::format("({})", type.pointer ? "uintptr_t" : cTypeOf(type.element));
  return wrap(
      {terms_.text((isConverted ? cast : "") + parameterName(head_.prototype, position), type.element, type.pointer)},
      type);
}

Val Builder::call(Function callee, const Vals& operands) {
  const std::string& name = static_cast<FunctionHead*>(callee.handle)->name;
  return wrap({terms_.call({.dtype = target_.intType,
                            .operands = lanesOf(operands),
                            .text = fmt::format("{}({})", name, placeholders(operands.size()))})},
              {target_.intType});
}

Val Builder::callOutside(const std::string& callee, ValType result, std::span<const Val> operands) {
  std::vector<std::string> arguments;
  for (const Val x : operands) arguments.emplace_back(x.type.pointer ? "(void *){}" : "{}");
  return wrap({terms_.call({.dtype = result.pointer ? target_.indexType : result.element,
                            .isAddress = result.pointer,
                            .operands = lanesOf(operands),
                            .castsOperands = true,
                            .text = fmt::format("{}{}({})", result.pointer ? "(uintptr_t)" : "", callee,
                                                fmt::join(arguments, ", "))})},
              result);
}

void Builder::callParallelFor(Val parallelFor, Val pool, Function task, Val context, Val count) {
  file_.dependsOnWidths = true;
  terms_.call({.operands = lanesOf(Vals{parallelFor, pool, context, count}),
               .castsOperands = true,
               .text = fmt::format("((void (*)(void *, {}, void *, int)){{}})((void *){{}}, {}, (void *){{}}, {{}})",
                                   taskType, static_cast<FunctionHead*>(task.handle)->name)});
}

Val Builder::callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) {
  file_.usesStdio = file_.dependsOnWidths = true;
  file_.imports.insert(name);
  if (more) operands.insert(operands.end(), more->begin(), more->end());
  return callOutside(name, result, operands);
}

Val Builder::callLibm(std::string_view name, DType result, std::span<const Val> operands) {
  const std::string function(name);
  file_.imports.insert(function);
  file_.libmFunctions.insert(function);
  file_.prototypes[function] =
      fmt::format("{} ({})({})", cTypeOf(result), name, fmt::join(std::vector(operands.size(), cTypeOf(result)), ", "));
  return wrap({terms_.helper(function, result, lanesOf(operands))}, {result});
}

Val Builder::callApplication(std::string_view name, std::optional<DType> result, std::span<const Val> operands) {
  const std::string function(name);
  file_.imports.insert(function);
  // The header knows the types that the others point to.
  if (std::ranges::none_of(operands, [](Val x) { return x.type.pointer; })) {
    file_.prototypes[function] =
        fmt::format("{} {}({}{})", result ? "int" : "void", name, operands.empty() ? "void" : "",
                    fmt::join(std::vector<std::string_view>(operands.size(), "int"), ", "));
  }
  file_.dependsOnWidths |= !locals_.empty();
  const Val status = callOutside(function, {result.value_or(target_.intType)}, operands);
  return result ? status : Val{};
}

void Builder::remark(const std::function<std::string()>& text) {
  terms_.add({.kind = Statement::Kind::Remark, .text = forComment(text())});
}

Vals Builder::variablesLike(const Vals& values) {
  Vals variables;
  for (const Val x : values) {
    Lanes lanes;
    for (const Term* lane : lanesOf(x)) lanes.push_back(terms_.variable(*lane));
    variables.push_back(wrap(std::move(lanes), x.type));
  }
  return variables;
}

void Builder::assign(Statement::Kind kind, const Vals& variables, const Vals& values) {
  ensure(std::ranges::equal(variables, values, {}, &Val::type, &Val::type),
         "two paths carry values of different types");
  Statement statement{kind, lanesOf(variables), lanesOf(values)};
  for (size_t i = 0; i < statement.terms.size(); ++i) statement.terms[i]->operands.push_back(statement.values[i]);
  terms_.add(std::move(statement));
}

Vals Builder::loop(Val begin, Val end, int64_t step, const Vals& carried,
                   const std::function<Vals(Val, const Vals&)>& body) {
  const std::optional<int64_t> first = knownInteger(begin);
  const std::optional<int64_t> limit = knownInteger(end);
  if (first && limit && ceilDiv(*limit - *first, step) <= 1) return *first < *limit ? body(begin, carried) : carried;
  Vals variables = variablesLike(carried);
  assign(Statement::Kind::Declare, variables, carried);
  const Val counter = variablesLike({begin})[0];
  Block block = terms_.inBlock([&] { assign(Statement::Kind::Assign, variables, body(counter, variables)); });
  terms_.add({Statement::Kind::For, lanesOf(counter), lanesOf(Vals{begin, end, like(begin, step)}), std::move(block)});
  return variables;
}

Vals Builder::loopWhile(const Vals& carried, const std::function<Val(const Vals&)>& condition,
                        const std::function<Vals(const Vals&)>& body) {
  Vals variables = variablesLike(carried);
  assign(Statement::Kind::Declare, variables, carried);
  Block block = terms_.inBlock([&] {
    terms_.add({Statement::Kind::LeaveUnless, lanesOf(condition(variables))});
    assign(Statement::Kind::Assign, variables, body(variables));
  });
  terms_.add({.kind = Statement::Kind::Forever, .body = std::move(block)});
  return variables;
}

Vals Builder::branch(Val condition, const std::function<Vals()>& ifTrue, const std::function<Vals()>& ifFalse) {
  if (const std::optional<int64_t> known = knownInteger(condition)) return *known ? ifTrue() : ifFalse();
  Vals variables;
  Block body = terms_.inBlock([&] {
    const Vals values = ifTrue();
    variables = variablesLike(values);
    assign(Statement::Kind::Assign, variables, values);
  });
  Block otherwise = terms_.inBlock([&] { assign(Statement::Kind::Assign, variables, ifFalse()); });
  terms_.add({Statement::Kind::Declare, lanesOf(variables)});
  terms_.add({Statement::Kind::If, lanesOf(condition), {}, std::move(body), std::move(otherwise)});
  return variables;
}

void Builder::returnIf(Val condition, Term* status) {
  if (knownInteger(condition) == 0) return;
  canFail_ = true;
  terms_.add({Statement::Kind::If, lanesOf(condition), {}, {{Statement::Kind::Return, {status}}}});
}

void Builder::failIf(Val condition) { returnIf(condition, terms_.constant(Scalar::ofInteger(target_.intType, 1))); }

void Builder::failWith(Val status) { returnIf(notEqual(status, 0), termOf(status)); }

void Builder::finish(bool withStatus) {
  head_.givesStatus = withStatus;
  if (withStatus) terms_.add({Statement::Kind::Return, {terms_.constant(Scalar::ofInteger(target_.intType, 0))}});
  close();
}

void Builder::finishWith(Val result) {
  terms_.add({Statement::Kind::Return, lanesOf(result)});
  close();
}

void Builder::close() {
  const Prototype& prototype = head_.prototype;
  const std::string body = writeBody(terms_.body(), file_.helpers);
  std::vector<std::string> parameters = prototype.declarations;
  std::string start;
  for (size_t i = 0; i < prototype.parameters.size(); ++i) {
    const ValType type = prototype.parameters[i];
    const std::string name = parameterName(prototype, i);
    if (i >= parameters.size()) parameters.push_back((type.pointer ? "uintptr_t" : cTypeOf(type.element)) + " " + name);
    if (!mentions(body, name)) start += fmt::format("  (void){};\n", name);
  }
  for (const auto& [name, declaration] : locals_) {
    if (mentions(body, name)) start += fmt::format("  {};\n", declaration);
  }
  definition_ =
      fmt::format("({}{}) {{\n{}{}}}\n", parameters.empty() ? "void" : "", fmt::join(parameters, ", "), start, body);
  if (prototype.role != Prototype::Role::Kernel) publish();
}

void Builder::publish() const {
  const Prototype& prototype = head_.prototype;
  std::vector<std::string> lines;
  for (const std::string& line : prototype.about) lines.push_back(forComment(line));
  const std::string comment = lines.empty() ? "" : fmt::format("/* {} */\n", fmt::join(lines, "\n * "));
  const char* linkage = prototype.role == Prototype::Role::Entry    ? ""
                        : prototype.role == Prototype::Role::Kernel ? "INGOT_LAYER "
                                                                    : "static ";
  file_.functions +=
      fmt::format("\n{}{}{} {}{}", comment, linkage, head_.givesStatus ? "int" : "void", head_.name, definition_);
}

}  // namespace ingot::c
