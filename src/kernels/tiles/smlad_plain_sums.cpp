#include <algorithm>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/tiles/arm_dsp.h"
#include "kernels/tiles/assembly.h"
#include "kernels/tiles/smlad_sums.h"

namespace ingot {
namespace {

class PlainSums final : public SmladSums {
 public:
  explicit PlainSums(const SmladStart& start) : start_(start), shape_(start.shape) {
    for (int i = 0; i < shape_.pixels * shape_.channels; ++i) state_.push_back(start.firstSum(i % shape_.channels));
    state_.insert(state_.end(), {reinterpret(start.inputs, DType::U8), reinterpret(start.weights, DType::I32)});
  }

  void step(int64_t pixelBytes, int64_t advanceBytes) override {
    multiply([&](int pixel) { return wordOfInputs(pixel * pixelBytes); });
    skipInputs(advanceBytes);
  }

  void stepsOnBytes(bool isSigned) override {
    const Val bytes = wordOfInputs(0);
    for (const bool odd : {false, true})
      multiply([&](int) { return widenBytes(bytes, isSigned ? DType::I8 : DType::U8, odd); });
    skipInputs(4);
  }

  void skipInputs(int64_t bytes) override { inputs() = inputs() + bytes; }

  void repeat(int64_t count, int64_t most, int64_t, const std::function<void()>& unit) override {
    const Unrolling plan = unroll(count, std::max<int64_t>(most, 1));
    for (int64_t i = 0; i < plan.head; ++i) unit();
    if (plan.trips == 0) return;
    state_ = ingot::repeat(*inputs().builder, plan.trips, Vals(state_), [&](Val, const Vals& before) {
      state_ = before;
      for (int64_t i = 0; i < plan.body; ++i) unit();
      return state_;
    });
  }

  std::vector<Vals> finish(Val& weights) override {
    weights = reinterpret(state_.back(), weights.dtype());
    std::vector<Vals> sums(shape_.pixels);
    for (int i = 0; i < shape_.pixels * shape_.channels; ++i) {
      const bool isJoined = shape_.weights == SmladWeights::Joined && i % 2 == 1;
      sums[i / shape_.channels].push_back(
          start_.result(isJoined ? state_[i] - state_[i - 1] : state_[i], i % shape_.channels));
    }
    return sums;
  }

 private:
  Val& inputs() { return state_[state_.size() - 2]; }

  Val wordOfInputs(int64_t offset) {
    const bool mayBeUnaligned = inputs().builder->target().allowsUnalignedAccess();
    return load(reinterpret(inputs() + offset, DType::I32), 1, mayBeUnaligned ? 1 : 4);
  }

  /// The factors of a pair of channels.
  Vals nextWeights() {
    Val& weights = state_.back();
    const Val word = load(weights);
    weights = weights + (shape_.weights == SmladWeights::Halfwords ? 2 : 1);
    if (shape_.weights == SmladWeights::Halfwords) return {word, load(weights - 1)};
    if (shape_.weights == SmladWeights::Joined) return {widenBytes(word, DType::I8, false), word};
    Vals factors{widenBytes(word, DType::I8, false), widenBytes(word, DType::I8, true)};
    for (Val& factor : factors) {
      if (start_.weightOffset != 0) factor = addHalfwords(factor, like(word, (start_.weightOffset & 0xffff) * 0x10001));
    }
    return factors;
  }

  void multiply(const std::function<Val(int)>& inputOf) {
    Vals x(shape_.pixels);
    for (int channel = 0; channel < shape_.channels; channel += 2) {
      const Vals factors = nextWeights();
      for (int i = 0; i < 2 * shape_.pixels; ++i) {
        if (!x[i / 2]) x[i / 2] = inputOf(i / 2);
        Val& sum = state_[i / 2 * shape_.channels + channel + i % 2];
        sum = pinned(intrinsic(Intrinsic::DualMultiplyAdd, {x[i / 2], factors[i % 2], sum}));
      }
    }
  }

  SmladStart start_;
  SmladShape shape_;
  /// The sums as [pixel][channel], and then the inputs and the weights.
  Vals state_;
};

}  // namespace

std::unique_ptr<SmladSums> plainSmladSums(const SmladStart& start) { return std::make_unique<PlainSums>(start); }

}  // namespace ingot
