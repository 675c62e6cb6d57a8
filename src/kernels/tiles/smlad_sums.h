// The inner loop of the DSP extension's tiles. SMLAD adds two 16-bit products, so a step takes two elements of the
// depth. SXTB16 widens bytes 0 and 2 of a word, or with a rotation bytes 1 and 3.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/tiles/assembly.h"
#include "target/cost_model.h"

namespace ingot {

/// How one step's weights of two channels lie in memory.
enum class SmladWeights : uint8_t {
  /// One word of halfwords w0 + 256 * w1. Multiplied as it is, it gives A = S0 + 256 * S1; its low bytes give S0, and
  /// S1
  /// follows. That takes one SXTB16 and one register where `Bytes` takes two, and needs |S1| < 2^23 and w1 > -128.
  Joined,
  /// One word, with the first channel in bytes 0 and 2.
  Bytes,
  /// The same, but a constant is added to each as it is widened.
  OffsetBytes,
  /// A word for each channel.
  Halfwords,
};

struct SmladShape {
  int pixels = 1;
  /// Even.
  int channels = 2;
  SmladWeights weights = SmladWeights::Bytes;
  /// The registers that hold inputs and weights on their way.
  int temporaries = 4;
  /// The weights lie in the same memory as the inputs, so that their loads follow each other without a gap.
  bool inRam = false;

  /// With as many temporaries as are of use; nothing if the registers do not suffice.
  static std::optional<SmladShape> fitting(SmladShape shape, int inputRegisters, int registers);

  int64_t weightBytesPerStep() const { return channels * (weights == SmladWeights::Halfwords ? 4 : 2); }
  /// Otherwise all pixels' inputs wait in registers while the weights pass.
  bool holdsWeights() const { return channels == 2 && pixels > 2; }
  int registers() const { return 2 + pixels * channels + temporaries + (weights == SmladWeights::OffsetBytes); }
  /// `inputRegisters` hold inputs that are already loaded; 0 if the step loads its own.
  Work workOfStep(int inputRegisters) const;
  int64_t codeBytesOfStep() const;
};

/// Writes the sums as one block of assembly, in which every wide instruction lies within a word.
class SmladSums {
 public:
  /// `initial` has a value for each channel that is wanted. The inputs have been shifted left by `shift`.
  SmladSums(const SmladShape& shape, Val inputs, Val weights, const Vals& initial, int64_t weightOffset, int shift);

  /// One step on words at these offsets from the inputs' pointer, which then moves on.
  void step(int64_t pixelBytes, int64_t advanceBytes);
  /// Two steps of one pixel, on the next four bytes: first 0 and 2, then 1 and 3.
  void stepsOnBytes(bool isSigned);
  void skipInputs(int64_t bytes) { inputsAhead_ += bytes; }
  /// Writes `unit`, of `steps` steps, `count` times: in a loop, if more than `most` would take too much code.
  void repeat(int64_t count, int64_t most, int64_t steps, const std::function<void()>& unit);

  /// Gives sums[pixel][channel], and moves `weights` on.
  std::vector<Vals> finish(Val& weights);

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

  SmladShape shape_;
  int shift_;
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

}  // namespace ingot
