// A matrix product of which any extent may be known only at run time, as attention has them. It reads both factors
// where they lie, so that a cache is never copied.
#include <algorithm>
#include <array>
#include <utility>

#include "kernels/bounded/choices.h"
#include "kernels/bounded/ladder.h"
#include "kernels/lanes.h"
#include "kernels/loops/access.h"
#include "kernels/loops/bound_formula.h"
#include "kernels/loops/nest.h"
#include "kernels/scalar/cast.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

Val countOf(CodeBuilder& code, const LoopAxis& axis) {
  return axis.length ? axis.length : indexConstant(code, axis.extent);
}

/// `body` gets the pointers of each block, and its size.
void forEachBlockOf(const Vals& pointers, const LoopAxis& axis, std::span<const int64_t> sizes,
                    const std::function<void(const Vals&, int)>& body) {
  const auto visit = [&](Val start, int64_t size) { body(advanced(pointers, axis, start), static_cast<int>(size)); };
  if (!axis.length) return forEachBlock(*pointers[0].builder, axis.extent, sizes[0], visit);
  const Ladder ladder = exactLadder(sizes, axis.extent);
  descend(ladder, axis.length, axis.extent, [&](Val start, size_t rung) { visit(start, ladder[rung].size); });
}

class OpenProductKernel final : public Kernel {
 public:
  OpenProductKernel(const Node& node, const Workload& workload, const KernelOptions& options)
      : Kernel(node, options),
        workload_(workload),
        product_(node.as<op::MatMul>()->product),
        working_(arithmeticType(product_.accumulator)),
        epilogue_(bindOperandsAndEpilogue(node, std::nullopt, *this, options)),
        results_(workload.results, node.results[0].shape, *this),
        depth_(workload.combined, node.operands[0].shape(), *this),
        cyclesOfSums_(static_cast<double>(facts().macs) / options.target.lanes(working_) *
                      (options.target.core().inOrder ? 3 : 0.75)) {
    ownFacts().isBounded = true;
    const Shape& shape = node.results[0].shape;
    for (int axis = 0; axis + 2 < std::ssize(shape) && !facts().partition; ++axis) {
      if (shape[axis] > 1 && !workload.results[axis].varies(shape[axis])) ownFacts().partition = Partition{axis};
    }
  }

  std::string description() const override { return "matmul, open, by length"; }
  double cycles(int64_t rowCount) const override { return Kernel::cycles(rowCount) + cyclesOfSums_; }
  bool canOverwrite(size_t input) const override { return epilogue_.isOperand(input); }

  std::unique_ptr<Kernel> likeThisFor(const Node& node, const KernelOptions& options) const override {
    return makeOpenProductKernel(node, workload_, options);
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    std::vector<Operand> tensors =
        epilogue_.withOperands({arguments.inputs[Left], arguments.inputs[Right], arguments.outputs[0]}, arguments);
    tensors[0].lengths = results_.emit(arguments);
    LoopAxes batches = axesOf(tensors[Result].layout.type.shape, tensors);
    Matrices axes{.columns = takeAxis(batches, batches.size() - 1), .rows = takeAxis(batches, batches.size() - 1)};
    axes.depth = {tensors[Left].layout.type.shape.back(),
                  {std::exchange(axes.columns.strides[Left], 0), std::exchange(axes.rows.strides[Right], 0)},
                  depth_.emit(arguments).back()};

    const int64_t lanes = code.target().lanes(working_);
    const bool alongDepth = lanes > 1 && axes.depth.strides[Right] == 1 && axes.depth.extent >= lanes;
    // As many sums as the registers hold.
    const int64_t side = lanes > 1 || code.target().hasFloatUnit(working_) ? 4 : 2;
    const Dims widths = alongDepth || lanes == 1 ? Dims{side} : Dims{2 * lanes, lanes};
    const Dims heights{alongDepth ? side - 1 : side};
    forEachPosition(basesOf(tensors), batches, [&](const Vals& matrix) {
      forEachBlockOf(matrix, axes.columns, widths, [&](const Vals& panel, int columns) {
        forEachBlockOf(panel, axes.rows, heights, [&](const Vals& at, int rows) {
          const Cell cell{axes, at, rows, columns};
          finish(arguments, cell, alongDepth ? sumAlongDepth(cell, static_cast<int>(lanes)) : sumAlongColumns(cell));
        });
      });
    });
  }

 private:
  /// The tensors of a loop: the factors, the result, and the epilogue's operands.
  enum Role : uint8_t { Left, Right, Result };

  struct Matrices {
    LoopAxis columns;
    LoopAxis rows;
    /// Of the factors alone.
    LoopAxis depth;
  };

  struct Cell {
    const Matrices& axes;
    const Vals& at;
    int rows;
    int columns;

    CodeBuilder& code() const { return *at[0].builder; }
    Val left(int row, Val k) const { return at[Left] + row * axes.rows.strides[Left] + k * axes.depth.strides[Left]; }
    Val right(int column, Val k) const {
      return at[Right] + column * axes.columns.strides[Right] + k * axes.depth.strides[Right];
    }
  };

  Val loadFactor(Role role, Val pointer, Spacing spacing) const {
    const Val x = splat(emitCast(emitCast(loadRow(pointer, spacing), product_.accumulator), working_), spacing.count);
    const int64_t zero = role == Left ? product_.inputZero : product_.filterZero;
    return zero == 0 ? x : x - zero;
  }

  Vals zeros(CodeBuilder& code, int count, int lanes) const {
    return Vals(count, constant(code, Scalar::ofInteger(working_, 0), lanes));
  }

  /// Gives a vector for each row. Adds to `sums` the terms from `first` on.
  Vals addAlongColumns(const Cell& cell, Val first, const Vals& sums) const {
    return cell.code().loop(first, countOf(cell.code(), cell.axes.depth), 1, sums, [&](Val k, Vals next) {
      const Val right = loadFactor(Right, cell.right(0, k), {cell.columns, cell.axes.columns.strides[Right]});
      for (int row = 0; row < cell.rows; ++row) {
        next[row] = multiplyAdd(loadFactor(Left, cell.left(row, k), {cell.columns, 0}), right, next[row]);
      }
      return next;
    });
  }

  Vals sumAlongColumns(const Cell& cell) const {
    return addAlongColumns(cell, indexConstant(cell.code(), 0), zeros(cell.code(), cell.rows, cell.columns));
  }

  /// For a transposed right factor.
  Vals sumAlongDepth(const Cell& cell, int lanes) const {
    CodeBuilder& code = cell.code();
    const LoopAxis& depth = cell.axes.depth;
    const Val end = quotient(countOf(code, depth), lanes) * lanes;
    const auto step = [&](Val k, Vals next) {
      Vals lefts;
      for (int row = 0; row < cell.rows; ++row)
        lefts.push_back(loadFactor(Left, cell.left(row, k), {lanes, depth.strides[Left]}));
      for (int column = 0; column < cell.columns; ++column) {
        const Val right = loadFactor(Right, cell.right(column, k), {lanes, 1});
        for (int row = 0; row < cell.rows; ++row) {
          Val& sum = next[row * cell.columns + column];
          sum = multiplyAdd(lefts[row], right, sum);
        }
      }
      return next;
    };
    const Vals parts =
        code.loop(indexConstant(code, 0), end, lanes, zeros(code, cell.rows * cell.columns, lanes), step);
    Vals sums;
    for (int row = 0; row < cell.rows; ++row) {
      // Adding neighbours halves each column's lanes, for all the columns at once.
      Val sum = joinLanes(std::span(parts).subspan(row * cell.columns, cell.columns));
      while (sum.lanes() > cell.columns)
        sum = takeLanes(sum, 0, sum.lanes() / 2, 2) + takeLanes(sum, 1, sum.lanes() / 2, 2);
      sums.push_back(sum);
    }
    return depth.length || depth.extent % lanes != 0 ? addAlongColumns(cell, end, sums) : sums;
  }

  void finish(const KernelArguments& arguments, const Cell& cell, const Vals& sums) const {
    for (int row = 0; row < cell.rows; ++row) {
      const Vals at = advanced(cell.at, cell.axes.rows, indexConstant(cell.code(), row));
      const auto spacing = [&](size_t tensor) { return Spacing{cell.columns, cell.axes.columns.strides[tensor]}; };
      Vals values{emitCast(sums[row], product_.accumulator)};
      for (size_t tensor = Result + 1; tensor < at.size(); ++tensor)
        values.push_back(loadRow(at[tensor], spacing(tensor)));
      storeRow(at[Result], spacing(Result), epilogue_.emit(cell.code(), arguments, values));
    }
  }

  Workload workload_;
  Product product_;
  DType working_;
  BoundFormula epilogue_;
  BoundPrefixes results_;
  BoundPrefixes depth_;
  double cyclesOfSums_;
};

}  // namespace

std::unique_ptr<Kernel> makeOpenProductKernel(const Node& node, const Workload& workload,
                                              const KernelOptions& options) {
  return std::make_unique<OpenProductKernel>(node, workload, options);
}

}  // namespace ingot
