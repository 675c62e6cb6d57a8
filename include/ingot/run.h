// Compiling and running in one step: in this process, or on an emulator if the target is another processor.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingot/array.h"
#include "ingot/compile.h"

namespace ingot {

/// A compiled model with its own memory. One thread at a time may use it.
class Session {
 public:
  /// Whether each inference starts from garbage in the activations, and is checked for stray writes. That costs time.
  enum class Checks : uint8_t { Off, On };

  explicit Session(const ModelSource& model, const CompileOptions& options = {});
  Session(const ModelSource& model, const CompileOptions& options, Checks checks);
  /// Here and below, `options.model` is not used with a model that has been read.
  explicit Session(ParsedModel model, const CompileOptions& options = {}, Checks checks = Checks::On);

  /// Links a finished bundle for this machine into the process. It is native code, so it must be trusted. `bundle` is
  /// its folder or, if that holds several, its NAME.json. One with several entries needs the name of one.
  static Session ofBundle(const std::filesystem::path& bundle, const std::string& entry = {});

  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const ModelInfo& info() const;
  /// The inputs have the order, types and shapes of `info().inputs`. Along an axis that varies, inputs and
  /// outputs have their true lengths.
  std::vector<Array> run(const std::vector<Array>& inputs);
  /// Returns the state to its initial value.
  void reset();

 private:
  struct Parts;
  explicit Session(Parts parts);

  std::unique_ptr<Parts> parts_;
};

/// Floats from [-1, 1], quantised integers from their whole range, and other integers, which may be indices, 0 or 1.
std::vector<Array> seededInputs(const ModelInfo& model, uint64_t seed);

struct LayerProfile {
  std::vector<std::string> sources;  ///< The model's node names.
  std::string kernel;
  std::string result;  ///< Such as "int8[1, 25, 5, 64]".
  int64_t macs = 0;    ///< In all the runs that the inference made of it, as is `cost`.
  int64_t weightBytes = 0;
  int64_t resultBytes = 0;
  int64_t cost = 0;
  int64_t modelledCycles = 0;  ///< If the profile has a `chip`.
  /// As in the report and in `--dump program`. The layers that reset a state have ids too, but are not profiled.
  int id = 0;
};

/// What a Cortex-M's modelled time depends on, beyond its core. Code and constants lie in flash, and RAM never waits.
/// What is left open is as on a common chip with that core.
struct Chip {
  std::optional<double> megahertz;
  int waitStates = 0;
  /// The bytes that one read of the flash gives: 4, 8, 16, 32 or 64.
  std::optional<int64_t> flashWidth;
  std::optional<int64_t> codeCacheBytes;
  std::optional<int64_t> dataCacheBytes;
  /// Whether the flash reads the next code before the core asks for it.
  bool prefetch = true;

  bool operator==(const Chip&) const = default;
};

struct Profile {
  /// Instructions on an emulated microcontroller; in this process, each layer's median time.
  enum class Unit : uint8_t { Instructions, Nanoseconds };

  Unit unit = Unit::Nanoseconds;
  std::vector<LayerProfile> layers;
  /// The one for which cycles were modelled, if they were. Only its clock may still be open.
  std::optional<Chip> chip;
  /// For people: what the modelled cycles assume and how far to trust them, or why a microcontroller has none.
  std::string cyclesNote;
};

/// With no inputs given, they are seeded.
Profile profile(const ModelSource& model, const CompileOptions& options = {}, const std::vector<Array>& inputs = {});
Profile profile(ParsedModel model, const CompileOptions& options = {}, const std::vector<Array>& inputs = {});
/// Any chip but the default is refused for a core whose cycles are not modelled.
Profile profile(ParsedModel model, const CompileOptions& options, const std::vector<Array>& inputs, const Chip& chip);

struct Verification {
  struct Output {
    std::string name;
    /// The largest error in any step, as a share of the largest finite magnitude expected; for integers, in counts.
    double error = 0;
    bool agrees = true;
  };

  std::vector<Output> outputs;
  /// Where the results part, if any output disagrees: a layer or an optimisation pass, and how.
  std::optional<std::string> firstDifference;
};

/// Runs the compiled code beside the interpreter, one inference for each list of inputs. Integers must be equal but
/// where a float is rounded at a tie, and each float within what sums that are off by `tolerance` of their own terms
/// could do to it, and within `tolerance` of its tensor's largest magnitude.
Verification verify(const ModelSource& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance = 1e-4);
/// With `awkwardSeed`, four more inferences follow: on masks, boundary values, equal operands and outliers.
Verification verify(const ParsedModel& model, const CompileOptions& options,
                    const std::vector<std::vector<Array>>& steps, double tolerance = 1e-4,
                    std::optional<uint64_t> awkwardSeed = {});
/// On `seededInputs`, and then the awkward ones. By default there is one seeded step, or three for a model with state.
Verification verifySeeded(const ParsedModel& model, const CompileOptions& options, uint64_t seed = 0,
                          std::optional<int64_t> steps = {}, double tolerance = 1e-4);

}  // namespace ingot
