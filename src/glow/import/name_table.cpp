#include "glow/import/name_table.h"

#include <fmt/core.h>

#include "glow/import/spooky_hash.h"
#include "support/identifier.h"

namespace ingot::glow {
namespace {

constexpr size_t longestName = 500;

std::string shortened(const std::string& name) {
  if (name.size() <= longestName) return name;
  const std::string ending = fmt::format("_trunc_{}", spookyHash(name));
  return name.substr(0, longestName - ending.size()) + ending;
}

std::string withoutNumber(const std::string& name) {
  const size_t mark = name.rfind("__");
  const bool isNumbered = mark != std::string::npos && name.find_first_not_of("0123456789", mark + 2) == name.npos;
  return isNumbered ? name.substr(0, mark) : name;
}

}  // namespace

std::string NameTable::take(std::string_view name) {
  std::string legal = shortened(legalIdentifier(name));
  if (taken_.insert(legal).second) return legal;
  const std::string prefix = operators_.contains(legal) ? legal : withoutNumber(legal);
  for (int& number = lastNumbers_[prefix];;) {
    std::string numbered = fmt::format("{}__{}", prefix, ++number);
    if (taken_.insert(numbered).second) return numbered;
  }
}

void NameTable::addOperator(std::string_view name, int nodes) {
  operators_.emplace(name);
  for (int i = 0; i < nodes; ++i) take(name);
}

void NameTable::addSoftmaxHelpers() {
  for (const char* name : {"selected", "reshapeInput", "reshapeOutput"}) take(name);
}

void NameTable::nameOutputs(std::vector<Port>& outputs) {
  std::unordered_map<std::string, std::string> newNames;
  for (Port& output : outputs) {
    const std::string own = output.name;
    output.name = newNames[own] = take(own);
    take(own + "_save");
  }
  for (Port& output : outputs) {
    for (VaryingAxis& axis : output.varying) axis.length = newNames.at(axis.length);
  }
}

}  // namespace ingot::glow
