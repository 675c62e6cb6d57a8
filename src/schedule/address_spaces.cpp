#include "schedule/address_spaces.h"

namespace ingot {
namespace {

int64_t bytesOfSpaces(const Regions& regions, bool constant) {
  int64_t bytes = 0;
  for (const AddressSpace& space : regions.spaces) bytes += space.isConstant() == constant ? space.bytes : 0;
  return bytes;
}

}  // namespace

std::vector<AddressSpace> defaultAddressSpaces() {
  using Keeps = AddressSpace::Keeps;
  return {{Region::Constants, Keeps::Constants, "constants", "constantWeight", "CONSTANT_MEM_SIZE"},
          {Region::Mutable, Keeps::Values, "mutable", "mutableWeight", "MUTABLE_MEM_SIZE"},
          {Region::Activations, Keeps::Nothing, "activations", "activations", "ACTIVATIONS_MEM_SIZE"}};
}

int64_t Regions::flash() const { return bytesOfSpaces(*this, /*constant=*/true); }
int64_t Regions::ram() const { return bytesOfSpaces(*this, /*constant=*/false); }

Signature signatureOf(const Regions& regions, bool isParallel) {
  Signature signature;
  for (const AddressSpace& space : regions.spaces) {
    const char* type = space.isConstant() ? "const uint8_t *" : "uint8_t *";
    signature.push_back({Parameter::Kind::Region, space.parameter, type + space.parameter});
  }
  if (!isParallel) return signature;
  signature.push_back({Parameter::Kind::ParallelFor, "parallel_for",
                       "void (*parallel_for)(void *pool, void (*task)(void *context, int index), void *context, "
                       "int count)"});
  signature.push_back({Parameter::Kind::Pool, "pool", "void *pool"});
  return signature;
}

}  // namespace ingot
