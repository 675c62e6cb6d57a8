#include "kernels/tiles/assembly.h"

namespace ingot {

Assembly::Register Assembly::scratch(ValType type, std::string_view constraint) {
  outputConstraints_ += fmt::format("=&{},", constraint);
  types_.push_back(type);
  return {static_cast<int>(types_.size()) - 1};
}

Assembly::Register Assembly::holding(Val x, std::string_view constraint) {
  const Register name = scratch(x.type, constraint);
  inputConstraints_ += fmt::format("{},", name.number);
  inputs_.push_back(x);
  return name;
}

void Assembly::emit(CodeBuilder& code, int stackBytes) {
  results_ = code.assembly(text_, outputConstraints_ + inputConstraints_ + "~{cc}", types_, inputs_, stackBytes);
}

}  // namespace ingot
