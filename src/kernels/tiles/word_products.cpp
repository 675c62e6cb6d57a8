#include "kernels/tiles/word_products.h"

#include <algorithm>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/expansion.h"

namespace ingot {
namespace {

Vals multiplyPlainly(const WordProducts& loop, const Vals& start) {
  const auto advance = [&](int64_t steps, Vals state) {
    Val& wordsAt = state[state.size() - 2];
    Val& bytesAt = state.back();
    for (int64_t step = 0; step < steps; ++step, wordsAt = wordsAt + loop.words, bytesAt = bytesAt + loop.stepStride) {
      Vals words;
      for (int w = 0; w < loop.words; ++w) words.push_back(load(wordsAt + w));
      for (int b = 0, at = 0; b < loop.bytes; ++b) {
        const Val byte = emitCast(load(bytesAt + b * loop.byteStride), DType::I32);
        for (int w = 0; w < loop.words; ++w, ++at) state[at] = pinned(state[at] + words[w] * byte);
      }
    }
    return state;
  };
  return repeat(*start[0].builder, loop.steps.trips, advance(loop.steps.head, start),
                [&](Val, const Vals& before) { return advance(loop.steps.body, before); });
}

/// The side that has fewer factors keeps them in registers, while those of the other pass through one.
class RiscVWordProducts {
 public:
  RiscVWordProducts(const WordProducts& loop, const Vals& start)
      : loop_(loop), a_(*start[0].builder), state_(a_.holdingAll(start)), passing_(a_.temporary()) {
    for (int i = 0; i < std::min(loop.words, loop.bytes); ++i) held_.push_back(a_.temporary());
    const Unrolling& steps = loop.steps;
    end_ = a_.holding(start[start.size() - 2] + (steps.head + steps.trips * steps.body) * loop.words);
    product_ = a_.hasFree() ? a_.temporary() : end_;
  }

  static bool reaches(const WordProducts& loop) {
    constexpr int64_t largestOffset = 2047;
    const int64_t steps = std::max(loop.steps.head, loop.steps.body);
    return steps * loop.stepStride + (loop.bytes - 1) * loop.byteStride <= largestOffset;
  }

  Vals emit() && {
    const Unrolling& steps = loop_.steps;
    // Where no register is left for the end, it waits on the stack.
    const int frameBytes = product_.name == end_.name && steps.trips > 0 ? 16 : 0;
    if (frameBytes > 0) a_("addi sp, sp, -{}\nsw {}, 0(sp)", frameBytes, end_);
    writeSteps(steps.head);
    if (steps.trips > 0) {
      a_("1:");
      writeSteps(steps.body);
      if (frameBytes > 0) a_("lw {}, 0(sp)", end_);
      a_("bne {}, {}, 1b", wordsAt(), end_);
    }
    if (frameBytes > 0) a_("addi sp, sp, {}", frameBytes);
    a_.emit(frameBytes);
    return a_[state_];
  }

 private:
  using Register = Assembly::Register;

  const Register& wordsAt() const { return state_[state_.size() - 2]; }
  const Register& bytesAt() const { return state_.back(); }

  void loadFactor(const Register& to, bool isWord, int64_t step, int i) {
    isWord ? a_("lw {}, {}({})", to, 4 * (step * loop_.words + i), wordsAt())
           : a_("lb {}, {}({})", to, step * loop_.stepStride + i * loop_.byteStride, bytesAt());
  }

  void writeSteps(int64_t count) {
    if (count == 0) return;
    const bool holdsWords = loop_.words <= loop_.bytes;
    for (int64_t step = 0; step < count; ++step) {
      for (int i = 0; i < std::ssize(held_); ++i) loadFactor(held_[i], holdsWords, step, i);
      for (int other = 0; other < std::max(loop_.words, loop_.bytes); ++other) {
        loadFactor(passing_, !holdsWords, step, other);
        for (int i = 0; i < std::ssize(held_); ++i) {
          const Register& sum = state_[holdsWords ? other * loop_.words + i : i * loop_.words + other];
          a_("mul {0}, {1}, {2}\nadd {3}, {3}, {0}", product_, held_[i], passing_, sum);
        }
      }
    }
    a_("addi {0}, {0}, {1}", wordsAt(), 4 * count * loop_.words);
    a_("addi {0}, {0}, {1}", bytesAt(), count * loop_.stepStride);
  }

  const WordProducts& loop_;
  Assembly a_;
  std::vector<Register> state_;
  Register passing_;
  std::vector<Register> held_;
  Register end_;
  Register product_;
};

}  // namespace

Vals WordProducts::emit(const Vals& state) const {
  const Target& target = state[0].builder->target();
  const bool isAssembly = target.architecture == Architecture::RiscV && !target.has(expandTilesFeature) &&
                          RiscVWordProducts::reaches(*this);
  return isAssembly ? RiscVWordProducts(*this, state).emit() : multiplyPlainly(*this, state);
}

}  // namespace ingot
