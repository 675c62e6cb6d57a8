#include "kernels/tiles/bounded_weights.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "kernels/conv/compressed_weights.h"
#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// A halfword each for the position and the weight.
constexpr int64_t outlierBytes = 4;

}  // namespace

std::shared_ptr<const BoundedWeights> BoundedWeights::of(const ProductProblem& problem, int depth,
                                                         const KernelOptions& options) {
  const Target& target = options.target;
  const PatchShape patch = problem.patch();
  const int64_t positions = patch.runs() * roundUp(patch.length, depth);
  if (!isByteProduct(problem, DType::I8) || options.goal == Goal::Size || problem.groups != 1 || problem.isSealed ||
      problem.stagesWeights || !target.core().runsFromFlash || target.core().caches || positions == 0 ||
      positions >= 1 << 14 || CompressedWeights::suit(problem, target)) {
    return nullptr;
  }
  auto weights = std::make_shared<BoundedWeights>();
  weights->depth_ = depth;
  weights->outliers_.resize(problem.outputChannels);
  const Tensor centred = problem.centredWeights(DType::I8);
  const std::byte* bytes = centred.data().data();
  for (int64_t channel = 0; channel < problem.outputChannels; ++channel) {
    std::vector<int8_t>& kept = weights->kept_.emplace_back();
    for (int64_t k = 0; k < patch.depth(); ++k) {
      kept.push_back(static_cast<int8_t>(bytes[k * problem.outputChannels + channel]));
      if ((k + 1) % patch.length == 0) kept.resize(roundUp(std::ssize(kept), depth));
    }
    if (!weights->takeOutliers(channel)) return nullptr;
  }
  // Shared weights lie in blocks of one size.
  if (problem.sharesWeights && weights->outlierCount_ > 0) return nullptr;
  // The outliers and the padding may add a sixth to the flash, or more to a layer that takes hardly any.
  constexpr int64_t fewBytes = 256;
  const int64_t added = outlierBytes * weights->outlierCount_ + (positions - patch.depth()) * problem.outputChannels;
  return added <= std::max(problem.groupWeightBytes() / 6, fewBytes) ? weights : nullptr;
}

bool BoundedWeights::takeOutliers(int64_t channel) {
  constexpr int mostInStep = (halfOfLowerHalf - 1) / 128;
  std::vector<int8_t>& kept = kept_[channel];
  const auto magnitude = [](int8_t weight) { return std::abs(weight); };
  const auto gain = [&](int64_t k) { return k % 4 >= 2 ? magnitude(kept[k]) : 0; };
  for (int64_t first = 0; first < std::ssize(kept); first += depth_) {
    const auto step = kept.begin() + first;
    while (std::transform_reduce(step, step + depth_, 0, std::plus(), magnitude) > mostInStep) {
      const int64_t largest = std::ranges::max(std::views::iota(first, first + depth_), {}, gain);
      if (gain(largest) == 0) return false;
      outliers_[channel].push_back({largest, std::exchange(kept[largest], 0)});
      ++outlierCount_;
    }
  }
  return true;
}

double BoundedWeights::cyclesOfOutliers(int channels, const Work& addOne, const Core& core) const {
  if (outlierCount_ == 0) return 0;
  const double ofOne = cyclesOf(addOne, core) + cyclesOf({.simple = 2, .loads = 2, .branches = 1}, core);
  const double perChannel = static_cast<double>(outlierCount_) / static_cast<double>(kept_.size());
  return channels * (cyclesOf({.simple = 2, .loads = 1, .branches = 0.5}, core) + perChannel * ofOne);
}

void BoundedWeights::pack(StreamWriter& stream, int64_t first, int count, int added,
                          const std::function<int64_t(int64_t)>& placeOf) const {
  const auto append = [&](DType dtype, int64_t value) { stream.append(Scalar::ofInteger(dtype, value)); };
  const int64_t bytes = count * std::ssize(kept_[first]);
  stream.append(Tensor::generate({DType::U8, {bytes}},
                                 [&](int64_t i) {
                                   const int64_t position = i / depth_ / count * depth_ + i % depth_;
                                   const int weight = kept_[first + i / depth_ % count][position] + added;
                                   return Scalar::ofInteger(DType::U8, weight & 0xff);
                                 }),
                0, bytes);
  stream.endSection();
  if (outlierCount_ == 0) return;
  const auto lists = std::span(outliers_).subspan(first, count);
  for (const std::vector<Outlier>& list : lists) append(DType::U16, std::ssize(list));
  stream.endSection();
  for (const std::vector<Outlier>& list : lists) {
    for (const auto [position, weight] : list) {
      append(DType::U16, placeOf(position));
      append(DType::I16, weight);
    }
  }
}

void BoundedWeights::addOutliers(Val& stream, std::span<Vals> channels, const AddOutlier& add) const {
  if (outlierCount_ == 0) return;
  const auto field = [](Val entry, DType dtype, int64_t i) {
    return emitCast(load(reinterpret(entry, dtype) + i), DType::I32);
  };
  const Val counts = takeSection(stream, DType::U16, std::ssize(channels));
  for (int64_t channel = 0; channel < std::ssize(channels); ++channel) {
    Vals& state = channels[channel];
    const Val end = stream + field(counts, DType::U16, channel) * outlierBytes;
    state.push_back(stream);
    state = stream.builder->loopWhile(
        state, [&](const Vals& now) { return notEqual(now.back(), end); },
        [&](const Vals& now) {
          const Val entry = now.back();
          Vals next = add(field(entry, DType::U16, 0), field(entry, DType::I16, 1), {now.begin(), now.end() - 1});
          next.push_back(pinned(entry + outlierBytes));
          return next;
        });
    state.pop_back();
    stream = end;
  }
}

}  // namespace ingot
