// The variables in which the wrapper keeps a bundle's RAM.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "bundle/bundle.h"

namespace ingot {

/// A region in RAM, as the wrapper defines it. One that holds tensors is a union of them.
struct WrappedRegion {
  AddressSpace space;
  std::string variable;
  std::string unionType;  ///< Empty for a plain array.
  std::string attribute;

  std::string address() const { return unionType.empty() ? variable : variable + ".bytes"; }
};

WrappedRegion wrappedRegionOf(const Bundle& bundle, const AddressSpace& space);
std::vector<WrappedRegion> wrappedRegionsOf(const Bundle& bundle);

/// C has no empty array.
inline int64_t arraySize(int64_t count) { return std::max<int64_t>(count, 1); }

}  // namespace ingot
