#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.h"
#include "kernels/layout.h"
#include "kernels/val.h"

namespace ingot {

/// [begin, end)
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

struct RowRange {
  int axis = 0;
  Range rows;

  bool operator==(const RowRange&) const = default;
};

/// A tensor as generated code sees it: its layout is constant, and its address an argument.
struct Operand {
  Layout layout;
  Val base;
  /// What the address is a multiple of, as far as is known and the target cares; at most a word.
  int alignment = 1;
  /// Empty, or for each axis: how many of its elements the loops of `loops/nest.h` visit, and null for all.
  Vals lengths;

  /// That of the first element of every line along the last axis.
  int alignmentOfLines() const;
  /// The address of an element. Missing trailing indices are 0, and an axis of extent 1 ignores its index.
  Val at(const Vals& indices) const;
};

/// One call of a kernel.
struct KernelArguments {
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// Bytes with the target's alignment, holding anything.
  Val scratch;
  /// For a kernel with a row axis: compute rows [firstRow, firstRow + rowCount) and no others. If an operand is a
  /// ring, `rowCount` divides `firstRow`.
  Val firstRow;
  int64_t rowCount = 0;
  /// What `firstRow` is a multiple of.
  int64_t firstRowStep = 1;
  /// The entry's symbol, which those of its hooks begin with.
  std::string_view entry;
};

/// A value of the graph, or a constant that the kernel made, such as packed weights. The latter is dense, and aligned
/// as the target's regions are; all else is aligned only as its elements.
using Source = std::variant<Value, Tensor>;

const TensorType& typeOf(const Source& source);
/// Null for a value that is computed at run time. It may be sealed.
const Tensor* constantOf(const Source& source);

struct KernelInput {
  Source source;
  LayoutNeed need = LayoutNeed::Any;
};

enum class Goal : uint8_t { Speed, Ram, Size };

struct KernelOptions {
  const Target& target;
  Goal goal = Goal::Speed;
  /// The scratch that is free, since more memory is live at another layer.
  int64_t spareBytes = 0;
  /// The flash that faster code may take beyond the weights' own bytes.
  int64_t spareFlashBytes = 0;
  /// Where the kernel is for a part of a node: all of that node.
  const Node* whole = nullptr;
  /// Where memory is planned already: the scratch that there is.
  int64_t mostScratchBytes = INT64_MAX;
};

/// Applications see these numbers, so a new kind goes at the end.
enum class KernelKind : uint8_t {
  Copy,
  Fill,
  Iota,
  Gather,
  Scatter,
  Map,
  Reduce,
  ReduceWindow,
  Cumulate,
  Conv,
  MatMul,
  TopK,
  Softmax,
  Normalize,
  Custom,
  Fourier,
  Trees,
};

std::string_view nameOf(KernelKind kind);

/// Two kernels for one node round alike if they sum alike.
enum class Summation : uint8_t { Direct, Strands, SlidingWindow, Winograd2, Winograd4, Sparse };

/// An axis of the first output along which kernels of their own can compute ranges, with the same roundings.
struct Partition {
  int axis = 0;
  /// Every part reads all of the first input, where parts of rows would each read all the weights.
  bool sharesInput = false;
  /// What the first input and the output must meet.
  LayoutNeed need = LayoutNeed::Any;
};

enum class Hook : uint8_t;

/// All that the schedule and the code generator may know of what a kernel does.
struct KernelFacts {
  KernelKind kind = KernelKind::Copy;
  int64_t macs = 0;
  Summation summation = Summation::Direct;
  std::optional<Partition> partition;
  /// Other kernels read the weights as this one packed them.
  bool sharesFilter = false;
  /// It has x86's PMADDWD, which VNNI joins with the addition.
  bool multipliesWordPairs = false;
  /// The custom operator's function that it calls, if any.
  std::string importedFunction;
  /// The hook that it calls, if any. Its rows must then be taken in rising order.
  std::optional<Hook> hook;
  /// It does a part of its node's work, which run-time lengths decide.
  bool isBounded = false;
};

struct KernelPart;
struct RunningTotal;

/// Generates the code for one node, whose results are not empty. It is chosen before memory is planned, and tells the
/// planner what it needs. The graph must live until the program is planned, but `emit` does not need it.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// For people, such as "conv 3x3, smlad 4x2". Nothing may depend on it.
  virtual std::string description() const { return std::string(nameOf(facts_.kind)); }
  const KernelFacts& facts() const { return facts_; }
  /// The modelled cycles of a call. Without a row axis, the count means nothing.
  virtual double cycles(int64_t rowCount) const;

  const std::vector<KernelInput>& inputs() const { return inputs_; }
  virtual LayoutNeed outputNeed() const { return LayoutNeed::Any; }
  virtual int64_t scratchBytes(int64_t /*rowCount*/) const { return 0; }

  /// The axis of the first output along which a range can be computed alone. Such a kernel accepts a `Ring` along that
  /// axis of the output, and along the axis that `rowsNeeded` names of an input.
  virtual std::optional<int> rowAxis() const { return std::nullopt; }
  /// The part of an input that a range of output rows reads; nothing stands for all of it.
  virtual std::optional<RowRange> rowsNeeded(size_t /*input*/, Range /*outputRows*/) const { return std::nullopt; }
  /// Whether the first output may lie exactly on this input, given equal shapes, strides and element sizes.
  virtual bool canOverwrite(size_t /*input*/) const { return false; }

  /// For a range along the axis of the `partition`. There is none if it would round differently.
  std::optional<KernelPart> part(Range range, const KernelOptions& options) const;
  /// For a matrix product, the kernel that suits any `count` neighbouring rows. There is none if a constant varies by
  /// row, if the filter is shared, or if it would round differently.
  std::optional<KernelPart> partOfRows(int64_t count, const KernelOptions& options) const;
  /// For a range along an axis of the result, from that range of each input that is not broadcast along it. There is
  /// none if the positions along that axis depend on each other, or if it would round differently.
  std::optional<KernelPart> slice(int axis, Range range, const KernelOptions& options) const;
  std::optional<RunningTotal> asRunningTotal(const KernelOptions& options) const;

  /// The kernel of a part, given the narrower node.
  virtual std::unique_ptr<Kernel> likeThisFor(const Node& node, const KernelOptions& options) const;

  virtual void emit(CodeBuilder& code, const KernelArguments& arguments) const = 0;

  /// Gives the input's position in `KernelArguments::inputs`.
  size_t addInput(Source source, LayoutNeed need = LayoutNeed::Any);

 protected:
  /// Takes the facts that the node gives, and counts its cycles by its elements and its formula.
  Kernel(const Node& node, const KernelOptions& options);
  /// For a kernel that computes no node of its own, and takes about a load and a store for each element of `result`.
  Kernel(KernelKind kind, const TensorType& result, const KernelOptions& options);

  KernelFacts& ownFacts() { return facts_; }

 private:
  const Node* node_ = nullptr;
  KernelFacts facts_;
  Shape resultShape_;
  double cyclesOfAllRows_ = 0;
  std::vector<KernelInput> inputs_;
};

struct KernelPart {
  std::shared_ptr<const Kernel> kernel;
  /// For each of its inputs but the constants, the whole kernel's input that it is, or is that range of.
  std::vector<std::optional<size_t>> origins;
};

}  // namespace ingot
