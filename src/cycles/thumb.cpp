#include "cycles/thumb.h"

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace ingot::cycles {
namespace {

/// An instruction's leading bits, as in the Armv8-M Architecture Reference Manual. A dot is any bit. Letters are
/// fields:
///
///   d, e     a core register that is written     F      the float or vector destination, written
///   n, m, o  one that is read                    R      the same field, read
///   x        one that is both                    G, H   the first and second source
///   a, i     the base and index of an address
///   u        a base that is moved on
struct Encoding {
  std::string_view bits;
  Kind kind;
};

using enum Kind;

// In each table, the first match counts.
constexpr Encoding narrowEncodings[] = {
    {"000110. mmm nnn ddd", Simple},
    {"000..... .. nnn ddd", Simple},
    {"00100 ddd", Simple},
    {"00101 nnn", Simple},
    {"0011. xxx", Simple},
    {"010000 1101 nnn xxx", Multiply},
    {"010000 1000 nnn mmm", Simple},
    {"010000 101. nnn mmm", Simple},
    {"010000 .... nnn xxx", Simple},
    {"010001 11 . nnnn", BranchToRegister},
    {"010001 01 m nnnn mmm", Simple},
    {"010001 .. d nnnn ddd", Simple},
    {"01001 ddd", Load},
    {"0101 011 iii aaa ddd", Load},
    {"0101 0.. iii aaa nnn", SlowStore},
    {"0101 1.. iii aaa ddd", Load},
    {"011.0 ..... aaa nnn", Store},
    {"011.1 ..... aaa ddd", Load},
    {"10000 ..... aaa nnn", Store},
    {"10001 ..... aaa ddd", Load},
    {"10010 nnn", Store},
    {"10011 ddd", Load},
    {"1010. ddd", Simple},
    {"1011 .010 .. nnn ddd", Simple},
    {"1011 .10.", Multiple},
    {"1011 .0.1 ..... nnn", Branch},
    {"1011 1111 .... 0000", Simple},
    {"1011 1111", IfThen},
    {"1100 . uuu", Multiple},
    {"1101", Branch},
    {"1110", Branch},
};

constexpr Encoding wideEncodings[] = {
    {"1110 1000 1101 aaaa .... .... 000. iiii", Load},
    {"1110 100. .1.1 aaaa dddd eeee", Multiple},
    {"1110 100. .... aaaa", Multiple},
    {"1110 101. .... nnnn .... dddd .... mmmm", Simple},
    {"1111 0000 00.. 1111 1100 .... .... ...1", LoopEnd},
    {"1111 0... .... .... 11.1", Call},
    {"1111 0... .... .... 1", Branch},
    {"1111 0.10 .100 .... 0... dddd", Simple},
    {"1111 0... .... nnnn 0... dddd", Simple},
    {"1111 1000 0..0 aaaa nnnn 0000 00.. iiii", SlowStore},
    {"1111 1000 0..0 uuuu nnnn 1..1", Store},
    {"1111 1000 ...0 aaaa nnnn", Store},
    {"1111 100. ...1 1111 dddd", Load},
    {"1111 100. 0..1 aaaa dddd 0000 00.. iiii", Load},
    {"1111 100. 0..1 uuuu dddd 1..1", Load},
    {"1111 100. ...1 aaaa dddd", Load},
    {"1111 1010 .... nnnn .... dddd .... mmmm", Simple},
    {"1111 1011 0... nnnn 1111 dddd .... mmmm", Multiply},
    {"1111 1011 0... nnnn oooo dddd .... mmmm", MultiplyAdd},
    {"1111 1011 10.1 nnnn .... dddd 1111 mmmm", Divide},
    {"1111 1011 1... nnnn eeee dddd .... mmmm", LongMultiply},

    // The float unit.
    {"1110 1100 010. .... .... 101.", MovePair},
    {"1110 1101 ..01 aaaa FFFF 10", Load},
    {"1110 1101 ..00 aaaa RRRR 10", SlowStore},
    {"1110 110. .... aaaa .... 101.", Multiple},
    {"1110 1110 1.00 GGGG FFFF 10.. .0.0 HHHH", FloatDivide},
    {"1110 1110 1.11 0001 FFFF 10.. 11.0 HHHH", FloatDivide},
    {"1110 1110 1.11 1... FFFF 10.. .1.0 HHHH", Float},
    {"1110 1110 1.11 .... FFFF 10.. ...0 HHHH", Simple},
    {"1110 1110 0.1. GGGG FFFF 10.. ...0 HHHH", Float},
    {"1110 1110 .... GGGG FFFF 10.. ...0 HHHH", FloatMultiplyAdd},
    {"1110 1110 1..0 .... nnnn 1011 ...1", VectorInteger},
    {"1110 1110 ...0 .... nnnn 10.. ...1", Simple},
    {"1110 1110 ...1 GGGG dddd 10.. ...1", Simple},

    // Helium.
    {"1110 1100 000. .... .... 1111", VectorInteger},
    {"111. 1100 1.01 aaaa FFF0 111. .... HHH", VectorGather},
    {"111. 1100 1.00 aaaa RRR0 111. .... HHH", VectorGather},
    {"1111 1101 ...1 GGG. FFF1 111.", VectorGather},
    {"1111 1101 ...0 GGG. RRR1 111.", VectorGather},
    {"111. 110. ...1 .... FFF. 111.", VectorMemory},
    {"111. 110. ...0 .... RRR. 111.", VectorMemory},
    {"111. 1110 1... GGG. .... 1110 ...0 HHH", VectorSum},
    {"111. 1110 1111 GGG0 .... 1111 00.0 HHH", VectorSum},
    {"111. 1110 0.11 ...1 FFF1 1110 .110 nnnn", VectorInteger},
    {"111. 1110 0.11 ...1 FFF. 1110 .0.0 HHH1", VectorInteger},
    {"111. 1110 0.11 GGG0 FFF. 1111 .100 nnnn", VectorMultiply},
    {"111. 1110 0... GGG. FFF. 1110 .1.. nnnn", VectorMultiply},
    {"111. 1110 0... GGG. FFF. 1110 .0.. HHH", VectorMultiply},
    {"111. 1110 0... GGG. FFF. 1111 .1.. nnnn", VectorInteger},
    {"111. 1110 .... .... .... 1111 .... HHH", VectorInteger},
    {"111. 1111 0... GGG. FFF. 11.. .... HHH", VectorMultiply},
    {"111. 1111 0... GGG. FFF. 10.1 .... HHH", VectorMultiply},
    {"111. 1111 0... GGG. FFF. .... .... HHH", VectorInteger},
    {"111. 1111 1... .... FFF. .... .... HHH", VectorInteger},
};

/// By letter.
using Fields = std::array<std::optional<uint32_t>, 128>;

/// The instruction's first bit is the top one of `word`.
std::optional<Fields> match(std::string_view bits, uint32_t word) {
  Fields fields;
  for (const char letter : bits) {
    if (letter == ' ') continue;
    const uint32_t bit = word >> 31;
    word <<= 1;
    if (letter == (bit ? '0' : '1')) return std::nullopt;
    fields[letter] = fields[letter].value_or(0) << 1 | bit;
  }
  return fields;
}

void addRegisters(Instruction& instruction, const Fields& fields, uint32_t word) {
  const auto core = [&](std::string_view letters) {
    Registers set = 0;
    // In most fields, the number of the program counter stands for no register.
    for (const char letter : letters) set |= fields[letter] ? 1 << *fields[letter] & 0x7FFF : 0;
    return set;
  };
  const auto floats = [&](char letter, int field, int lowestBit) -> Registers {
    if (!fields[letter]) return 0;
    const uint32_t number = (word >> field & 15) << 1 | (word >> lowestBit & 1);
    return instruction.isVector() ? Registers{15} << (16 + (number & ~3U)) : Registers{1} << (16 + number);
  };
  instruction.pointers = core("aiu");
  instruction.movedPointers = core("u");
  instruction.reads = core("nmoxaiu") | floats('R', 12, 22) | floats('G', 16, 7) | floats('H', 0, 5);
  instruction.writes = core("dex") | floats('F', 12, 22);
}

}  // namespace

Instruction decode(uint32_t address, const uint8_t* code) {
  const auto halfword = [&](int at) { return static_cast<uint32_t>(code[at] | code[at + 1] << 8); };
  const bool isWide = halfword(0) >= 0xE800;
  const uint32_t word = halfword(0) << 16 | (isWide ? halfword(2) : 0);
  Instruction instruction{.address = address, .bytes = isWide ? 4U : 2U};
  using Table = std::span<const Encoding>;
  for (const Encoding& encoding : isWide ? Table(wideEncodings) : Table(narrowEncodings)) {
    const std::optional<Fields> fields = match(encoding.bits, word);
    if (!fields) continue;
    instruction.kind = encoding.kind;
    addRegisters(instruction, *fields, word);
    break;
  }
  return instruction;
}

}  // namespace ingot::cycles
