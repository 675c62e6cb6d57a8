#include "lower/weights_hash.h"

#include "kernels/val.h"
#include "support/bytes.h"

namespace ingot {

void WeightsHash::add(std::span<const std::byte> bytes) {
  uint32_t hash = value_;
  for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<uint32_t>(byte)) * prime;
  value_ = hash;
}

uint32_t WeightsHash::of(std::string_view bytes) {
  WeightsHash hash;
  hash.add(asBytes(bytes));
  return hash.value();
}

Val WeightsHash::generate(Val bytes, int64_t count) {
  CodeBuilder& code = *bytes.builder;
  const auto addByte = [&](Val i, const Vals& hash) {
    return Vals{(hash[0] ^ convert(load(bytes + i), DType::U32)) * prime};
  };
  const Val first = constant(code, Scalar::ofInteger(DType::U32, start));
  return code.loop(indexConstant(code, 0), indexConstant(code, count), 1, {first}, addByte)[0];
}

}  // namespace ingot
