#pragma once

#include <unordered_map>

#include "codegen/c/helpers.h"
#include "codegen/c/syntax.h"

namespace ingot::c {

/// Writes the terms of one function as expressions that mean the same whatever the width of `int`. Integers are
/// unsigned wherever their sign does not matter, since only those may wrap.
class Expressions {
 public:
  explicit Expressions(Helpers& helpers) : helpers_(helpers) {}

  /// What the term's variable holds, and the C type of that.
  static DType variableType(const Term& term);
  static std::string variableTypeName(const Term& term);
  const std::string& variableOf(const Term& term);

  /// As a value of `wanted`, which has the term's size.
  std::string write(const Term& term, DType wanted) { return as(term, wanted).text; }
  /// The term's own operation, even if it has a variable.
  std::string define(const Term& term) {
    return withType(operation(term, variableType(term)), variableType(term)).text;
  }
  /// Whether `write` names the variable.
  static bool reads(const Term& term, const Term& variable);

 private:
  /// How tightly an expression binds. Operators of the last kind get parentheses among each other.
  enum class Binding : uint8_t { Unary, Product, Sum, Loose };

  struct Written {
    std::string text;
    DType dtype;
    Binding binding = Binding::Unary;
  };

  Written as(const Term& term, DType wanted);
  static Written withType(Written written, DType wanted);
  static std::string within(const Written& written, Binding loosest);
  /// With its whole width, even if it is a literal.
  Written wide(const Term& term, DType wanted);

  Written operation(const Term& term, DType wanted);
  Written literal(Scalar value);
  Written binary(const Term& term);
  Written compare(const Term& term);
  Written convert(const Term& term, DType wanted);
  Written offset(const Term& term);
  std::vector<std::string> arguments(const Term& term);

  Helpers& helpers_;
  std::unordered_map<const Term*, std::string> variables_;
};

/// A finite float or an integer, as a literal that its type can hold.
std::string literalOf(Scalar value);

}  // namespace ingot::c
