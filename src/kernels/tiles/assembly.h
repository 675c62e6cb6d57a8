#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "kernels/val.h"

namespace ingot {

/// One block of inline assembly for 32-bit Arm. It serves where a tile needs every register, and LLVM would spill some.
/// Registers are handed out by name, since LLVM's allocator gives up on a block that leaves it none to spare.
class Assembly {
 public:
  /// Formats as the register's name.
  struct Register {
    std::string_view name;
  };

  /// Many instructions of Armv6-M reach only r0 to r7, and Helium sums only into even registers.
  enum class Kind : uint8_t { Any, Low, High, Even, Odd, Vector };

  /// Its contents are lost after the block.
  Register temporary(Kind kind = Kind::Any);
  Register result(ValType type = {}, Kind kind = Kind::Any);
  /// A result that starts out as `x`.
  Register holding(Val x, Kind kind = Kind::Any);
  /// Starts out as `x`, and must stay so.
  Register reading(Val x, Kind kind = Kind::Any);
  bool hasFree(Kind kind = Kind::Any) const { return !findFree(kind).empty(); }

  template <typename... Args>
  void operator()(fmt::format_string<Args...> line, Args&&... arguments) {
    text_ += fmt::vformat(line, fmt::make_format_args(arguments...)) + "\n";
  }

  void emit(CodeBuilder& code, int stackBytes = 0, bool writesMemory = false);
  /// What a result holds after `emit`.
  Val operator[](Register name) const;

 private:
  std::string_view findFree(Kind kind) const;
  Register take(Kind kind);

  std::string text_;
  std::vector<std::string_view> taken_;
  std::vector<std::string_view> resultNames_;
  std::vector<ValType> resultTypes_;
  std::string inputConstraints_;
  std::string clobbers_;
  Vals inputs_;
  Vals results_;
};

}  // namespace ingot

template <>
struct fmt::formatter<ingot::Assembly::Register> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(ingot::Assembly::Register name, format_context& context) const {
    return fmt::format_to(context.out(), "{}", name.name);
  }
};
