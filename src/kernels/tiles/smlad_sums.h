// The inner loop of the DSP extension's tiles. SMLAD adds two 16-bit products, so a step takes two elements of the
// depth. SXTB16 widens bytes 0 and 2 of a word, or with a rotation bytes 1 and 3.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/val.h"
#include "target/cost_model.h"

namespace ingot {

/// How one step's weights of two channels lie in memory.
enum class SmladWeights : uint8_t {
  /// One word of halfwords w0 + 256 * w1. Multiplied as it is, it gives A = S0 + 256 * S1; its low bytes give S0, and
  /// S1 follows. That takes one SXTB16 and one register where `Bytes` takes two, and needs |S1| < 2^23 and w1 > -128.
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

struct SmladStart {
  SmladShape shape;
  Val inputs;
  Val weights;
  /// For each channel that is wanted.
  Vals initial;
  int64_t weightOffset = 0;
  /// The inputs have been shifted left by this.
  int shift = 0;

  Val firstSum(size_t channel) const;
  /// The second of two joined sums must first lose the first.
  Val result(Val sum, size_t channel) const;
};

/// Writes a tile's sums, step by step.
class SmladSums {
 public:
  virtual ~SmladSums() = default;

  /// One step, on a word for each pixel. They lie `pixelBytes` apart from the inputs' pointer on, which then advances.
  virtual void step(int64_t pixelBytes, int64_t advanceBytes) = 0;
  /// Two steps of one pixel, on the next four bytes: first 0 and 2, then 1 and 3.
  virtual void stepsOnBytes(bool isSigned) = 0;
  virtual void skipInputs(int64_t bytes) = 0;
  /// Writes `unit`, of `steps` steps, `count` times: in a loop, if more than `most` would take too much code.
  virtual void repeat(int64_t count, int64_t most, int64_t steps, const std::function<void()>& unit) = 0;

  /// Gives sums[pixel][channel], and moves `weights` on.
  virtual std::vector<Vals> finish(Val& weights) = 0;
};

/// As one block of assembly, in which every wide instruction lies within a word.
std::unique_ptr<SmladSums> assembledSmladSums(const SmladStart& start);
/// In the builder's own operations.
std::unique_ptr<SmladSums> plainSmladSums(const SmladStart& start);

}  // namespace ingot
