#include "schedule/address_spaces.h"

#include <algorithm>

#include "support/identifier.h"

namespace ingot {

std::vector<AddressSpace> defaultAddressSpaces() {
  using Keeps = AddressSpace::Keeps;
  return {{Region::Constants, Keeps::Constants, "constants", "constantWeight", "CONSTANT_MEM_SIZE"},
          {Region::Mutable, Keeps::Values, "mutable", "mutableWeight", "MUTABLE_MEM_SIZE"},
          {Region::Activations, Keeps::Nothing, "activations", "activations", "ACTIVATIONS_MEM_SIZE"}};
}

AddressSpace bankSpace(Region region, const std::string& name, int64_t capacity) {
  return {region, AddressSpace::Keeps::Nothing, name, name + "Bank", upperCase(name) + "_BANK_SIZE", 0, capacity};
}

AddressSpace portSpace(Region region, AddressSpace::Keeps direction, const std::string& parameter,
                       const TensorType& type) {
  return {region, direction, parameter, parameter, "", type.bytes(), std::nullopt, type.dtype};
}

std::vector<AddressSpace> Regions::shared() const {
  return {spaces.begin(), std::ranges::find_if(spaces, &AddressSpace::isPort)};
}

int64_t Regions::bytesKeeping(AddressSpace::Keeps keeps) const {
  int64_t bytes = 0;
  for (const AddressSpace& space : spaces) bytes += space.keeps == keeps ? space.bytes : 0;
  return bytes;
}

int64_t Regions::flash() const { return bytesKeeping(AddressSpace::Keeps::Constants); }

int64_t Regions::ram() const {
  return bytesKeeping(AddressSpace::Keeps::Values) + bytesKeeping(AddressSpace::Keeps::Nothing);
}

Signature signatureOf(const std::vector<AddressSpace>& spaces, bool isParallel) {
  Signature signature;
  for (const AddressSpace& space : spaces) {
    const std::string qualifier = space.isConstant() || space.keeps == AddressSpace::Keeps::Input ? "const " : "";
    signature.push_back(
        {Parameter::Kind::Region, space.parameter, qualifier + cTypeOf(space.element) + " *" + space.parameter});
  }
  if (!isParallel) return signature;
  signature.push_back({Parameter::Kind::ParallelFor, "parallel_for",
                       "void (*parallel_for)(void *pool, void (*task)(void *context, int index), void *context, "
                       "int count)"});
  signature.push_back({Parameter::Kind::Pool, "pool", "void *pool"});
  return signature;
}

}  // namespace ingot
