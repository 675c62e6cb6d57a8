#include "schedule/constant_index.h"

#include <string_view>

namespace ingot {

int ConstantIndex::findOrAdd(const Tensor& contents, int number) {
  return numbers_.try_emplace(contents, number).first->second;
}

size_t ConstantIndex::Hash::operator()(const Tensor& contents) const {
  return std::hash<std::string_view>()(contents.data().text());
}

/// Byte order is changed by element, so equal bytes are not enough.
bool ConstantIndex::Equal::operator()(const Tensor& a, const Tensor& b) const {
  return sizeOf(a.dtype()) == sizeOf(b.dtype()) && a.seal() == b.seal() && a.data().text() == b.data().text();
}

}  // namespace ingot
