#include "kernels/fourier/sequence.h"

#include <algorithm>

#include "kernels/lanes.h"

namespace ingot {
namespace {

/// Halving the parts makes each step a zip of two registers, which every processor has.
Val wovenLanes(const Vals& parts, int chunk) {
  const auto count = static_cast<int>(parts.size());
  if (count == 1) return parts[0];
  if (count > 2 && count % 2 == 0) {
    Vals halves[2];
    for (int i = 0; i < count; ++i) halves[i % 2].push_back(parts[i]);
    return wovenLanes({wovenLanes(halves[0], chunk), wovenLanes(halves[1], chunk)}, chunk);
  }
  const int lanes = parts[0].lanes();
  const auto pick = [&](int lane) {
    return lane / chunk % count * lanes + lane / chunk / count * chunk + lane % chunk;
  };
  if (count > 2) return pickLanes(joinLanes(parts), count * lanes, pick);
  std::vector<int> picks(2 * lanes);
  for (int lane = 0; lane < 2 * lanes; ++lane) picks[lane] = pick(lane);
  return parts[0].builder->shuffle(parts[0], parts[1], picks);
}

}  // namespace

ComplexSequence ComplexSequence::operator+(ValOrNumber index) const {
  return {first_ + index.beside(first_) * (plane_ > 0 ? 1 : 2), plane_};
}

std::vector<ComplexSequence> ComplexSequence::every(int64_t distance, int64_t count) const {
  // Arm's float loads and stores reach 1020 bytes either way. Beyond that, LLVM would compute each address anew.
  constexpr int64_t reach = 1020;
  CodeBuilder& code = *first_.builder;
  const int64_t size = sizeOf(first_.dtype());
  const bool isShortOfReach = code.target().architecture == Architecture::Arm && plane_ == 0 &&
                              isFloat(first_.dtype()) && code.target().lanes(first_.dtype()) == 1;
  const int64_t eitherWay = isShortOfReach ? (reach - size) / (2 * size * distance) : count;
  std::vector<ComplexSequence> sequences;
  for (int64_t first = 0; first < count; first += 2 * eitherWay + 1) {
    const int64_t end = std::min(first + 2 * eitherWay + 1, count);
    const int64_t middle = std::max(first, end - 1 - eitherWay);
    ComplexSequence anchor = *this + middle * distance;
    if (isShortOfReach) anchor.first_ = code.opaque(anchor.first_);
    for (int64_t i = first; i < end; ++i) sequences.push_back(anchor + (i - middle) * distance);
  }
  return sequences;
}

ComplexVal ComplexSequence::load(int lanes) const {
  const auto widened = [](Val x) { return isFloat(x.dtype()) ? x : convert(x, DType::I32); };
  if (plane_ > 0 || lanes == 1) {
    return {widened(ingot::load(first_, lanes)), widened(ingot::load(first_ + std::max<int64_t>(plane_, 1), lanes))};
  }
  const Val pairs = widened(ingot::load(first_, 2 * lanes));
  return {takeLanes(pairs, 0, lanes, 2), takeLanes(pairs, 1, lanes, 2)};
}

void ComplexSequence::store(const ComplexVal& z) const {
  if (plane_ == 0 && z.re.lanes() > 1)
    return ingot::store(first_, convert(wovenLanes({z.re, z.im}, 1), first_.dtype()));
  ingot::store(first_, convert(z.re, first_.dtype()));
  ingot::store(first_ + std::max<int64_t>(plane_, 1), convert(z.im, first_.dtype()));
}

ComplexReader readerOf(const ComplexSequence& sequence) {
  return [=](Val first, int64_t distance, int64_t count, int lanes) {
    ComplexVals points;
    for (const ComplexSequence& place : (sequence + first).every(distance, count)) points.push_back(place.load(lanes));
    return points;
  };
}

ComplexVal reversed(const ComplexVal& z) {
  const int lanes = z.re.lanes();
  if (lanes == 1) return z;
  return {takeLanes(z.re, lanes - 1, lanes, -1), takeLanes(z.im, lanes - 1, lanes, -1)};
}

ComplexVal woven(std::span<const ComplexVal> parts, int chunk) {
  Vals re;
  Vals im;
  for (const ComplexVal& part : parts) {
    re.push_back(part.re);
    im.push_back(part.im);
  }
  return {wovenLanes(re, chunk), wovenLanes(im, chunk)};
}

}  // namespace ingot
