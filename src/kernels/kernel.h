#pragma once

#include <cstdint>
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
};

/// A value of the graph, or a constant that the kernel made, such as packed weights. The latter is dense, and aligned
/// as the target's regions are; all else is aligned only as its elements.
using Source = std::variant<Value, Tensor>;

const TensorType& typeOf(const Source& source);
/// Null for a value that is computed at run time.
const Tensor* constantOf(const Source& source);

struct KernelInput {
  Source source;
  LayoutNeed need = LayoutNeed::Any;
};

/// Generates the code for one node, whose results are not empty. It is chosen before memory is planned, and tells the
/// planner what it needs. It keeps no reference to the graph but the `Value`s of its inputs, which only planning reads.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// For people, such as "conv 3x3, smlad 4x2".
  virtual std::string description() const = 0;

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

  virtual void emit(CodeBuilder& code, const KernelArguments& arguments) const = 0;

  /// Gives the input's position in `KernelArguments::inputs`.
  size_t addInput(Source source, LayoutNeed need = LayoutNeed::Any);

 private:
  std::vector<KernelInput> inputs_;
};

}  // namespace ingot
