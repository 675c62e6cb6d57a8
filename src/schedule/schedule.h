#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string_view>

#include "graph/graph.h"
#include "ingot/memory_options.h"
#include "kernels/select.h"
#include "schedule/observation/observe.h"
#include "schedule/program.h"
#include "schedule/row_ports.h"

namespace ingot {

class SharedFilters;

/// In order. Which of them run depends on the options.
inline constexpr auto scheduleStages = std::to_array<std::string_view>(
    {"lower", "observe-layers", "run-in-place", "split-into-tasks", "rows-to-save", "rows-through-cache", "rows-to-fit",
     "divide-into-stints", "stage-weights", "plan-regions"});

/// A state that several entries of a bundle keep in one place.
struct SharedState {
  std::string name;
  std::vector<size_t> entries;
};

struct ScheduleOptions {
  Goal goal = Goal::Speed;
  /// Lets the inference reuse the inputs' memory.
  bool overwriteInputs = false;
  /// Off, no two buffers share memory, so every intermediate result can be inspected afterwards.
  bool reuseMemory = true;
  /// Asks for the fastest schedule whose mutable and activation regions fit, with inputs overwritten. If none does, the
  /// result is the smallest.
  std::optional<int64_t> ramLimit;
  /// Without a limit, the share of the modelled cycles that a microcontroller may spend to save RAM.
  double slowdownForRam = 0;
  /// What faster kernels may take beyond the weights' own bytes. An interpreter's code for convolutions takes more than
  /// this default, so a bundle stays the smaller.
  int64_t spareFlashBytes = 32 << 10;
  /// Becomes `Program::threads`, unless the schedule is one to save RAM.
  int threads = 0;
  RowPortNames rowPorts;
  /// Becomes `Program::yieldCycles`.
  int64_t yieldCycles = 0;
  /// The least for the regions and the placeholders.
  int64_t alignment = 1;
  /// Whatever else is asked, the inputs survive, and so the working memory is all in the activations.
  bool keepInputs = false;
  /// The states count among the inputs, so the caller gives them their first values, and nothing resets them.
  bool statesAreInputs = false;
  /// Those that other graphs of the bundle use too.
  const SharedFilters* sharedFilters = nullptr;
  /// If given, chooses the layers whose operands the application is to see.
  LayerFilter isObserved;
  /// Sees the program after each stage.
  std::function<void(std::string_view stage, const Program&)> afterStage;
  /// `schedule` reads only its `stagingBytes`. The rest, and the fields below, are for `scheduleEntries`.
  MemoryOptions memory;
  /// The constant region begins with so many bytes that no program reads.
  int64_t prefaceBytes = 0;
  /// Each has the same type and layout in all its entries.
  std::vector<SharedState> sharedStates;
  /// A key for each entry, the same for those of one model and signature. If empty, all are of one.
  std::vector<std::string> sources;
};

/// Picks a kernel for each node, places the tensors, computes layers by rows if memory is short, plans the regions and
/// verifies the plan. It takes any valid graph, optimised or not.
Program schedule(const Graph& graph, const Target& target, const ScheduleOptions& options = {});

}  // namespace ingot
