#include "glow/import/spooky_hash.h"

#include <array>
#include <bit>

#include "support/error.h"

namespace ingot::glow {
namespace {

constexpr size_t lanes = 12;
constexpr size_t blockBytes = 8 * lanes;

using Lanes = std::array<uint64_t, lanes>;

/// Little endian, and filled up with zeros.
Lanes blockOf(std::string_view bytes) {
  Lanes block{};
  for (size_t i = 0; i < bytes.size(); ++i) block[i / 8] |= uint64_t{static_cast<uint8_t>(bytes[i])} << (i % 8 * 8);
  return block;
}

void absorb(Lanes& state, const Lanes& block) {
  constexpr std::array<int, lanes> rotations = {11, 32, 43, 31, 17, 28, 39, 57, 55, 54, 22, 46};
  for (size_t i = 0; i < lanes; ++i) {
    const auto lane = [&](size_t ahead) -> uint64_t& { return state[(i + ahead) % lanes]; };
    lane(0) += block[i];
    lane(2) ^= lane(10);
    lane(11) ^= lane(0);
    lane(0) = std::rotl(lane(0), rotations[i]);
    lane(11) += lane(1);
  }
}

void stir(Lanes& state) {
  constexpr std::array<int, lanes> rotations = {44, 15, 34, 21, 38, 33, 10, 13, 38, 53, 42, 54};
  for (size_t i = 0; i < lanes; ++i) {
    const auto lane = [&](size_t ahead) -> uint64_t& { return state[(i + ahead) % lanes]; };
    lane(11) += lane(1);
    lane(2) ^= lane(11);
    lane(1) = std::rotl(lane(1), rotations[i]);
  }
}

}  // namespace

uint64_t spookyHash(std::string_view text) {
  ensure(text.size() >= 2 * blockBytes, "the text is too short for this hash");
  Lanes state{};
  for (size_t i = 2; i < lanes; i += 3) state[i] = 0xDEADBEEFDEADBEEF;
  for (; text.size() >= blockBytes; text.remove_prefix(blockBytes)) absorb(state, blockOf(text.substr(0, blockBytes)));

  Lanes last = blockOf(text);
  last.back() |= uint64_t{text.size()} << 56;
  for (size_t i = 0; i < lanes; ++i) state[i] += last[i];
  for (int round = 0; round < 3; ++round) stir(state);
  return state[0];
}

}  // namespace ingot::glow
