#include "bundle/wrapper_regions.h"

#include "bundle/names.h"

namespace ingot {

WrappedRegion wrappedRegionOf(const Bundle& bundle, const AddressSpace& space) {
  const bool holdsTensors = space.keeps == AddressSpace::Keeps::Values;
  const std::string stem = bundle.name + (space.isBank() ? "_" + space.name + "_bank" : "");
  const std::string variable = space.isBank() ? stem : stem + "_" + (holdsTensors ? "memory" : space.name);
  return {space, variable, holdsTensors ? stem + "_layout" : "",
          macroPrefix(bundle.name) + upperCase(space.name) + "_ATTRIBUTE"};
}

std::vector<WrappedRegion> wrappedRegionsOf(const Bundle& bundle) {
  std::vector<WrappedRegion> wrapped;
  for (const AddressSpace& space : bundle.regions().spaces) {
    if (space.isRam()) wrapped.push_back(wrappedRegionOf(bundle, space));
  }
  return wrapped;
}

}  // namespace ingot
