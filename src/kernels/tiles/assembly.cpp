#include "kernels/tiles/assembly.h"

#include <algorithm>

#include "kernels/tiles/machine_builder.h"
#include "support/error.h"

namespace ingot {
namespace {

std::vector<std::string> numbered(char prefix, int first, int last, int step = 1) {
  std::vector<std::string> names;
  for (int number = first; number <= last; number += step) {
    names.push_back(prefix == 'r' && number == 13 ? "lr" : fmt::format("{}{}", prefix, number));
  }
  return names;
}

std::vector<std::string> registersOf(Assembly::Kind kind, const Target& target) {
  if (target.architecture == Architecture::RiscV) {
    std::vector<std::string> names = numbered('x', 5, target.has("e") ? 15 : 31);
    names.emplace_back("x1");
    return names;
  }
  switch (kind) {
    case Assembly::Kind::Low: return numbered('r', 0, 7);
    case Assembly::Kind::High: return numbered('r', 8, 13);
    case Assembly::Kind::Even: return numbered('r', 0, 12, 2);
    case Assembly::Kind::Odd: return numbered('r', 1, 11, 2);
    case Assembly::Kind::Link: return {"lr"};
    case Assembly::Kind::Float: return numbered('s', 0, 31);
    case Assembly::Kind::Vector: return numbered('q', 0, 7);
    default: return numbered('r', 0, 13);
  }
}

}  // namespace

Unrolling unroll(int64_t steps, int64_t most) {
  if (steps <= most) return {steps};
  for (int64_t body = most; 2 * body >= most; --body) {
    if (steps % body == 0) return {0, body, steps / body};
  }
  return {steps % most, most, steps / most};
}

std::string Assembly::findFree(Kind kind) const {
  for (const std::string& name : registersOf(kind, code_.target())) {
    if (std::ranges::find(taken_, name) == taken_.end() && !code_.target().has("reserve-" + name)) return name;
  }
  return {};
}

Assembly::Register Assembly::take(Kind kind) {
  ensure(hasFree(kind), "a tile needs more registers than there are");
  return {taken_.emplace_back(findFree(kind))};
}

Assembly::Register Assembly::temporary(Kind kind) {
  Register taken = take(kind);
  clobbers_ += fmt::format("~{{{}}},", taken);
  return taken;
}

Assembly::Register Assembly::result(ValType type, Kind kind) {
  resultTypes_.push_back(type);
  return {resultNames_.emplace_back(take(kind).name)};
}

Assembly::Register Assembly::holding(Val x, Kind kind) {
  Register taken = result(x.type, kind);
  inputConstraints_ += fmt::format("{{{}}},", taken);
  inputs_.push_back(x);
  return taken;
}

std::vector<Assembly::Register> Assembly::holdingAll(std::span<const Val> values, Kind kind) {
  std::vector<Register> names;
  for (const Val x : values) names.push_back(holding(x, kind));
  return names;
}

Assembly::Register Assembly::reading(Val x, Kind kind) {
  Register taken = take(kind);
  inputConstraints_ += fmt::format("{{{}}},", taken);
  inputs_.push_back(x);
  return taken;
}

void Assembly::restored(const Register& name) {
  const auto position = std::ranges::find(resultNames_, name.name) - resultNames_.begin();
  resultNames_.erase(resultNames_.begin() + position);
  resultTypes_.erase(resultTypes_.begin() + position);
}

void Assembly::loadWords(std::span<const Load> loads) {
  const auto isShort = [](const Load& x) {
    return x.to.isLow() && x.pointer.isLow() && x.offset % 4 == 0 && x.offset < 128;
  };
  auto shortOnes = std::ranges::count_if(loads, isShort) / 2 * 2;
  for (const Load& x : loads) {
    (*this)("ldr{} {}, [{}, #{}]", isShort(x) && shortOnes-- > 0 ? "" : ".w", x.to, x.pointer, x.offset);
  }
}

void Assembly::add(const Register& to, const Register& from, int64_t amount, const Register& spare) {
  if (std::abs(amount) < 4096)
    return (*this)("{} {}, {}, #{}", amount < 0 ? "subw" : "addw", to, from, std::abs(amount));
  (*this)("movw {0}, #{1}\nmovt {0}, #{2}\nadd.w {3}, {4}, {0}", spare, amount & 0xffff, amount >> 16 & 0xffff, to,
          from);
}

void Assembly::repeat(const Unrolling& plan, const std::function<void()>& writeStep) {
  for (int64_t step = 0; step < plan.head; ++step) writeStep();
  if (plan.trips == 0) return;
  const Register counter = temporary();
  (*this)("movw {}, #{}", counter, plan.trips & 0xffff);
  if (plan.trips > 0xffff) (*this)("movt {}, #{}", counter, plan.trips >> 16);
  (*this)("1:");
  for (int64_t step = 0; step < plan.body; ++step) writeStep();
  (*this)("subs {}, #1\nbne 1b", counter);
}

void Assembly::emit(int stackBytes) {
  std::string constraints;
  for (const std::string& name : resultNames_) constraints += fmt::format("={{{}}},", name);
  constraints += inputConstraints_ + clobbers_ + "~{cc}";
  results_ = MachineBuilder::of(code_).assembly(text_, constraints, resultTypes_, inputs_, stackBytes);
}

Val Assembly::operator[](const Register& name) const {
  return results_.at(std::ranges::find(resultNames_, name.name) - resultNames_.begin());
}

Vals Assembly::operator[](std::span<const Register> names) const {
  Vals values;
  for (const Register& name : names) values.push_back((*this)[name]);
  return values;
}

}  // namespace ingot
