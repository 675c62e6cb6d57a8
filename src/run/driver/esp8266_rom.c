/* The routines that an ESP8266 has in its ROM. Its compiler's library leaves them out, and QEMU has no ROM. */
#include <stddef.h>
#include <stdint.h>

#ifdef __xtensa__
void* memcpy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((volatile char*)to)[i] = ((const char*)from)[i];
  return to;
}
#endif

uint64_t __umulsidi3(uint32_t a, uint32_t b) {
  const uint64_t middle = (uint64_t)((a & 0xffff) * (b >> 16)) + (a >> 16) * (b & 0xffff);
  return ((uint64_t)((a >> 16) * (b >> 16)) << 32) + (middle << 16) + (a & 0xffff) * (b & 0xffff);
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
  const uint32_t upper = (uint32_t)(a >> 32) * (uint32_t)b + (uint32_t)a * (uint32_t)(b >> 32);
  return __umulsidi3(a, b) + ((uint64_t)upper << 32);
}

uint64_t __udivdi3(uint64_t a, uint64_t b) {
  uint64_t quotient = 0;
  for (int bit = __builtin_clzll(b | 1) - __builtin_clzll(a | 1); bit >= 0; --bit) {
    quotient = 2 * quotient + (a >= b << bit);
    if (quotient & 1) a -= b << bit;
  }
  return quotient;
}

static uint64_t magnitude(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }
static int64_t withSign(int negative, uint64_t x) { return (int64_t)(negative ? 0 - x : x); }

uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - __udivdi3(a, b) * b; }
int64_t __divdi3(int64_t a, int64_t b) { return withSign((a ^ b) < 0, __udivdi3(magnitude(a), magnitude(b))); }
uint32_t __udivsi3(uint32_t a, uint32_t b) { return __udivdi3(a, b); }
uint32_t __umodsi3(uint32_t a, uint32_t b) { return __umoddi3(a, b); }
int32_t __divsi3(int32_t a, int32_t b) { return __divdi3(a, b); }

/* It is digits * 2^exponent, where the highest digit is bit 62, and the lowest stands for all that were lost. */
typedef struct {
  uint64_t digits;
  int exponent, negative, isNan;
} Real;

/* Exponents beyond half of this mean infinity, and those of zero are as far below. */
enum { Infinite = 1 << 20, Single = 23, Double = 52 };

static uint64_t shiftedDown(uint64_t x, int bits) { return bits > 63 ? x != 0 : x >> bits | (x >> bits << bits != x); }

static Real real(uint64_t digits, int exponent, int negative, int isNan) {
  if (digits == 0) return (Real){0, -Infinite, negative, isNan};
  const int up = __builtin_clzll(digits) - 1;
  return (Real){up < 0 ? shiftedDown(digits, 1) : digits << up, exponent - up, negative, isNan};
}

static int isInfinite(Real x) { return x.exponent > Infinite / 2; }
static int biasOf(int fraction) { return fraction == Single ? 127 : 1023; }
static int signBitOf(int fraction) { return fraction == Single ? 31 : 63; }

static Real unpack(uint64_t bits, int fraction) {
  const int bias = biasOf(fraction), field = (bits >> fraction) & (2 * bias + 1),
            negative = bits >> signBitOf(fraction);
  const uint64_t one = (uint64_t)1 << fraction, digits = bits & (one - 1);
  if (field > 2 * bias) return real(one, Infinite, negative, digits != 0);
  return real(field ? one + digits : digits, (field ? field : 1) - bias - fraction, negative, 0);
}

static uint64_t pack(Real x, int fraction) {
  const int bias = biasOf(fraction), field = x.exponent + 62 + bias;
  const uint64_t sign = (uint64_t)x.negative << signBitOf(fraction);
  if (x.isNan || field > 2 * bias) return sign | (uint64_t)(4 * bias + 2 + x.isNan) << (fraction - 1);
  const uint64_t quarters = shiftedDown(x.digits, 60 - fraction + (field < 1 ? 1 - field : 0));
  return sign + ((uint64_t)(field < 1 ? 0 : field - 1) << fraction) + ((quarters + 1 + (quarters >> 2 & 1)) >> 2);
}

static Real negated(Real x) { return real(x.digits, x.exponent, !x.negative, x.isNan); }

static Real sum(Real a, Real b) {
  if (b.exponent > a.exponent || (b.exponent == a.exponent && b.digits > a.digits)) return sum(b, a);
  const int opposed = a.negative != b.negative;
  const uint64_t digits = a.digits + withSign(opposed, shiftedDown(b.digits, a.exponent - b.exponent));
  return real(digits, a.exponent, a.negative && (digits || !opposed), a.isNan || b.isNan || (opposed && isInfinite(b)));
}

static Real product(Real a, Real b) {
  const uint64_t lower = __umulsidi3(a.digits, b.digits);
  const uint64_t middle = __umulsidi3(a.digits >> 32, b.digits) + __umulsidi3(a.digits, b.digits >> 32) + (lower >> 32);
  const uint64_t upper = __umulsidi3(a.digits >> 32, b.digits >> 32) + (middle >> 32);
  return real(upper | ((uint32_t)(middle | lower) != 0), a.exponent + b.exponent + 64, a.negative != b.negative,
              a.isNan || b.isNan || (upper == 0 && (isInfinite(a) || isInfinite(b))));
}

static Real quotient(Real a, Real b) {
  uint64_t digits = 0, rest = a.digits;
  for (int bit = 0; bit < 62; ++bit, rest *= 2) {
    digits = 2 * digits + (rest >= b.digits);
    if (digits & 1) rest -= b.digits;
  }
  return real(digits | (rest != 0), a.exponent - b.exponent - 61, a.negative != b.negative,
              a.isNan || b.isNan || (a.digits | b.digits) == 0 || (isInfinite(a) && isInfinite(b)));
}

static Real ofInteger(int64_t x) { return real(magnitude(x), 0, x < 0, 0); }
static int64_t truncated(Real x) { return x.exponent > -64 ? withSign(x.negative, x.digits >> (-x.exponent & 63)) : 0; }

/* Floats are passed as their bits are. */
uint32_t __addsf3(uint32_t a, uint32_t b) { return pack(sum(unpack(a, Single), unpack(b, Single)), Single); }
uint32_t __subsf3(uint32_t a, uint32_t b) { return pack(sum(unpack(a, Single), negated(unpack(b, Single))), Single); }
uint32_t __mulsf3(uint32_t a, uint32_t b) { return pack(product(unpack(a, Single), unpack(b, Single)), Single); }
uint64_t __adddf3(uint64_t a, uint64_t b) { return pack(sum(unpack(a, Double), unpack(b, Double)), Double); }
uint64_t __subdf3(uint64_t a, uint64_t b) { return pack(sum(unpack(a, Double), negated(unpack(b, Double))), Double); }
uint64_t __muldf3(uint64_t a, uint64_t b) { return pack(product(unpack(a, Double), unpack(b, Double)), Double); }
uint64_t __divdf3(uint64_t a, uint64_t b) { return pack(quotient(unpack(a, Double), unpack(b, Double)), Double); }
uint64_t __extendsfdf2(uint32_t x) { return pack(unpack(x, Single), Double); }
uint32_t __truncdfsf2(uint64_t x) { return pack(unpack(x, Double), Single); }
uint32_t __floatsisf(int32_t x) { return pack(ofInteger(x), Single); }
uint32_t __floatunsisf(uint32_t x) { return pack(ofInteger(x), Single); }
uint64_t __floatsidf(int32_t x) { return pack(ofInteger(x), Double); }
uint64_t __floatunsidf(uint32_t x) { return pack(ofInteger(x), Double); }
int32_t __fixdfsi(uint64_t x) { return truncated(unpack(x, Double)); }
uint32_t __fixunsdfsi(uint64_t x) { return truncated(unpack(x, Double)); }
uint32_t __fixunssfsi(uint32_t x) { return truncated(unpack(x, Single)); }
