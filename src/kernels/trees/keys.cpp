#include "kernels/trees/keys.h"

#include <algorithm>
#include <bit>

#include "kernels/scalar/integer_ops.h"
#include "kernels/trees/index_table.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// How many of `count` rising thresholds lie below `x`, where `count` has `probes` bits.
Val rankAmong(Val thresholds, Val count, int probes, Val x) {
  int64_t step = int64_t{1} << (probes - 1);
  // The first probe leaves a range of `step` ranks on either side. The two may overlap.
  Val at = select(load(thresholds + (step - 1)) < x, thresholds + (count - (step - 1)), thresholds);
  while ((step /= 2) > 0) at = select(load(at + (step - 1)) < x, at + step, at);
  const auto address = [&](Val pointer) { return x.builder->reinterpret(pointer, count.type); };
  return quotient(address(at) - address(thresholds), sizeOf(x.dtype()));
}

}  // namespace

TreeKeys::TreeKeys(const Forest& forest, DType features, Method method) : features_(features), method_(method) {
  std::map<std::pair<int32_t, bool>, Dims> tested;
  for (const Tree& tree : forest.trees) {
    for (const Tree::Split& split : tree.splits)
      tested[{split.feature, split.missingIsLow}].push_back(ordered(split.threshold));
  }
  int64_t highest = INT64_MIN;
  size_t mostThresholds = 0;
  for (auto& [source, thresholds] : tested) {
    std::ranges::sort(thresholds);
    thresholds.erase(std::ranges::unique(thresholds).begin(), thresholds.end());
    lowest_ = std::min(lowest_, thresholds.front());
    highest = std::max(highest, thresholds.back());
    mostThresholds = std::max(mostThresholds, thresholds.size());
    keys_.push_back({source.first, source.second, std::move(thresholds)});
  }
  std::ranges::stable_sort(keys_, {}, [&](const Key& key) { return std::pair(key.missingIsLow, probesFor(key)); });

  // Dropping no more than the fraction leaves room to round up.
  uint64_t differences = uint64_t{1} << (features == DType::F32 ? 23 : 52);
  for (int64_t i = 0; i < count(); ++i) {
    const Key& key = keys_[i];
    positions_[{key.feature, key.missingIsLow}] = i;
    if (runs_.empty() || runs_.back().missingIsLow != key.missingIsLow || runs_.back().probes != probesFor(key))
      runs_.push_back({i, 0, key.missingIsLow, probesFor(key)});
    ++runs_.back().count;
    for (const int64_t threshold : key.thresholds) differences |= static_cast<uint64_t>(threshold) - lowest_;
  }
  sharedBits_ = std::countr_zero(differences);
  const uint64_t highestBound = (static_cast<uint64_t>(highest) - lowest_) >> sharedBits_;
  dtype_ = narrowestUnsigned(method == Method::Ranks ? mostThresholds : highestBound + 1);
  // Without a shift, the distance from the lowest threshold could overflow.
  if (method == Method::Bits && sharedBits_ == 0) dtype_ = unsignedIntegerOfSize(sizeOf(features));
}

std::string TreeKeys::description() const {
  return std::string(nameOf(dtype_)) + (method_ == Method::Ranks ? " ranks" : " keys");
}

/// An integer that rises with the float, and is the same for both zeros.
int64_t TreeKeys::ordered(double threshold) const {
  const auto size = static_cast<int64_t>(Scalar::ofReal(features_, std::abs(threshold)).bits());
  return threshold < 0 ? -size : size;
}

Val TreeKeys::ordered(Val bits) const {
  // Below positive thresholds, the order among negative numbers does not matter.
  if (lowest_ > 0) return bits;
  const Val sign = bits >> (8 * sizeOf(features_) - 1);
  return ((bits & Scalar::highest(bits.dtype()).integer()) ^ sign) - sign;
}

Val TreeKeys::unlessMissing(Val bits, Val value, bool missingIsLow) const {
  const Val isNumber = (bits & Scalar::highest(bits.dtype()).integer()) <= Scalar::highest(features_).bits();
  return select(isNumber, value,
                constant(*bits.builder, missingIsLow ? Scalar::lowest(value.dtype()) : Scalar::highest(value.dtype())));
}

int TreeKeys::probesFor(const Key& key) const {
  return method_ == Method::Ranks ? static_cast<int>(std::bit_width(key.thresholds.size())) : 0;
}

uint64_t TreeKeys::boundOf(const Tree::Split& split) const {
  const int64_t threshold = ordered(split.threshold);
  if (keepsAllBits()) return static_cast<uint64_t>(threshold) + (uint64_t{1} << (8 * sizeOf(features_) - 1));
  if (method_ == Method::Bits) return (static_cast<uint64_t>(threshold) - lowest_) >> sharedBits_;
  const Dims& thresholds = keys_[keyOf(split)].thresholds;
  return std::ranges::lower_bound(thresholds, threshold) - thresholds.begin();
}

Val TreeKeys::keyOfBits(Val x) const {
  if (keepsAllBits()) return asUnsigned(x ^ Scalar::lowest(x.dtype()).integer());
  // Each threshold becomes the last number of its step.
  const int64_t rounding = ~lowest_ & ((int64_t{1} << sharedBits_) - 1);
  // Left in sight, the subtraction would move behind the clamp, which would then be no saturating instruction.
  const Val steps = x.builder->opaque(((x + rounding) >> sharedBits_) - (lowest_ >> sharedBits_));
  return convert(integerClamp(steps, 0, Scalar::highest(dtype_).integer()), dtype_);
}

double TreeKeys::cycles(const Core& core) const {
  double total = 0;
  for (const Run& run : runs_) {
    const Work bits{.simple = keepsAllBits() ? 6.0 : 8.0, .loads = 2, .stores = 1, .branches = 0.25};
    const Work ranks{.simple = 12.0 + 3 * run.probes, .loads = 3.0 + run.probes, .stores = 1, .branches = 1};
    total += cyclesOf(method_ == Method::Bits ? bits : ranks, core) * run.count;
  }
  return total;
}

int64_t TreeKeys::bytes() const {
  int64_t total = 0;
  for (const Run& run : runs_) total += 80 + 10 * run.probes + run.count;
  if (method_ == Method::Bits) return total;
  for (const Key& key : keys_) total += 1 + std::ssize(key.thresholds) * sizeOf(features_);
  return total;
}

void TreeKeys::addTables(Kernel& kernel) {
  Dims features;
  Dims counts;
  Dims thresholds;
  for (const Key& key : keys_) {
    features.push_back(key.feature);
    counts.push_back(std::ssize(key.thresholds));
    thresholds.insert(thresholds.end(), key.thresholds.begin(), key.thresholds.end());
  }
  featureInput_ = kernel.addInput(indexTable(features));
  if (method_ == Method::Bits) return;
  countInput_ = kernel.addInput(indexTable(counts));
  thresholdInput_ = kernel.addInput(
      Tensor::ofIntegers({signedIntegerOfSize(sizeOf(features_)), {std::ssize(thresholds)}}, thresholds));
}

void TreeKeys::emit(CodeBuilder& code, const KernelArguments& arguments, Val row, Val keys, Goal goal) const {
  const Val features = reinterpret(arguments.inputs[0].at({row}), signedIntegerOfSize(sizeOf(features_)));
  const auto bitsOf = [&](Val key) { return load(features + loadIndex(arguments.inputs[featureInput_].base + key)); };
  if (method_ == Method::Bits) {
    for (const Run& run : runs_) {
      forEachBlock(code, run.count, goal == Goal::Size ? 1 : 4, [&](Val start, int64_t count) {
        const Val first = start + run.first;
        Vals bits;
        for (int64_t i = 0; i < count; ++i) bits.push_back(bitsOf(first + i));
        for (int64_t i = 0; i < count; ++i)
          store(keys + first + i, unlessMissing(bits[i], keyOfBits(ordered(bits[i])), run.missingIsLow));
      });
    }
    return;
  }

  Vals thresholds{arguments.inputs[thresholdInput_].base};
  for (const Run& run : runs_) {
    thresholds = repeat(code, run.count, thresholds, [&](Val i, const Vals& own) -> Vals {
      const Val key = i + run.first;
      const Val count = loadIndex(arguments.inputs[countInput_].base + key);
      const Val bits = bitsOf(key);
      const Val x = unlessMissing(bits, ordered(bits), run.missingIsLow);
      store(keys + key, convert(rankAmong(own[0], count, run.probes, x), dtype_));
      return {own[0] + count};
    });
  }
}

}  // namespace ingot
