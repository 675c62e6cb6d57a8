#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "kernels/val.h"

namespace ingot {

/// How a run of equal steps is laid out: `head` of them, then `trips` times `body`.
struct Unrolling {
  int64_t head = 0;
  int64_t body = 0;
  int64_t trips = 0;
};

/// With at most `most` steps in a body, and no head if a nearly as long body divides them.
Unrolling unroll(int64_t steps, int64_t most);

/// One block of inline assembly for 32-bit Arm or RISC-V. It serves where a tile needs every register, and LLVM would
/// spill some. Registers are handed out by name, since LLVM's allocator gives up on a block that leaves it none to
/// spare.
class Assembly {
 public:
  /// Formats as the register's name.
  struct Register {
    std::string name;

    bool isLow() const { return name.size() == 2 && name[0] == 'r' && name[1] < '8'; }
  };

  /// Many instructions of Armv6-M reach only r0 to r7, and Helium sums only into even registers.
  enum class Kind : uint8_t { Any, Low, High, Even, Odd, Link, Float, Vector };

  /// It leaves alone the registers that the target reserves.
  explicit Assembly(CodeBuilder& code) : code_(code) {}

  /// Its contents are lost after the block.
  Register temporary(Kind kind = Kind::Any);
  Register result(ValType type = {}, Kind kind = Kind::Any);
  /// A result that starts out as `x`.
  Register holding(Val x, Kind kind = Kind::Any);
  std::vector<Register> holdingAll(std::span<const Val> values, Kind kind = Kind::Any);
  /// Starts out as `x`, and must stay so.
  Register reading(Val x, Kind kind = Kind::Any);
  /// A register from `holding` ends as it began, and so is no result.
  void restored(const Register& name);
  bool hasFree(Kind kind = Kind::Any) const { return !findFree(kind).empty(); }

  template <typename... Args>
  void operator()(fmt::format_string<Args...> line, Args&&... arguments) {
    text_ += fmt::vformat(line, fmt::make_format_args(arguments...)) + "\n";
  }

  struct Load {
    Register to;
    Register pointer;
    int64_t offset = 0;
  };
  /// This and the next two are for Arm. Words, back to back: on a Cortex-M3 or M4 each but the first then takes one
  /// cycle. Short encodings come in pairs, since a wide instruction that lies across two words of code can take a cycle
  /// more.
  void loadWords(std::span<const Load> loads);
  /// With a wide instruction, or three and the help of `spare`.
  void add(const Register& to, const Register& from, int64_t amount, const Register& spare);

  /// Takes a register to count in, if there is a loop. Needs Thumb-2.
  void repeat(const Unrolling& plan, const std::function<void()>& writeStep);

  /// The block may read memory, but writes only the `stackBytes` that it pushes.
  void emit(int stackBytes = 0);
  /// What a result holds after `emit`.
  Val operator[](const Register& name) const;
  Vals operator[](std::span<const Register> names) const;

 private:
  std::string findFree(Kind kind) const;
  Register take(Kind kind);

  CodeBuilder& code_;
  std::string text_;
  std::vector<std::string> taken_;
  std::vector<std::string> resultNames_;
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
  auto format(const ingot::Assembly::Register& name, format_context& context) const {
    return fmt::format_to(context.out(), "{}", name.name);
  }
};
