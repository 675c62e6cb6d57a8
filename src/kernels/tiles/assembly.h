#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "kernels/val.h"

namespace ingot {

/// One block of inline assembly. It serves where a tile needs every register, and LLVM would spill some.
class Assembly {
 public:
  /// Formats as the register's name.
  struct Register {
    int number = 0;
  };

  /// `constraint` is one of LLVM's register classes.
  Register scratch(ValType type = {}, std::string_view constraint = "r");
  /// Starts out holding `x`.
  Register holding(Val x, std::string_view constraint = "r");

  template <typename... Args>
  void operator()(fmt::format_string<Args...> line, Args&&... arguments) {
    text_ += fmt::vformat(line, fmt::make_format_args(arguments...)) + "\n";
  }

  void emit(CodeBuilder& code, int stackBytes = 0);
  /// What a register holds after `emit`.
  Val operator[](Register name) const { return results_[name.number]; }

 private:
  std::string text_;
  std::string outputConstraints_;
  std::string inputConstraints_;
  std::vector<ValType> types_;
  Vals inputs_;
  Vals results_;
};

}  // namespace ingot

template <>
struct fmt::formatter<ingot::Assembly::Register> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(ingot::Assembly::Register name, format_context& context) const {
    return fmt::format_to(context.out(), "${}", name.number);
  }
};
