#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quantize/calibrate/executable.h"

namespace ingot::quantizer {

/// A model's calibration inputs. They wait in a temporary file, since they are read several times and may be many.
class Samples {
 public:
  explicit Samples(const Graph& graph);

  /// The tensors have the inputs' types, and anything beyond their lengths. A model with state is reset before a sample
  /// that begins a sequence.
  void add(std::span<const Tensor> inputs, bool beginsSequence);
  /// Refuses samples from which nothing can be learnt, and gives notes on those that are doubtful.
  std::vector<std::string> check() const;

  int64_t count() const { return count_; }
  /// One in five is not fitted, but kept for measuring.
  int64_t heldOutCount() const { return holdsOut_ ? count_ / 5 : 0; }
  void fitAll() { holdsOut_ = false; }
  int64_t fittedCount() const { return count_ - heldOutCount(); }

  enum class Part : uint8_t { Fitted, HeldOut };
  struct Step {
    Tensors inputs;
    bool resets = false;
    /// Among the part's samples. A step that only leads a state up to them has none.
    std::optional<int64_t> position;
  };
  /// The fitted samples stand in for the others if none is held out.
  int64_t countOf(Part part) const {
    return part == Part::HeldOut && heldOutCount() > 0 ? heldOutCount() : fittedCount();
  }
  /// Visits, in order, at most `most` of the part's samples: the first of a sequence, and otherwise evenly spaced ones.
  void forEach(Part part, const std::function<void(const Step&)>& visit, int64_t most = INT64_MAX) const;

 private:
  struct Input {
    std::string name;
    TensorType type;
    std::vector<VaryingAxis> varying;
    /// The value of all its elements in all samples so far.
    std::optional<Scalar> onlyValue;
  };

  bool isHeldOut(int64_t sample) const;
  Step read() const;

  std::vector<Input> inputs_;
  bool hasState_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t count_ = 0;
  Tensors first_;
  bool holdsOut_ = true;
  bool allAlike_ = true;
};

/// Runs one step, with a reset before it if it asks for one.
Tensors runStep(const Executable& executable, const Samples::Step& step, std::span<const Tensor> inputs);

}  // namespace ingot::quantizer
