#include "kernels/tiles/assembly.h"

#include <algorithm>

#include "support/error.h"

namespace ingot {
namespace {

std::vector<std::string_view> registersOf(Assembly::Kind kind) {
  switch (kind) {
    case Assembly::Kind::Low: return {"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7"};
    case Assembly::Kind::High: return {"r8", "r9", "r10", "r11", "r12", "lr"};
    case Assembly::Kind::Even: return {"r0", "r2", "r4", "r6", "r8", "r10", "r12"};
    case Assembly::Kind::Odd: return {"r1", "r3", "r5", "r7", "r9", "r11"};
    case Assembly::Kind::Vector: return {"q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"};
    default: return {"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr"};
  }
}

}  // namespace

std::string_view Assembly::findFree(Kind kind) const {
  for (const std::string_view name : registersOf(kind)) {
    if (std::ranges::find(taken_, name) == taken_.end()) return name;
  }
  return {};
}

Assembly::Register Assembly::take(Kind kind) {
  ensure(hasFree(kind), "a tile needs more registers than there are");
  return {taken_.emplace_back(findFree(kind))};
}

Assembly::Register Assembly::temporary(Kind kind) {
  const Register taken = take(kind);
  clobbers_ += fmt::format("~{{{}}},", taken);
  return taken;
}

Assembly::Register Assembly::result(ValType type, Kind kind) {
  resultTypes_.push_back(type);
  return {resultNames_.emplace_back(take(kind).name)};
}

Assembly::Register Assembly::holding(Val x, Kind kind) {
  const Register taken = result(x.type, kind);
  inputConstraints_ += fmt::format("{{{}}},", taken);
  inputs_.push_back(x);
  return taken;
}

Assembly::Register Assembly::reading(Val x, Kind kind) {
  const Register taken = take(kind);
  inputConstraints_ += fmt::format("{{{}}},", taken);
  inputs_.push_back(x);
  return taken;
}

void Assembly::emit(CodeBuilder& code, int stackBytes, bool writesMemory) {
  std::string constraints;
  for (const std::string_view name : resultNames_) constraints += fmt::format("={{{}}},", name);
  constraints += inputConstraints_ + clobbers_ + (writesMemory ? "~{memory},~{cc}" : "~{cc}");
  results_ = code.assembly(text_, constraints, resultTypes_, inputs_, stackBytes);
}

Val Assembly::operator[](Register name) const {
  return results_.at(std::ranges::find(resultNames_, name.name) - resultNames_.begin());
}

}  // namespace ingot
