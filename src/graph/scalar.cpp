#include "graph/scalar.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/core.h>

namespace ingot {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double realOfHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
  return bits & 0x8000 ? -magnitude : magnitude;
}

uint64_t halfOfReal(double value) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520) return sign | 0x7c00;
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The leading 1 of a normal number, and a carry from rounding, both add to the exponent field.
  const auto significand = static_cast<uint64_t>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | ((static_cast<uint64_t>(exponent + 14) << 10) + significand);
}

int unusedBits(DType dtype) { return 64 - 8 * sizeOf(dtype); }

template <typename Integer>
Scalar floatOfInteger(DType dtype, Integer value) {
  // Going through double would round twice.
  return Scalar::ofReal(dtype, dtype == DType::F32 ? static_cast<float>(value) : static_cast<double>(value));
}

Scalar integerOfReal(DType dtype, double value) {
  if (std::isnan(value)) return Scalar::ofBits(dtype, 0);
  if (value <= Scalar::lowest(dtype).real()) return Scalar::lowest(dtype);
  if (value >= Scalar::highest(dtype).real()) return Scalar::highest(dtype);
  return Scalar::ofBits(dtype,
                        value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value));
}

template <typename Word>
uint64_t loadWord(const std::byte* from) {
  Word word;
  std::memcpy(&word, from, sizeof word);
  return word;
}

template <typename Word>
void storeWord(std::byte* to, uint64_t bits) {
  const auto word = static_cast<Word>(bits);
  std::memcpy(to, &word, sizeof word);
}

}  // namespace

Scalar Scalar::ofInteger(DType dtype, int64_t value) {
  if (isFloat(dtype)) return floatOfInteger(dtype, value);
  return dtype == DType::Bool ? Scalar(dtype, value != 0) : ofBits(dtype, static_cast<uint64_t>(value));
}

Scalar Scalar::ofReal(DType dtype, double value) {
  switch (dtype) {
    case DType::Bool: return {dtype, value != 0};
    case DType::F16: return {dtype, halfOfReal(value)};
    case DType::F32: return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
    case DType::F64: return {dtype, std::bit_cast<uint64_t>(value)};
    default: return integerOfReal(dtype, value);
  }
}

Scalar Scalar::ofBits(DType dtype, uint64_t bits) {
  bits &= ~uint64_t{0} >> unusedBits(dtype);
  return {dtype, dtype == DType::Bool ? bits != 0 : bits};
}

Scalar Scalar::lowest(DType dtype) {
  if (isFloat(dtype)) return ofReal(dtype, -infinity);
  return ofBits(dtype, isSignedInteger(dtype) ? uint64_t{1} << (63 - unusedBits(dtype)) : 0);
}

Scalar Scalar::highest(DType dtype) {
  return isFloat(dtype) ? ofReal(dtype, infinity) : ofBits(dtype, ~lowest(dtype).bits());
}

Scalar Scalar::load(DType dtype, const std::byte* from) {
  switch (sizeOf(dtype)) {
    case 1: return ofBits(dtype, loadWord<uint8_t>(from));
    case 2: return {dtype, loadWord<uint16_t>(from)};
    case 4: return {dtype, loadWord<uint32_t>(from)};
    default: return {dtype, loadWord<uint64_t>(from)};
  }
}

void Scalar::store(std::byte* to) const {
  switch (sizeOf(dtype_)) {
    case 1: return storeWord<uint8_t>(to, bits_);
    case 2: return storeWord<uint16_t>(to, bits_);
    case 4: return storeWord<uint32_t>(to, bits_);
    default: return storeWord<uint64_t>(to, bits_);
  }
}

int64_t Scalar::integer() const {
  if (isFloat(dtype_)) return to(DType::I64).integer();
  const int shift = isSignedInteger(dtype_) ? unusedBits(dtype_) : 0;
  return static_cast<int64_t>(bits_ << shift) >> shift;
}

double Scalar::real() const {
  switch (dtype_) {
    case DType::F16: return realOfHalf(bits_);
    case DType::F32: return std::bit_cast<float>(static_cast<uint32_t>(bits_));
    case DType::F64: return std::bit_cast<double>(bits_);
    case DType::U64: return static_cast<double>(bits_);
    default: return static_cast<double>(integer());
  }
}

Scalar Scalar::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (isFloat(dtype_)) return ofReal(dtype, real());
  if (dtype_ == DType::U64 && isFloat(dtype)) return floatOfInteger(dtype, bits_);
  return ofInteger(dtype, integer());
}

std::string toString(Scalar value) {
  const DType dtype = value.dtype();
  if (dtype == DType::Bool) return value.bits() ? "true" : "false";
  if (isUnsignedInteger(dtype)) return std::to_string(value.bits());
  if (isSignedInteger(dtype)) return std::to_string(value.integer());
  if (std::isnan(value.real())) return "nan";
  for (int digits = 1; digits < 17; ++digits) {
    const std::string text = fmt::format("{:.{}g}", value.real(), digits);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (Scalar::ofReal(dtype, rounded) == value) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", value.real());
}

}  // namespace ingot
