#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codegen/codegen.h"
#include "run/memory_image.h"

namespace ingot {

struct RunOptions {
  /// Fills the activations with garbage before each inference, and afterwards checks the bytes around the regions and
  /// that the inputs survived.
  bool checked = true;
  /// Measures `Measurements::layerCosts`.
  bool profile = false;
  /// Defines the functions of the program's custom operators.
  std::vector<std::filesystem::path> customBitcode;
};

/// Of the last inference.
struct Measurements {
  /// The stack's high-water mark, where an emulator ran it without profiling.
  std::optional<int64_t> stackBytes;
  /// For each layer of the program: instructions on an emulated microcontroller, and otherwise nanoseconds.
  std::vector<int64_t> layerCosts;
};

/// A compiled program with memory of its own. It keeps no reference to the program or the target.
class Runner {
 public:
  virtual ~Runner() = default;

  /// One inference. Inputs of the wrong number or type are refused as `Invalid`, as are those that make the entry fail.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  /// The next inference starts from the initial state, as the first does.
  void reset() { needsReset_ = hasState_; }

  const ObjectCode& code() const { return code_; }
  const Measurements& measurements() const { return measurements_; }

 protected:
  Runner(const Program& program, const Target& target, const RunOptions& options, int64_t headerBytes);
  /// With code that is already generated.
  Runner(ObjectCode code, const Program& program, const Target& target, const RunOptions& options, int64_t headerBytes);

  /// Calls the reset entry if asked, and then the inference; gives the first status that is not 0. The layers' costs
  /// arrive as zeros.
  virtual int invoke(MemoryImage& memory, bool resetFirst, Measurements& measurements) = 0;

 private:
  void checkInputs(std::span<const Tensor> inputs) const;
  std::span<std::byte> bytesOf(const Placeholder& placeholder) const;

  ObjectCode code_;
  MemoryImage memory_;
  std::vector<Placeholder> inputs_;
  std::vector<Placeholder> outputs_;
  bool checked_;
  bool inputsSurvive_;
  bool hasState_;
  bool needsReset_;
  Measurements measurements_;
};

/// Runs in this process if it can execute the target's code, and otherwise on an emulator.
std::unique_ptr<Runner> makeRunner(const Program& program, const Target& target, const RunOptions& options = {});

}  // namespace ingot
