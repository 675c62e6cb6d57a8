#include "kernels/tiles/tile.h"

#include <algorithm>
#include <typeinfo>

#include "kernels/conv/optimizer_hints.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// Sums `cost` over whole blocks and the shorter one that remains.
double overBlocks(int64_t count, int block, const std::function<double(int)>& cost) {
  const int64_t whole = count / block;
  const int rest = static_cast<int>(count % block);
  return static_cast<double>(whole) * cost(block) + (rest > 0 ? cost(rest) : 0);
}

}  // namespace

bool Tile::packsLike(const Tile& other) const {
  return typeid(*this) == typeid(other) && input_ == other.input_ && shape_.channels == other.shape_.channels;
}

double Tile::cyclesOfPixels(int64_t pixels, const Core& core) const {
  const int64_t channels = problem_.groupOutputChannels();
  double ofConstants = 0;
  if (!core.caches) {
    const int64_t constants = channels * problem_.finishing.constants;
    ofConstants = cyclesOf(Work{.loads = 1} * (static_cast<double>(constants) / shape_.lanes), core);
    const int64_t bytes = problem_.groupWeightBytes() + extraFlashBytes() / problem_.groups + 4 * constants;
    // The cache also holds the code. What it keeps is fetched once, by the first tile.
    const bool isKept = bytes <= core.flashCacheBytes / 4 * 3;
    if (problem_.weights && !problem_.stagesWeights)
      ofConstants += cyclesToFetch(bytes, core) *
                     (isKept ? std::min(shape_.pixels / static_cast<double>(problem_.pixels()), 1.0) : 1);
  }
  return overBlocks(pixels, shape_.pixels, [&](int count) {
    return ofConstants + preparationCycles(count, core) +
           overBlocks(channels, shape_.channels, [&](int block) { return cycles(count, block, core); });
  });
}

double Tile::cyclesOfRows(int64_t rows, const Target& target) const {
  const bool rowsAdjoin = problem_.outputWidth == 1 ||
                          (problem_.window[0].stride == 1 && problem_.window[1].span() == problem_.window[1].stride);
  const int64_t spans = input_.isBanded && !rowsAdjoin ? rows : 1;
  const double ofGroup =
      static_cast<double>(spans) * cyclesOfPixels(rows / spans * problem_.outputWidth, target.core());
  const double ofBand = Band::isNeeded(problem_, input_) ? Band(problem_, input_).cycles(rows, target) : 0;
  return static_cast<double>(problem_.groups) * ofGroup + ofBand;
}

int64_t Tile::codeBudget(int pixels, int channels, bool sharesLoop, const Core& core) const {
  constexpr double bytesPerCycle = 3;
  constexpr int64_t loopBytes = 112;
  constexpr int64_t shorterBlockBytes = 128;
  const bool isShorter = pixels < shape_.pixels || channels < shape_.channels;
  if (isShorter && sharesLoop) return shorterBlockBytes;
  const Finishing& finishing = problem_.finishing;
  const double epilogue = channels * (pixels * finishing.cyclesPerResult + finishing.constants) * bytesPerCycle;
  const auto others = static_cast<int64_t>(sharesLoop ? 1.6 * epilogue + shorterBlockBytes : epilogue);
  // Where the epilogue leaves no room, the inner loop at least is not to be refetched.
  return std::max(core.codeCacheBytes - loopBytes - others, core.codeCacheBytes / 4);
}

Vals Patches::forEachRun(const Vals& carried, const std::function<Vals(const Vals&, const Vals&)>& body) const {
  CodeBuilder& code = *pixels.front().builder;
  return repeat(code, shape.rows, carried, [&](Val row, const Vals& beforeRow) {
    return repeat(code, shape.columns, beforeRow, [&](Val column, const Vals& beforeRun) {
      const Val offset = shape.rows > 1 ? rowOffset(row) + column * columnStride : column * columnStride;
      Vals starts;
      for (const Val pixel : pixels) starts.push_back(pixel + offset);
      return body(starts, beforeRun);
    });
  });
}

Sums Tile::sumRuns(const Block& block, Val& weights, const std::function<Vals(const Vals&, const Vals&)>& sumRun) {
  Vals state;
  for (size_t pixel = 0; pixel < block.patches.pixels.size(); ++pixel) {
    state.insert(state.end(), block.initial.begin(), block.initial.end());
  }
  state.push_back(weights);
  state = block.patches.forEachRun(state, sumRun);
  weights = state.back();

  Sums sums;
  const auto perPixel = static_cast<ptrdiff_t>(block.initial.size());
  for (auto first = state.begin(); first + 1 != state.end(); first += perPixel)
    sums.emplace_back(first, first + perPixel);
  return sums;
}

Patches Tile::gatherInPairs(const Patches& patches, Val scratch, int64_t pixelWords, int64_t runWords, int64_t perTrip,
                            const std::function<Vals(int64_t, const Vals&)>& gather) const {
  const int64_t length = problem_.patch().length;
  const auto gatherTrip = [&](Val, const Vals& here) {
    Vals next = gather(perTrip, here);
    for (Val& pointer : next) pointer = length >= 2 * perTrip ? pinned(pointer) : pointer;
    return next;
  };
  const Val words = reinterpret(scratch, DType::I32);
  for (int64_t pixel = 0; pixel < std::ssize(patches.pixels); pixel += 2) {
    Patches pair = patches;
    pair.pixels = {patches.pixels[pixel]};
    if (pixel + 1 < std::ssize(patches.pixels)) pair.pixels.push_back(patches.pixels[pixel + 1]);
    pair.forEachRun({words + pixel * pixelWords}, [&](Vals starts, const Vals& to) {
      starts.push_back(to[0]);
      gather(length % perTrip, repeat(*scratch.builder, length / perTrip, starts, gatherTrip));
      return Vals{to[0] + runWords};
    });
  }
  return {patches.shape, Vals(patches.pixels.size(), words)};
}

void packInGroups(StreamWriter& stream, const ProductProblem& problem, const Tensor& weights, Range channels,
                  int groupDepth, int64_t paddedChannels) {
  const PatchShape patch = problem.patch();
  for (int64_t run = 0; run < patch.runs(); ++run) {
    for (int64_t k = 0; k < patch.length; k += groupDepth) {
      const int64_t row = (run * patch.length + k) * problem.outputChannels;
      if (groupDepth == 1) {
        stream.append(weights, row + channels.begin, channels.size(), paddedChannels);
        continue;
      }
      const int64_t present = std::min<int64_t>(groupDepth, patch.length - k);
      for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
        for (int64_t i = 0; i < present; ++i) stream.append(weights, row + i * problem.outputChannels + channel);
        stream.appendZeros(weights.dtype(), groupDepth - present);
      }
      stream.appendZeros(weights.dtype(), (paddedChannels - channels.size()) * groupDepth);
    }
  }
}

Tile::Packing packingInGroups(const ProductProblem& problem, DType dtype, int64_t offset, int count, int groupDepth,
                              int lanes) {
  const int64_t ofGroup = roundUp(count, lanes) * groupDepth;
  return {
      .dtype = dtype,
      .offset = offset,
      .elements = ceilDiv(problem.patch().length, groupDepth) * ofGroup,
      .place = [=](int64_t k, int channel) { return k / groupDepth * ofGroup + channel * groupDepth + k % groupDepth; },
      .period = groupDepth};
}

bool lacksSimd(const Target& target) {
  return target.core().inOrder && target.lanes(DType::I32) == 1 && !target.has("dsp") &&
         target.indexType == DType::I32 && !target.bigEndian;
}

}  // namespace ingot
