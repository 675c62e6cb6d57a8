#include "kernels/trees/keys.h"

#include <algorithm>
#include <bit>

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

DType narrowestUnsigned(uint64_t largest) {
  const auto bytes = static_cast<unsigned>(std::bit_width(largest | 1) + 7) / 8;
  return unsignedIntegerOfSize(static_cast<int>(std::bit_ceil(bytes)));
}

Tensor indexTable(const Dims& values) {
  return Tensor::ofIntegers({narrowestUnsigned(std::ranges::max(values)), {std::ssize(values)}}, values);
}

Val loadIndex(Val pointer) { return convert(load(pointer), pointer.builder->target().indexType); }

TreeKeys::TreeKeys(const Forest& forest, DType features, Method method) : features_(features), method_(method) {
  std::map<std::pair<int32_t, bool>, Dims> tested;
  for (const Tree& tree : forest.trees) {
    for (const Tree::Split& split : tree.splits)
      tested[{split.feature, split.missingIsLow}].push_back(ordered(split.threshold));
  }
  size_t mostThresholds = 0;
  for (auto& [source, thresholds] : tested) {
    std::ranges::sort(thresholds);
    thresholds.erase(std::ranges::unique(thresholds).begin(), thresholds.end());
    lowest_ = std::min(lowest_, thresholds.front());
    highest_ = std::max(highest_, thresholds.back());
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
  const uint64_t highestBound = (static_cast<uint64_t>(highest_) - lowest_) >> sharedBits_;
  dtype_ = narrowestUnsigned(method == Method::Ranks ? mostThresholds : highestBound + 1);
}

std::string TreeKeys::description() const {
  return std::string(nameOf(dtype_)) + (method_ == Method::Ranks ? " ranks" : " keys");
}

/// An integer that rises with the float, and is the same for both zeros.
int64_t TreeKeys::ordered(double threshold) const {
  const auto size = static_cast<int64_t>(Scalar::ofReal(features_, std::abs(threshold)).bits());
  return threshold < 0 ? -size : size;
}

Val TreeKeys::ordered(Val feature, bool missingIsLow) const {
  const Val bits = asSigned(feature);
  const int64_t highest = Scalar::highest(bits.dtype()).integer();
  const Val size = bits & highest;
  // Below positive thresholds, the order among negative numbers does not matter.
  const Val number = lowest_ > 0 ? bits : select(bits < 0, like(bits, 0) - size, size);
  return select(size <= Scalar::highest(features_).bits(), number, missingIsLow ? ~highest : highest);
}

int TreeKeys::probesFor(const Key& key) const {
  return method_ == Method::Ranks ? static_cast<int>(std::bit_width(key.thresholds.size())) : 0;
}

uint64_t TreeKeys::boundOf(const Tree::Split& split) const {
  const int64_t threshold = ordered(split.threshold);
  if (method_ == Method::Bits) return (static_cast<uint64_t>(threshold) - lowest_) >> sharedBits_;
  const Dims& thresholds = keys_[keyOf(split)].thresholds;
  return std::ranges::lower_bound(thresholds, threshold) - thresholds.begin();
}

Val TreeKeys::narrowed(Val x) const {
  const Val distance = asUnsigned(min(max(x, lowest_), highest_ + 1) - lowest_);
  return (distance + ((int64_t{1} << sharedBits_) - 1)) >> sharedBits_;
}

double TreeKeys::cycles(const Core& core) const {
  double total = 0;
  for (const Run& run : runs_) {
    const Work bits{.simple = 12, .loads = 2, .stores = 1, .branches = 1};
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

void TreeKeys::emit(CodeBuilder& code, const KernelArguments& arguments, Val row, Val keys) const {
  const Val features = reinterpret(arguments.inputs[0].at({row}), signedIntegerOfSize(sizeOf(features_)));
  Vals thresholds;
  if (method_ == Method::Ranks) thresholds = {arguments.inputs[thresholdInput_].base};
  for (const Run& run : runs_) {
    thresholds = repeat(code, run.count, thresholds, [&](Val i, const Vals& carried) -> Vals {
      const auto ofKey = [&](size_t table) { return loadIndex(arguments.inputs[table].base + run.first + i); };
      const Val x = ordered(load(features + ofKey(featureInput_)), run.missingIsLow);
      if (method_ == Method::Bits) {
        store(keys + run.first + i, convert(narrowed(x), dtype_));
        return {};
      }
      const Val count = ofKey(countInput_);
      store(keys + run.first + i, convert(rankAmong(carried[0], count, run.probes, x), dtype_));
      return {carried[0] + count};
    });
  }
}

}  // namespace ingot
