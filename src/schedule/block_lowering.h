#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "schedule/demand.h"
#include "schedule/destinations.h"
#include "schedule/observation/holders.h"
#include "schedule/program_builder.h"

namespace ingot {

/// Turns one graph, the model's or a body, into a block of steps.
class BlockLowering {
 public:
  /// `depth` counts the enclosing loops.
  BlockLowering(const Graph& graph, ProgramBuilder& builder, int depth);

  /// Says where an input lies.
  void bind(Value input, View view);
  /// Says that an input counts the trips of the enclosing loop.
  void bindTrip(Value input, View counter, int64_t trips);
  /// Asks for a value to end up in a place that the block does not read.
  void deliver(Value value, View place);
  /// Asks for a value to end up in the place of an input, for the block's next run.
  void carry(Value value, View place);

  /// Adds the placeholder of a state that an `op::Slide` updates, and gives the place of its initial value.
  View addSlidingState(const State& state);

  Block lower() &&;

 private:
  using Transfer = std::pair<Value, View>;

  void selectKernels();
  /// Gives the last node of each attention the kernel of all its nodes, and takes the others out of the order.
  void fuseAttention(const std::function<bool(const Node&)>& isFree);
  bool suits(Value value, const Layout& layout) const;

  void lowerNode(const Node& node);
  std::optional<View> asView(const Node& node);
  std::optional<View> rowOfTrip(const Node& node);
  void lowerKernel(const Node& node, std::shared_ptr<const Kernel> kernel);
  void lowerAssembly(const Node& node);
  void lowerLoop(const Node& node, const op::Loop& loop);
  void lowerIf(const Node& node, const op::If& choice);
  void noteResults(const Node& node);
  void finishCarried();
  bool isWholeOwnBuffer(const View& view) const;

  void placeBlocksOfSlides();
  void lowerSlide(const Node& node);
  void lowerRing(const Node& node);
  void shiftState(const Node& node, const View& state);
  void finishSlides();

  /// These write no more than is read of the value, or than the prefixes.
  void copy(Value value, const View& from, const View& to, const std::vector<std::string>& sources);
  void fill(Scalar value, const View& to, Prefixes prefixes, const std::vector<std::string>& sources);
  /// Whether any varies, of those whose lengths have been computed. The others become whole.
  bool keepKnown(Prefixes& prefixes, const Shape& shape) const;
  void callWithLengths(std::shared_ptr<const Kernel> kernel, std::vector<View> inputs, const View& output,
                       const std::vector<std::string>& sources);

  const View& viewOf(Value value);
  /// Copies the value if its layout falls short.
  const View& viewOf(Value value, LayoutNeed need);
  const View& copyToNewBuffer(Value value);
  View place(Value result, LayoutNeed need);

  const Graph& graph_;
  ProgramBuilder& builder_;
  int depth_;
  Value trip_;
  int64_t trips_ = 0;
  std::vector<const Node*> order_;
  Demand demand_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
  /// For a node whose kernel also computes others: the sources of them all.
  std::unordered_map<const Node*, std::vector<std::string>> fusedSources_;
  std::vector<bool> lowered_;
  std::unordered_map<Value, LayoutNeed> needs_;
  std::unordered_map<Value, View> views_;
  Destinations destinations_;
  std::vector<Transfer> delivered_;
  std::vector<Transfer> carried_;
  /// Slides, with their states, that are shifted once nothing reads those any more.
  std::vector<std::pair<const Node*, View>> unshifted_;
  /// Buffers from here on belong to this block.
  int firstOwnBuffer_ = 0;
  Block block_;
  Holders holders_;
};

}  // namespace ingot
