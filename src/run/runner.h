#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/codegen.h"
#include "cycles/board.h"
#include "run/memory_image.h"
#include "run/row_port_store.h"

namespace ingot {

struct RunOptions {
  /// Fills the activations with garbage before each inference, and afterwards checks the bytes around the regions and
  /// that the inputs survived.
  bool checked = true;
  /// Measures `Measurements::calls`, in code that was generated after `addTimers`.
  bool profile = false;
  /// For a profile of a Cortex-M, gives `Measurements::cycles`.
  std::optional<cycles::Board> board;
};

/// Each is `void TIMER(int call)`, where `call` is a position in `Measurements::calls`.
inline constexpr const char* startTimerSymbol = "ingot_start_timer";
inline constexpr const char* stopTimerSymbol = "ingot_stop_timer";

/// Puts those two around each call of the inference.
void addTimers(const Program& program, DebugPlan& plan);

struct Tally {
  int64_t cost = 0;  ///< Instructions on an emulated microcontroller, and otherwise nanoseconds.
  int64_t runs = 0;
};

/// Of the last inference.
struct Measurements {
  /// The stack's high-water mark, where an emulator ran it without profiling.
  std::optional<int64_t> stackBytes;
  /// In the order of the listing. Tasks that run at once count as the first of them.
  std::vector<Tally> calls;
  /// Modelled, for each of the calls and the steps that lead to it; unless this machine's QEMU cannot load the model.
  std::vector<int64_t> cycles;
  std::string whyNoCycles;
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
  /// The memory image begins with `headerBytes`, in a profile with room for the tallies after those, and then
  /// with the ports that go by rows.
  Runner(ObjectCode code, const Program& program, const Target& target, const RunOptions& options, int64_t headerBytes);

  /// Calls the reset entry if asked, and then the inference; gives the first status that is not 0. The tallies
  /// arrive as zeros.
  virtual int invoke(bool resetFirst, Measurements& measurements) = 0;

  const MemoryImage& memory() const { return memory_; }
  const RowPortStore& rowPorts() const { return rowPorts_; }

 private:
  void checkInputs(std::span<const Tensor> inputs) const;
  std::span<std::byte> bytesOf(const Placeholder& placeholder) const;

  ObjectCode code_;
  RowPortStore rowPorts_;
  /// Where those begin in the image.
  int64_t rowPortsOffset_;
  MemoryImage memory_;
  std::vector<Placeholder> inputs_;
  std::vector<Placeholder> outputs_;
  bool checked_;
  bool inputsSurvive_;
  bool hasState_;
  bool needsReset_;
  Measurements measurements_;
};

/// Refuses a target whose code cannot be run, or profiled, on this machine.
void checkRunnable(const Target& target, bool profile);

/// The entry of any code that is to run elsewhere than in this process.
inline constexpr const char* runnableEntry = "model";

/// Runs the code as it is: in this process if it can be loaded here, and otherwise as a program of its own.
std::unique_ptr<Runner> makeRunner(ObjectCode code, const Program& program, const Target& target,
                                   const RunOptions& options = {});

}  // namespace ingot
