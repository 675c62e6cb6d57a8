// A graph made concrete: which kernels run in which order, and where every byte lies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.h"
#include "ingot/offset_planner.h"
#include "kernels/kernel.h"
#include "schedule/address_spaces.h"

namespace ingot {

struct Buffer {
  std::string name;
  Region region = Region::Activations;
  int64_t bytes = 0;
  int64_t alignment = 1;
  int64_t offset = 0;  ///< In the region.
  Tensor contents;     ///< Of a constant, in the host's byte order.
  /// A ring whose rows are used up in the trip that makes them, so that it is free for the rest of the loop.
  bool lastsOneTrip = false;
};

/// Bytes that a view's own buffer says to add to its offset.
struct Displacement {
  /// Of the int32 that holds them.
  int64_t offset = 0;
  /// They are a multiple of `unit`, from 0 to `most`.
  int64_t unit = 1;
  int64_t most = 0;

  bool operator==(const Displacement&) const = default;
};

struct View {
  int buffer = 0;
  int64_t offset = 0;  ///< Of the first element in the buffer, in bytes.
  Layout layout;
  /// The bytes that each trip of an enclosing `Repeat` adds to the offset, outermost first; missing ones are 0.
  Dims advance;
  std::optional<Displacement> displacement;

  bool operator==(const View&) const = default;
};

/// When a call in a `Repeat` runs, if not on every trip, and how its rows move on from one run to the next.
struct Pace {
  int64_t start = 0;
  int64_t period = 1;
  int64_t runs = 0;
  int64_t rowAdvance = 0;

  int64_t tripOf(int64_t run) const { return start + run * period; }
  bool operator==(const Pace&) const = default;
};

/// One of some consecutive calls that may run at once: none touches what another writes. A task has no ring, so its
/// rows may be any range.
struct Task {
  int index = 0;
  int count = 1;
};

/// What a call does without giving way. It is made again for the next rows until all are done, the last time perhaps
/// for fewer.
struct Stint {
  int64_t rows = 0;
  int64_t cycles = 0;  ///< Modelled.
};

/// The calls of an observed layer are never in a row loop, divided or run in place.
enum class Observation : uint8_t {
  None,
  Shown,  ///< The application sees its operands, which are dense and apart.
  Copy,   ///< It makes them so.
};

struct Call {
  std::shared_ptr<const Kernel> kernel;
  std::vector<View> inputs;
  std::vector<View> outputs;
  std::optional<View> scratch;
  /// Along the kernel's row axis, if it has one; those of the first run, if the call is paced.
  Range rows;
  std::optional<Pace> pace;
  /// The layer that this call is, or is part of.
  int layer = 0;
  std::optional<Task> task;
  Observation observation = Observation::None;
  /// In an inference that gives way.
  std::optional<Stint> stint;
};

struct Step;
using Block = std::vector<Step>;

struct Repeat {
  int64_t trips = 0;
  /// A bool that is read before each trip; false ends the loop.
  std::optional<View> condition;
  /// An int32 that receives the trip's number before each trip.
  std::optional<View> counter;
  Block body;
};

struct Branch {
  View condition;
  Block thenBlock;
  Block elseBlock;
};

struct Step {
  std::variant<Call, Repeat, Branch> action;
};

/// One of the model's tensors, in the buffer of an output of a layer's last call.
struct HeldTensor {
  std::shared_ptr<const TensorName> name;
  size_t output = 0;
  int64_t offset = 0;  ///< In the buffer.
  Layout layout;
};

/// What a profile or a report has one row for.
struct Layer {
  std::vector<std::string> sources;  ///< The model's node names.
  /// For people. Nothing may depend on it.
  std::string description;
  KernelKind kind = KernelKind::Copy;
  TensorType result;
  int64_t macs = 0;  ///< In one run of the layer.
  /// The model's names, or null, for its kernel's inputs and outputs. Empty if it only moves data.
  std::vector<std::shared_ptr<const TensorName>> inputNames;
  std::vector<std::shared_ptr<const TensorName>> outputNames;
  /// Those that are complete once it has run.
  std::vector<HeldTensor> tensors;
};

/// Of a port that the application gives or takes a few rows at a time. A row is the dense tensor of all the elements
/// with one index along the axis.
struct PortRows {
  int axis = 0;
  int index = 0;  ///< Among the inputs, or the outputs.
  int layer = 0;  ///< The one that calls the hook.
};

/// An input, output or state: a dense tensor at an offset in a region.
struct Placeholder {
  std::string name;
  TensorType type;
  int64_t offset = 0;
  std::optional<Quantization> quantization;
  int buffer = 0;
  /// With these, it has no place there, and its buffer is empty.
  std::optional<PortRows> rows;
  Region region = Region::Mutable;
  std::vector<VaryingAxis> varying;
  std::optional<Streaming> streaming;
  /// A state that lies where the other entries' shared states of its name do.
  bool isShared = false;
};

struct Program {
  std::vector<Buffer> buffers;
  std::vector<Layer> layers;
  std::vector<Placeholder> inputs;
  std::vector<Placeholder> outputs;
  std::vector<Placeholder> states;
  Regions regions;
  bool inputsSurvive = true;
  /// The most tasks that may run at once, or 0 for a program without a parallel entry.
  int threads = 0;
  /// The most modelled cycles that an inference takes without giving way, or 0 if it never does.
  int64_t yieldCycles = 0;
  /// Pairs of buffers that a row loop lets share memory while it ends one and begins the other.
  std::vector<PermittedOverlap> overlaps;

  Block inference;
  /// Gives the states their initial values. It is exported if there are states.
  Block reset;

  bool sharesState() const { return std::ranges::any_of(states, &Placeholder::isShared); }
  bool isConstant(int buffer) const { return regions[buffers[buffer].region].isConstant(); }
};

/// A listing for people: the buffers with their offsets, then the steps.
std::string toString(const Program& program);
/// One line, for a message.
std::string toString(const Layer& layer);

}  // namespace ingot
