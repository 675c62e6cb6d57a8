#include "kernels/tiles/smlad_sums.h"

#include <algorithm>
#include <utility>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/tiles/assembly.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

/// A load reaches 4,095 bytes, and a tile's pixels take some of that.
constexpr int64_t mostBytesAhead = 1024;

/// The words of weights that pass through some registers at a time.
int wordsAtOnce(const SmladShape& shape, int free) {
  if (shape.weights == SmladWeights::Halfwords) return std::min(free, shape.channels);
  return std::min(shape.weights == SmladWeights::Joined ? free : free - 1, shape.channels / 2);
}

class AssembledSums final : public SmladSums {
 public:
  explicit AssembledSums(const SmladStart& start);

  void step(int64_t pixelBytes, int64_t advanceBytes) override;
  void stepsOnBytes(bool isSigned) override;
  void skipInputs(int64_t bytes) override { inputsAhead_ += bytes; }
  void repeat(int64_t count, int64_t most, int64_t steps, const std::function<void()>& unit) override;
  std::vector<Vals> finish(Val& weights) override;

 private:
  using Register = Assembly::Register;
  using Registers = std::span<const Register>;

  void loop(int64_t trips, int64_t weightBytes, const std::function<void()>& body);
  void startSums();
  void settlePointers();
  void loadWeights(Registers to, std::vector<Assembly::Load> withInputs);
  void widen(const Register& to, const Register& from, bool oddBytes);
  void multiplyAdd(int pixel, int channel, const Register& x, const Register& w);
  /// All channels, through the registers `free`. The inputs' own loads go with those of the first weights.
  void passWeights(Registers inputs, Registers free, std::vector<Assembly::Load> loads);
  void passInputs(int64_t pixelBytes);

  SmladStart start_;
  SmladShape shape_;
  Assembly a_;
  Register inputs_;
  Register weights_;
  std::vector<Register> temporaries_;
  std::vector<std::vector<Register>> sums_;
  Register weightOffset_;
  std::vector<Register> counters_;
  /// What the pointers lag behind.
  int64_t inputsAhead_ = 0;
  int64_t weightsAhead_ = 0;
  /// How far the inputs' pointer has come.
  int64_t inputsMoved_ = 0;
  /// Until the first step, only the first pixel's sums hold their initial values.
  bool hasStarted_ = false;
  int depth_ = 0;
  int pushed_ = 0;
  int mostPushed_ = 0;
};

}  // namespace

std::optional<SmladShape> SmladShape::fitting(SmladShape shape, int inputRegisters, int registers) {
  const int held = shape.holdsWeights() ? 2 : inputRegisters;
  const int spare = shape.weights == SmladWeights::Bytes || shape.weights == SmladWeights::OffsetBytes;
  const int useful = shape.holdsWeights() ? shape.pixels : wordsAtOnce(shape, shape.channels) + spare;
  shape.temporaries = 0;
  shape.temporaries = std::min(registers - shape.registers(), held + useful);
  return shape.temporaries >= held + 1 + (shape.holdsWeights() ? 0 : spare) ? std::optional(shape) : std::nullopt;
}

Work SmladShape::workOfStep(int inputRegisters) const {
  const int64_t weightWords = weightBytesPerStep() / 4;
  const int64_t words = weightWords + (inputRegisters > 0 ? 0 : pixels);
  int64_t bursts = holdsWeights()
                       ? ceilDiv(pixels, temporaries - 2)
                       : ceilDiv(weightWords, wordsAtOnce(*this, temporaries - std::max(pixels, inputRegisters)));
  if (!inRam && inputRegisters == 0) ++bursts;
  const int widenings = weights == SmladWeights::Halfwords ? 0
                        : weights == SmladWeights::Joined  ? channels / 2
                                                           : channels;
  return {.simple = 1.0 * widenings,
          .multiplyAdds = 1.0 * pixels * channels,
          .loads = static_cast<double>(bursts),
          .furtherWords = static_cast<double>(words - bursts)};
}

int64_t SmladShape::codeBytesOfStep() const {
  const Work work = workOfStep(0);
  return static_cast<int64_t>(4 * (work.simple + work.multiplyAdds) + 3 * (work.loads + work.furtherWords));
}

Val SmladStart::firstSum(size_t channel) const {
  const Val own = initial[std::min(channel, initial.size() - 1)];
  const bool isJoined = shape.weights == SmladWeights::Joined && channel % 2 == 1;
  return isJoined ? (initial[channel - 1] << shift) + (own << (8 + shift)) : own << shift;
}

Val SmladStart::result(Val sum, size_t channel) const {
  return shiftedExactly(sum, shift + (shape.weights == SmladWeights::Joined && channel % 2 == 1 ? 8 : 0));
}

std::unique_ptr<SmladSums> assembledSmladSums(const SmladStart& start) {
  return std::make_unique<AssembledSums>(start);
}

AssembledSums::AssembledSums(const SmladStart& start)
    : start_(start),
      shape_(start.shape),
      a_(*start.inputs.builder),
      inputs_(a_.holding(start.inputs)),
      weights_(a_.holding(start.weights)),
      sums_(shape_.pixels) {
  const SmladShape& shape = shape_;
  while (temporaries_.size() < shape.temporaries) temporaries_.push_back(a_.temporary());
  for (size_t c = 0; c < shape.channels; ++c) sums_[0].push_back(a_.holding(start.firstSum(c)));
  for (int pixel = 1; pixel < shape.pixels; ++pixel) {
    while (sums_[pixel].size() < shape.channels) sums_[pixel].push_back(a_.result());
  }
  if (shape.weights == SmladWeights::OffsetBytes) {
    weightOffset_ = a_.reading(
        constant(*start.inputs.builder, Scalar::ofBits(DType::U32, (start.weightOffset & 0xffff) * 0x10001)));
  }
  a_(".p2align 2");
}

void AssembledSums::step(int64_t pixelBytes, int64_t advanceBytes) {
  if (inputsAhead_ > mostBytesAhead || inputsAhead_ < 0) settlePointers();
  if (shape_.holdsWeights()) {
    passInputs(pixelBytes);
  } else {
    std::vector<Assembly::Load> loads;
    for (int pixel = 0; pixel < shape_.pixels; ++pixel)
      loads.push_back({temporaries_[pixel], inputs_, inputsAhead_ + pixel * pixelBytes});
    passWeights(Registers(temporaries_).first(shape_.pixels), Registers(temporaries_).subspan(shape_.pixels), loads);
  }
  inputsAhead_ += advanceBytes;
  hasStarted_ = true;
}

void AssembledSums::stepsOnBytes(bool isSigned) {
  const Registers all = temporaries_;
  a_("ldr {}, [{}], #4", all[1], inputs_);
  inputsMoved_ += 4;
  a_("{0}xtb16 {1}, {2}\n{0}xtb16 {2}, {2}, ror #8", isSigned ? 's' : 'u', all[0], all[1]);
  for (const int half : {0, 1}) passWeights(all.subspan(half, 1), all.subspan(2), {});
}

void AssembledSums::loadWeights(Registers to, std::vector<Assembly::Load> withInputs) {
  if (shape_.inRam) {
    for (const Register& word : to)
      withInputs.push_back({word, weights_, std::exchange(weightsAhead_, weightsAhead_ + 4)});
  } else if (to.size() == 1) {
    a_("ldr {}, [{}], #4", to[0], weights_);
  } else {
    a_("ldm.w {}!, {{{}}}", weights_, fmt::join(to, ", "));
  }
  a_.loadWords(withInputs);
}

void AssembledSums::widen(const Register& to, const Register& from, bool oddBytes) {
  const char* rotation = oddBytes ? ", ror #8" : "";
  shape_.weights == SmladWeights::OffsetBytes ? a_("sxtab16 {}, {}, {}{}", to, weightOffset_, from, rotation)
                                              : a_("sxtb16 {}, {}{}", to, from, rotation);
}

/// The first step adds to the first pixel's sums, and so must reach that pixel last.
void AssembledSums::multiplyAdd(int pixel, int channel, const Register& x, const Register& w) {
  a_("smlad {}, {}, {}, {}", sums_[pixel][channel], x, w, sums_[hasStarted_ ? pixel : 0][channel]);
}

// A word is widened among the products of its neighbour, where a Cortex-M7 can issue the two together.
void AssembledSums::passWeights(Registers inputs, Registers free, std::vector<Assembly::Load> loads) {
  const auto multiplyAll = [&](int channel, const Register& w) {
    for (int pixel = shape_.pixels; pixel-- > 0;) multiplyAdd(pixel, channel, inputs[pixel], w);
  };
  const int perWord = shape_.weights == SmladWeights::Halfwords ? 1 : 2;
  const int most = wordsAtOnce(shape_, static_cast<int>(free.size()));
  for (int first = 0; first < shape_.channels; first += most * perWord) {
    const int words = std::min(most, (shape_.channels - first) / perWord);
    loadWeights(free.first(words), std::exchange(loads, {}));
    for (int i = 0, channel = first; i < words; ++i, channel += perWord) {
      if (shape_.weights == SmladWeights::Halfwords) {
        multiplyAll(channel, free[i]);
      } else if (shape_.weights == SmladWeights::Joined) {
        multiplyAll(channel + 1, free[i]);
        widen(free[i], free[i], false);
      } else {
        widen(free.back(), free[i], false);
        multiplyAll(channel, free.back());
        widen(free[i], free[i], true);
      }
    }
    for (int i = 0; i < words && perWord == 2; ++i)
      multiplyAll(first + 2 * i + (shape_.weights != SmladWeights::Joined), free[i]);
  }
}

void AssembledSums::passInputs(int64_t pixelBytes) {
  const Registers w = Registers(temporaries_).first(2);
  const Registers x = Registers(temporaries_).subspan(2);
  for (int end = shape_.pixels; end > 0; end -= static_cast<int>(x.size())) {
    const int first = std::max(end - static_cast<int>(x.size()), 0);
    std::vector<Assembly::Load> loads;
    for (int pixel = first; pixel < end; ++pixel)
      loads.push_back({x[pixel - first], inputs_, inputsAhead_ + pixel * pixelBytes});
    const bool widens = end == shape_.pixels && shape_.weights != SmladWeights::Halfwords;
    end == shape_.pixels ? loadWeights(widens ? w.last(1) : w, loads) : a_.loadWords(loads);
    if (widens) widen(w[0], w[1], false);
    if (widens && shape_.weights != SmladWeights::Joined) widen(w[1], w[1], true);
    for (const int channel : {1, 0}) {
      for (int pixel = end; pixel-- > first;) multiplyAdd(pixel, channel, x[pixel - first], w[channel]);
    }
  }
}

void AssembledSums::repeat(int64_t count, int64_t most, int64_t steps, const std::function<void()>& unit) {
  Unrolling plan{count};
  // The fewest trips, and then the least code. A first unit before the loop spares copying the initial sums.
  const auto cost = [&](const Unrolling& x) {
    return std::pair(5 * x.trips + (x.head == 0 && !hasStarted_ ? shape_.channels * (shape_.pixels - 1) : 0),
                     x.head + x.body);
  };
  for (int64_t body = 1; count > most && body <= most; ++body) {
    const Unrolling other{count % body, body, count / body};
    if (body == 1 || (other.head + body <= most && cost(other) < cost(plan))) plan = other;
  }
  for (int64_t i = 0; i < plan.head; ++i) unit();
  if (plan.trips == 0) return;
  loop(plan.trips, plan.trips * plan.body * steps * shape_.weightBytesPerStep(), [&] {
    for (int64_t i = 0; i < plan.body; ++i) unit();
  });
}

/// With no register left for a counter, the weights' end waits on the stack.
void AssembledSums::loop(int64_t trips, int64_t weightBytes, const std::function<void()>& body) {
  startSums();
  settlePointers();
  const int level = depth_++;
  if (counters_.size() == level && a_.hasFree()) counters_.push_back(a_.temporary());
  const bool counts = level < counters_.size() && trips <= UINT16_MAX;
  const Register& end = temporaries_[0];
  if (counts) {
    a_("movw {}, #{}", counters_[level], trips);
  } else {
    a_.add(end, weights_, weightBytes, end);
    a_("str.w {}, [sp, #-4]!", end);
    mostPushed_ = std::max(mostPushed_, ++pushed_);
  }
  a_("{}:", level + 1);
  const int64_t inputsBefore = inputsMoved_;
  body();
  settlePointers();
  inputsMoved_ += (trips - 1) * (inputsMoved_ - inputsBefore);
  counts ? a_("subs.w {0}, {0}, #1\nbne.w {1}b", counters_[level], level + 1)
         : a_("ldr {0}, [sp]\ncmp {0}, {1}\nbne.w {2}b\naddw sp, sp, #4", end, weights_, level + 1);
  pushed_ -= !counts;
  --depth_;
}

void AssembledSums::startSums() {
  for (int pixel = 1; pixel < shape_.pixels && !hasStarted_; ++pixel) {
    for (int c = 0; c < shape_.channels; ++c) a_("mov {}, {}", sums_[pixel][c], sums_[0][c]);
  }
  hasStarted_ = true;
}

void AssembledSums::settlePointers() {
  inputsMoved_ += inputsAhead_;
  if (inputsAhead_ != 0) a_.add(inputs_, inputs_, std::exchange(inputsAhead_, 0), temporaries_[0]);
  if (weightsAhead_ != 0) a_.add(weights_, weights_, std::exchange(weightsAhead_, 0), temporaries_[0]);
}

std::vector<Vals> AssembledSums::finish(Val& weights) {
  for (const std::vector<Register>& pixel : sums_) {
    for (size_t c = 1; c < pixel.size() && shape_.weights == SmladWeights::Joined; c += 2) {
      a_("sub.w {0}, {0}, {1}", pixel[c], pixel[c - 1]);
    }
  }
  if (shape_.inRam) {
    // The next tile's inputs are found from these, and going back is cheaper than a reload.
    if (inputsMoved_ != 0) a_.add(inputs_, inputs_, -inputsMoved_, temporaries_[0]);
    a_.restored(inputs_);
  }
  a_.emit(4 * mostPushed_);
  weights = a_[weights_] + weightsAhead_;
  std::vector<Vals> sums;
  for (const std::vector<Register>& pixel : sums_) {
    Vals& own = sums.emplace_back(a_[pixel]);
    for (size_t c = 0; c < own.size(); ++c) own[c] = start_.result(own[c], c);
  }
  return sums;
}

}  // namespace ingot
