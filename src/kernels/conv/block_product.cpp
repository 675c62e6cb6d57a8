// Each lane of a vector is one column, and holds a word of its codes. A shift and a mask leave one code in the lane, or
// one in each of its bytes or halves, so no sum crosses lanes. The columns lie in panels of one vector, whatever the
// number of rows, so that all the kernels of one matrix share its bytes. A few panels that lie far apart go at once.
#include <algorithm>

#include <fmt/core.h>

#include "graph/block_weights.h"
#include "graph/tensor_buffer.h"
#include "kernels/conv/line_kernel.h"
#include "kernels/generators.h"
#include "kernels/lanes.h"
#include "kernels/loops/nest.h"
#include "kernels/scalar/cast.h"
#include "kernels/tiles/code_dots.h"
#include "kernels/tiles/tile.h"
#include "support/arithmetic.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// [rows, columns] as [panels, rows, width], with zeros after the last column.
Tensor inPanels(const Tensor& matrix, int64_t width) {
  const int64_t columns = matrix.shape().back();
  const int64_t rows = matrix.elements() / columns;
  const int size = sizeOf(matrix.dtype());
  TensorBuffer panels({matrix.dtype(), {ceilDiv(columns, width), rows, width}});
  for (int64_t first = 0; first < columns; first += width) {
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(matrix.data().data() + (row * columns + first) * size, std::min(width, columns - first) * size,
                  panels.address(first * rows + row * width));
    }
  }
  return std::move(panels).finish();
}

/// The scales of a model that was trained in 16 bits often lose nothing in float16.
Tensor narrowestScales(const Tensor& scales, const Target& target) {
  if (scales.dtype() == DType::F16 || !widensFloat16(target)) return scales;
  const Tensor narrow = scales.converted(DType::F16);
  return narrow.converted(scales.dtype()) == scales ? narrow : scales;
}

class BlockProductKernel final : public LineKernel {
 public:
  BlockProductKernel(const Node& node, const KernelOptions& options)
      : LineKernel(node, /*sumBounds=*/std::nullopt,
                   options.goal != Goal::Size && options.target.registers(DType::F32) >= 16 ? 4 : 1, options),
        op_(*node.as<op::BlockMatMul>()),
        depth_(node.operands[0].shape().back()),
        lanes_(options.target.lanes(DType::F32)),
        codes_(addInput(inPanels(*node.operands[1].stored(), lanes_))),
        scales_(addInput(inPanels(narrowestScales(*node.operands[2].stored(), options.target), lanes_))) {
    const Tensor& zeros = *node.operands[3].stored();
    if (zeros.elements() == 1) {
      commonZero_ = static_cast<double>(zeros.at(0).integer());
    } else {
      zeros_ = addInput(inPanels(zeros, lanes_));
    }
    ownFacts().partition = Partition{.axis = node.results[0].rank() - 1, .sharesInput = true};

    const std::optional<CodeDot> dot = dotFor(options.target);
    name_ = dot ? dot->name : "fma";
    const Work step{.simple = 2 + 2 * softFloatCycles(DType::F32, options.target),
                    .floatMultiplyAdds = 1,
                    .loads = 1,
                    .onVectors = lanes_ > 1};
    const int64_t steps = ceilDiv(shape().back(), lanes_) * depth_ / codesInLane(dot);
    setCyclesOfLine(cyclesOf(step, options.target.core()) * static_cast<double>(steps));
  }

  std::string description() const override {
    return fmt::format("matmul, {} bits in blocks of {}, {}", op_.bits, op_.block, name_);
  }

  int64_t scratchBytes(int64_t rowCount) const override {
    return op_.roundsInput ? linesAtOnce(rowCount) * wordsOfRoundedRow() * sizeOf(DType::F32) : 0;
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    forEachFewLines(code, arguments,
                    [&](const LinePositions& at, int64_t count) { emitRows(code, arguments, at, count); });
  }

 private:
  /// The inputs that are rounded at once. It divides a block, and a word's codes divide it.
  static constexpr int piece = 16;

  /// A row of the first factor as the sums read it. The others are null unless it is rounded.
  struct Row {
    Val values;
    /// For each block, what a step of the values is worth.
    Val steps;
    /// For each block, minus the sum of the values; times the zero, if that is common to all weights.
    Val corrections;
  };

  /// It is asked again as the code is generated, since the variants of a target differ in it.
  std::optional<CodeDot> dotFor(const Target& target) const {
    return op_.roundsInput ? codeDotFor(target, op_.bits) : std::nullopt;
  }
  static int codesInLane(const std::optional<CodeDot>& dot) { return dot ? 4 / sizeOf(dot->element) : 1; }

  int64_t blocks() const { return depth_ / op_.block; }
  int64_t wordsOfRoundedRow() const { return depth_ + 2 * blocks(); }

  void emitRows(CodeBuilder& code, const KernelArguments& arguments, const LinePositions& at, int64_t count) const {
    const std::optional<CodeDot> dot = dotFor(code.target());
    const auto input = [&](Val row) { return arguments.inputs[0].at(at(row)); };
    if (op_.roundsInput) repeat(code, count, [&](Val row) { round(input(row), roundedRow(arguments, row), dot); });
    std::vector<Row> rows;
    for (int64_t i = 0; i < count; ++i) {
      const Val row = indexConstant(code, i);
      rows.push_back(op_.roundsInput ? roundedRow(arguments, row) : Row{input(row)});
    }
    forEachPanels(code, count, [&](const Vals& columns, int lastWidth) {
      const Vals sums = sumPanels(arguments, rows, columns, dot);
      const int64_t panels = std::ssize(columns);
      for (int64_t i = 0; i < std::ssize(sums); ++i) {
        finish(arguments, at(indexConstant(code, i / panels)), columns[i % panels],
               takeLanes(sums[i], 0, i % panels == panels - 1 ? lastWidth : lanes_));
      }
    });
  }

  /// `body` gets the first columns of some panels, and the width of the last of them.
  void forEachPanels(CodeBuilder& code, int64_t rows, const std::function<void(const Vals&, int)>& body) const {
    const int64_t atOnce = rows == 1 && code.target().core().caches ? strandsOfMemory : 2;
    const int64_t length = shape().back() / lanes_ / atOnce;
    repeat(code, length, [&](Val trip) {
      Vals columns;
      for (int64_t i = 0; i < atOnce; ++i) columns.push_back((trip + i * length) * lanes_);
      body(columns, lanes_);
    });
    Vals rest;
    for (int64_t column = length * atOnce * lanes_; column < shape().back(); column += lanes_)
      rest.push_back(indexConstant(code, column));
    if (!rest.empty()) body(rest, static_cast<int>((shape().back() - 1) % lanes_ + 1));
  }

  Row roundedRow(const KernelArguments& arguments, Val row) const {
    const Val values = reinterpret(arguments.scratch, DType::F32) + row * wordsOfRoundedRow();
    return {values, values + depth_, values + (depth_ + blocks())};
  }

  /// Integers are stored in the order in which the masks give the codes.
  void round(Val input, const Row& row, const std::optional<CodeDot>& dot) const {
    CodeBuilder& code = *input.builder;
    const int perWord = op_.codesPerWord();
    const int group = codesInLane(dot);
    const auto sourceOf = [&](int i) {
      return i / perWord * perWord + i % perWord / group + i % group * (perWord / group);
    };
    const Val none = constant(code, Scalar::ofInteger(DType::I32, 0), piece);
    const auto larger = [](Val a, Val b) { return max(a, b); };
    repeat(code, blocks(), [&](Val block) {
      const Val first = block * op_.block;
      // As integers, magnitudes keep their order, and NaN is the largest.
      const Vals sizes = repeat(code, op_.block / piece, {none}, [&](Val i, const Vals& most) {
        return Vals{larger(most[0], asSigned(load(input + first + i * piece, piece)) & INT32_MAX)};
      });
      const Val largest = reinterpret(foldLanes(sizes[0], larger), DType::F32);
      const Val inverse = select(largest >= leastRoundedInput, like(largest, stepsOfRoundedInput) / largest, 0);
      const Vals totals = repeat(code, op_.block / piece, {none}, [&](Val i, const Vals& total) {
        const Val position = first + i * piece;
        // The last place of this sum is worth 1, so its low byte is the rounded number.
        const Val shifted = load(input + position, piece) * inverse + 0x1.8p23;
        const Val whole = convert(convert(asSigned(shifted), DType::I8), DType::I32);
        if (dot) {
          store(reinterpret(row.values, dot->element) + position,
                pickLanes(convert(whole, dot->element), piece, sourceOf));
        } else {
          store(row.values + position, convert(whole, DType::F32));
        }
        return Vals{total[0] + whole};
      });
      store(row.steps + block, largest / stepsOfRoundedInput);
      if (!dot) return;
      const Val total = convert(foldLanes(totals[0], [](Val a, Val b) { return a + b; }), DType::F32);
      store(row.corrections + block, total * (zeros_ ? -1 : -commonZero_));
    });
  }

  /// For each row in turn, the sums of the panels that begin at `columns`.
  Vals sumPanels(const KernelArguments& arguments, std::span<const Row> rows, const Vals& columns,
                 const std::optional<CodeDot>& dot) const {
    CodeBuilder& code = *columns[0].builder;
    const size_t panels = columns.size();
    const Vals none(rows.size() * panels, constant(code, Scalar::ofReal(DType::F32, 0), lanes_));
    return repeat(code, blocks(), none, [&](Val block, Vals totals) {
      const auto placeOf = [&](size_t input, Val column, int64_t vectorsOfBlock) {
        return arguments.inputs[input].base + (column * blocks() + block * lanes_) * vectorsOfBlock;
      };
      const auto ofColumns = [&](size_t input) {
        Vals values;
        for (const Val column : columns)
          values.push_back(emitCast(load(placeOf(input, column, 1), lanes_), DType::F32));
        return values;
      };
      Vals words;
      for (const Val column : columns) words.push_back(placeOf(codes_, column, op_.block / op_.codesPerWord()));
      const auto zeros = [&] { return zeros_ ? ofColumns(*zeros_) : Vals(panels, like(none[0], commonZero_)); };
      Vals sums = dot ? sumIntegers(words, rows, block, *dot) : sumFloats(words, rows, block, zeros());
      const Vals scales = ofColumns(scales_);
      const Vals lateZeros = dot ? zeros() : Vals();
      for (size_t i = 0; i < sums.size(); ++i) {
        const Row& row = rows[i / panels];
        if (dot) {
          const Val correction = load(row.corrections + block);
          sums[i] = zeros_ ? multiplyAdd(lateZeros[i % panels], correction, sums[i]) : sums[i] + correction;
        }
        const Val scale = row.steps ? scales[i % panels] * load(row.steps + block) : scales[i % panels];
        totals[i] = multiplyAdd(sums[i], scale, totals[i]);
      }
      return totals;
    });
  }

  /// Shows `body` each panel's codes of `count` inputs, `group` in a lane, with the number of inputs that came before.
  /// They begin at a panel's word `firstWord`.
  void forEachStep(const Vals& words, Val firstWord, int count, int group,
                   const std::function<void(int, const Vals&)>& body) const {
    const int perWord = op_.codesPerWord();
    uint32_t mask = 0;
    for (int i = 0; i < group; ++i) mask |= ((1U << op_.bits) - 1) << (32 / group * i);
    for (int word = 0; word < count / perWord; ++word) {
      Vals loaded;
      for (const Val panel : words) loaded.push_back(load(panel + (firstWord + word) * lanes_, lanes_));
      for (int step = 0; step < perWord / group; ++step) {
        Vals codes;
        for (const Val x : loaded) codes.push_back(asSigned((x >> (step * op_.bits)) & mask));
        body(word * perWord + step * group, codes);
      }
    }
  }

  /// Of one block's codes, with their zeros still in them.
  Vals sumIntegers(const Vals& words, std::span<const Row> rows, Val block, const CodeDot& dot) const {
    CodeBuilder& code = *block.builder;
    const int run = op_.block % (2 * piece) == 0 ? 2 * piece : piece;
    const int group = codesInLane(dot);
    const Vals none(rows.size() * words.size(), constant(code, Scalar::ofInteger(DType::I32, 0), lanes_));
    Vals sums = repeat(code, op_.block / run, none, [&](Val trip, Vals totals) {
      const Val first = block * (op_.block / group) + trip * (run / group);
      Vals partial(none.size(), constant(code, Scalar::ofInteger(DType::I32, 0), lanes_ * dot.partialRegisters));
      forEachStep(words, trip * (run / op_.codesPerWord()), run, group, [&](int k, const Vals& codes) {
        for (size_t row = 0, sum = 0; row < rows.size(); ++row) {
          const Val x = splat(load(reinterpret(rows[row].values, DType::I32) + first + k / group), lanes_);
          for (size_t i = 0; i < codes.size(); ++i, ++sum) partial[sum] = dot.step(partial[sum], codes[i], x);
        }
      });
      for (size_t i = 0; i < totals.size(); ++i) totals[i] = totals[i] + dot.finish(partial[i]);
      return totals;
    });
    for (Val& sum : sums) sum = convert(sum, DType::F32);
    return sums;
  }

  /// Of one block's codes less their zeros.
  Vals sumFloats(const Vals& words, std::span<const Row> rows, Val block, const Vals& zeros) const {
    CodeBuilder& code = *block.builder;
    const int run = op_.codesPerWord();
    const size_t panels = words.size();
    return repeat(code, op_.block / run, Vals(rows.size() * panels, like(zeros[0], 0)), [&](Val trip, Vals sums) {
      const Val first = block * op_.block + trip * run;
      forEachStep(words, trip, run, 1, [&](int k, Vals weights) {
        for (size_t i = 0; i < panels; ++i) weights[i] = convert(weights[i], DType::F32) - zeros[i];
        for (size_t i = 0; i < sums.size(); ++i)
          sums[i] = multiplyAdd(weights[i % panels], load(rows[i / panels].values + first + k), sums[i]);
      });
      return sums;
    });
  }

  void finish(const KernelArguments& arguments, const Vals& position, Val column, Val sums) const {
    const auto stride = [&](const Operand& tensor) { return strideOf(tensor, shape().size() - 1); };
    const auto address = [&](const Operand& tensor) { return tensor.at(position) + column * stride(tensor); };
    Vals values{sums};
    for (const Operand& operand : epilogue().withOperands({}, arguments))
      values.push_back(loadStrided(address(operand), sums.lanes(), stride(operand)));
    const Val result = splat(epilogue().emit(*sums.builder, arguments, values), sums.lanes());
    storeStrided(address(arguments.outputs[0]), result, stride(arguments.outputs[0]));
  }

  op::BlockMatMul op_;
  int64_t depth_;
  int lanes_;
  size_t codes_;
  size_t scales_;
  std::optional<size_t> zeros_;
  double commonZero_ = 0;
  std::string_view name_;
};

}  // namespace

std::unique_ptr<Kernel> makeBlockProductKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<BlockProductKernel>(node, options);
}

}  // namespace ingot
