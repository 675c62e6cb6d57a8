#include "kernels/conv/compressed_weights.h"

#include <algorithm>

#include "kernels/loops/copy.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Below this, the code that expands weights would take what they save.
constexpr int64_t fewestWeights = 512;
constexpr int64_t slabBytes = 2 << 10;
constexpr int maskBits = 32;
constexpr int wordBytes = 4;

bool fitNibbles(const ProductProblem& problem) {
  return problem.filter == DType::I8 && problem.filterZero == 0 && boundsOf(*problem.weights)->within({-8, 7});
}

Tensor packBlocks(const Tile& tile, const Tensor& weights, Range channels, const Target& target) {
  StreamWriter stream(target);
  for (int64_t first = channels.begin; first < channels.end; first += tile.shape().channels) {
    tile.pack(stream, weights, first, static_cast<int>(std::min<int64_t>(tile.shape().channels, channels.end - first)));
    stream.endSection();
  }
  return std::move(stream).finish();
}

}  // namespace

bool CompressedWeights::suit(const ProductProblem& problem, const Target& target) {
  return target.core().runsFromFlash && problem.weights && !problem.packsFilter && problem.groups == 1 &&
         problem.weights->elements() >= fewestWeights && (problem.sparseFilter || fitNibbles(problem));
}

CompressedWeights::CompressedWeights(const ProductProblem& problem, const Tile& tile, Kernel& kernel,
                                     const KernelOptions& options)
    : channels_(problem.outputChannels),
      blockChannels_(tile.shape().channels),
      usesNibbles_(!problem.sparseFilter),
      goal_(options.goal) {
  const Tensor weights = tile.storedWeights();
  const bool isRaised = problem.filter == DType::I8 && weights.dtype() == DType::U8;
  zero_ = Scalar::ofInteger(unsignedIntegerOfSize(sizeOf(weights.dtype())), isRaised ? 128 : 0);

  const int64_t wholeBlocks = channels_ / blockChannels_;
  const auto pack = [&](Range channels) { return packBlocks(tile, weights, channels, options.target); };
  blockBytes_ = wholeBlocks > 0 ? pack({0, blockChannels_}).elements() : 0;
  // Larger slabs only save preparing the input again.
  const bool rereadsCheaply = problem.pixels() == 1 && tile.scratchBytes() == 0;
  if (goal_ != Goal::Ram && !rereadsCheaply && wholeBlocks > 0) {
    blocksPerSlab_ = std::clamp<int64_t>(slabBytes / blockBytes_, 1, wholeBlocks);
    while (wholeBlocks % blocksPerSlab_ != 0) --blocksPerSlab_;
  }

  std::vector<std::byte> slabs;
  for (int64_t first = 0; first < channels_; first += blocksPerSlab_ * blockChannels_) {
    const Tensor slab = pack({first, std::min(first + blocksPerSlab_ * blockChannels_, channels_)});
    lastSlabBytes_ = slab.elements();
    slabs.insert(slabs.end(), slab.data().span().begin(), slab.data().span().end());
    slabs.resize(padded(std::ssize(slabs)), static_cast<std::byte>(zero_.bits()));
  }
  usesNibbles_ ? addNibbles(slabs, kernel) : addNonZeros(slabs, kernel);
}

int64_t CompressedWeights::padded(int64_t bytes) const {
  return roundUp(bytes, usesNibbles_ ? 2 * wordBytes : maskBits * sizeOf(zero_.dtype()));
}

int64_t CompressedWeights::scratchBytes() const {
  return roundUp(padded(std::max(blocksPerSlab_ * blockBytes_, lastSlabBytes_)), 16);
}

/// A word holds the next four weights, plus 8, in its low nibbles, and the four after those in its high ones.
void CompressedWeights::addNibbles(std::span<const std::byte> slabs, Kernel& kernel) {
  const auto nibble = [&](size_t position) { return (slabs[position] ^ std::byte{8}) & std::byte{15}; };
  std::vector<std::byte> nibbles;
  for (size_t first = 0; first < slabs.size(); first += 2 * wordBytes) {
    for (size_t i = first; i < first + wordBytes; ++i) nibbles.push_back(nibble(i) | nibble(i + wordBytes) << 4);
  }
  inputs_ = {kernel.addInput(tensorOfBytes(std::move(nibbles)))};
}

void CompressedWeights::addNonZeros(std::span<const std::byte> slabs, Kernel& kernel) {
  const int size = sizeOf(zero_.dtype());
  const auto zero = static_cast<std::byte>(zero_.bits());
  std::vector<int64_t> masks(slabs.size() / size / maskBits);
  std::vector<std::byte> values;
  for (size_t i = 0; i < slabs.size() / size; ++i) {
    const std::span<const std::byte> weight = slabs.subspan(i * size, size);
    if (std::ranges::count(weight, zero) == size) continue;
    masks[i / maskBits] |= int64_t{1} << i % maskBits;
    values.insert(values.end(), weight.begin(), weight.end());
  }
  inputs_ = {kernel.addInput(Tensor::ofIntegers({DType::U32, {std::ssize(masks)}}, masks)),
             kernel.addInput(tensorOfBytes(std::move(values)))};
}

Vals CompressedWeights::expandNibbles(const Vals& cursors, Val to, int64_t bytes) const {
  const Val from = reinterpret(cursors[0], DType::U32);
  const Val words = reinterpret(to, DType::U32);
  // Adding 120 gives each weight plus 128, without a carry between bytes.
  const auto widened = [&](Val word) {
    return ((word & 0x0f0f0f0f) + 0x78787878) ^ (zero_.bits() == 0 ? 0x80808080 : 0);
  };
  forEachBlock(*to.builder, bytes / (2 * wordBytes), goal_ == Goal::Size ? 1 : 4, [&](Val first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const Val word = load(from + (first + i));
      store(words + (first + i) * 2, widened(word));
      store(words + (first + i) * 2 + 1, widened(word >> 4));
    }
  });
  return {cursors[0] + bytes / 2};
}

Vals CompressedWeights::expandNonZeros(const Vals& cursors, Val to, int64_t bytes) const {
  CodeBuilder& code = *to.builder;
  const Val weights = reinterpret(to, zero_.dtype());
  const int64_t count = bytes / sizeOf(zero_.dtype());
  emitFill(weights, constant(code, zero_), {{count, {1}}}, goal_);

  const Vals after =
      repeat(code, count / maskBits, {reinterpret(cursors[1], zero_.dtype())}, [&](Val word, const Vals& values) {
        const auto hasBits = [](const Vals& state) { return notEqual(state[0], 0); };
        const auto placeLowest = [&](const Vals& state) {
          const Val bit = convert(intrinsic(Intrinsic::CountTrailingZeros, {state[0]}), code.target().indexType);
          store(weights + word * maskBits + bit, load(state[1]));
          return Vals{state[0] & (state[0] - 1), state[1] + 1};
        };
        return Vals{code.loopWhile({load(cursors[0] + word), values[0]}, hasBits, placeLowest)[1]};
      });
  return {cursors[0] + count / maskBits, reinterpret(after[0], DType::U8)};
}

void CompressedWeights::forEachSlab(const KernelArguments& arguments, Val scratch,
                                    const std::function<void(Val, int64_t)>& body) const {
  CodeBuilder& code = *scratch.builder;
  const auto emitSlab = [&](const Vals& cursors, Val firstBlock, int64_t channels, int64_t bytes) {
    Vals next =
        usesNibbles_ ? expandNibbles(cursors, scratch, padded(bytes)) : expandNonZeros(cursors, scratch, padded(bytes));
    body(firstBlock, channels);
    return next;
  };
  Vals cursors;
  for (const size_t input : inputs_) cursors.push_back(arguments.inputs[input].base);
  const int64_t wholeBlocks = channels_ / blockChannels_;
  cursors = repeat(code, wholeBlocks / blocksPerSlab_, cursors, [&](Val slab, const Vals& before) {
    return emitSlab(before, slab * blocksPerSlab_, blocksPerSlab_ * blockChannels_, blocksPerSlab_ * blockBytes_);
  });
  if (const int64_t rest = channels_ % blockChannels_)
    emitSlab(cursors, indexConstant(code, wholeBlocks), rest, lastSlabBytes_);
}

}  // namespace ingot
