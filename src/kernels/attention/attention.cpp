#include "kernels/attention/attention.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <utility>

#include "kernels/attention/matrix.h"
#include "kernels/estimate.h"
#include "kernels/lanes.h"
#include "kernels/scalar/functions.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

constexpr int64_t queriesOfTile = 6;
/// So many share each fetch of the keys and values.
constexpr int64_t queriesOfBlock = 4 * queriesOfTile;
/// So many values stay in the first cache while a block's tiles pass, or are skipped together.
constexpr int64_t keysOfChunk = 64;
/// The exponential of anything less is 0.
constexpr double vanishingScore = -110;

/// How a call divides its work, and where the parts of its scratch begin, in floats.
struct AttentionPlan {
  int64_t blockRows = 0;
  int64_t tileRows = 0;
  /// The columns of a tile.
  int64_t panel = 0;
  /// Whether a head's keys and values are copied to scratch once, for all its blocks.
  bool packsHead = false;
  int64_t pitchOfScores = 0;

  int64_t queries = 0;
  int64_t keys = 0;
  int64_t values = 0;
  int64_t scores = 0;
  /// For each row its peak, and later the reciprocal of its sum.
  int64_t folds = 0;
  /// For each key, the bits of all its weights.
  int64_t used = 0;
  int64_t sums = 0;
  int64_t end = 0;
};

/// Heads are divided where there are several, since each call goes over all the keys of its heads.
int rowAxisOfAttention(const Shape& result) {
  const auto most = std::max_element(result.begin(), result.end() - 2);
  return static_cast<int>((most != result.end() - 2 && *most > 1 ? most : result.end() - 2) - result.begin());
}

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Attention& attention, const KernelOptions& options)
      : Kernel(KernelKind::MatMul, attention.nodes.back()->results[0], options),
        scoresShape_(attention.nodes.front()->results[0].shape),
        resultShape_(attention.nodes.back()->results[0].shape),
        queries_(resultShape_.end()[-2]),
        keys_(scoresShape_.back()),
        depth_(attention.queries().shape().back()),
        width_(resultShape_.back()),
        rowAxis_(rowAxisOfAttention(resultShape_)),
        lanes_(options.target.lanes(DType::F32)),
        registers_(options.target.registers(DType::F32)),
        savesRam_(options.goal == Goal::Ram),
        isMasked_(!attention.scores.operands.empty()),
        keepsProducts_(attention.scores.isPlain()),
        dividesLast_(attention.weights.isPlain()),
        queryInput_(addInput(attention.queries())),
        keyInput_(addInput(attention.keys())),
        valueInput_(addInput(attention.values(), LayoutNeed::DenseLastAxis)),
        scores_(attention.scores, *this),
        weights_(attention.weights, *this),
        result_(attention.result, *this) {
    if (const std::optional<Indifference> hidden = indifferenceOf(attention.scores)) {
      isHidden_.emplace(hidden->condition, *this);
      hidesOnlyBounded_ = hidden->needsBound;
    }
    ownFacts().macs = countMacs(*attention.nodes.front()) + countMacs(*attention.nodes.back());
    const Expr perScore = exp(attention.scores.expr) * attention.weights.expr;
    cycles_ = static_cast<double>(facts().macs) / lanes_ * options.target.core().timings.floatMultiplyAdd +
              cyclesPerElement(perScore, options.target) * static_cast<double>(elementCount(scoresShape_)) +
              cyclesToMove(attention.keys().type(), options.target) +
              cyclesToMove(attention.values().type(), options.target);
  }

  std::string description() const override { return "attention"; }
  std::optional<int> rowAxis() const override { return rowAxis_; }
  double cycles(int64_t rowCount) const override {
    return cycles_ * static_cast<double>(rowCount) / resultShape_[rowAxis_];
  }
  int64_t scratchBytes(int64_t rowCount) const override { return planFor(rowCount).end * sizeOf(DType::F32); }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Call call{code, arguments, planFor(arguments.rowCount), reinterpret(arguments.scratch, DType::F32)};
    if (dividesQueries()) return emitHead(call, indexConstant(code, 0), arguments.firstRow, arguments.rowCount);
    const int64_t outer = elementCount({resultShape_.begin(), resultShape_.begin() + rowAxis_});
    const int64_t inner = elementCount({resultShape_.begin() + rowAxis_ + 1, resultShape_.end() - 2});
    repeat(code, outer, [&](Val i) {
      repeat(code, arguments.rowCount * inner, [&](Val j) {
        emitHead(call, (i * resultShape_[rowAxis_] + arguments.firstRow) * inner + j, indexConstant(code, 0), queries_);
      });
    });
  }

 private:
  struct Call {
    CodeBuilder& code;
    const KernelArguments& arguments;
    AttentionPlan plan;
    Val scratch;
  };

  bool dividesQueries() const { return rowAxis_ + 2 == std::ssize(resultShape_); }
  /// The elements that a pass over a row takes at a time.
  int piece() const { return (keys_ >= 16 * lanes_ ? 4 : 2) * lanes_; }

  AttentionPlan planFor(int64_t rowCount) const {
    const int64_t queries = dividesQueries() ? rowCount : queries_;
    AttentionPlan plan{.blockRows = std::min(queries, savesRam_ ? queriesOfTile : queriesOfBlock)};
    plan.tileRows = ceilDiv(plan.blockRows, ceilDiv(plan.blockRows, queriesOfTile));
    plan.panel = (4 * plan.tileRows + 4 <= registers_ ? 4 : 2) * lanes_;
    plan.packsHead = queries > plan.blockRows && !savesRam_;
    // An odd number of cache lines spreads the rows over the cache's sets.
    constexpr int64_t line = 16;
    plan.pitchOfScores = roundUp(keys_, piece()) | line;
    const auto take = [&](int64_t floats) { return std::exchange(plan.end, plan.end + roundUp(floats, line)); };
    plan.queries = take(plan.blockRows * depth_);
    plan.keys = take(depth_ * (plan.packsHead ? roundUp(keys_, plan.panel) : plan.panel));
    plan.values = take(plan.packsHead ? keys_ * width_ : 0);
    plan.scores = take(plan.blockRows * plan.pitchOfScores);
    plan.folds = take(plan.blockRows);
    plan.used = take(isMasked_ ? roundUp(keys_, piece()) : 0);
    plan.sums = take(plan.blockRows * width_);
    return plan;
  }

  /// The last two axes of a factor of the product that has this shape.
  Matrix matrixOf(const Operand& factor, const Shape& product, Val head) const {
    Vals indices = indicesOfRow(head * queries_, product);
    indices.pop_back();
    const auto spacing = [&](int fromEnd) {
      return Spacing{static_cast<int>(factor.layout.type.shape.end()[-fromEnd]), factor.layout.strides.end()[-fromEnd]};
    };
    return {factor.at(indices), spacing(2), spacing(1)};
  }

  /// In whole vectors.
  Matrix packedKeys(const Call& call, Val first, int64_t count) const {
    const Val start = call.scratch + call.plan.keys;
    return Matrix::withPitch(call.plan.packsHead ? start + first * depth_ : start, depth_, roundUp(count, lanes_),
                             call.plan.panel);
  }

  void packKeys(const Matrix& keys, const Matrix& panel) const {
    if (panel.columns.count > keys.columns.count) clearMatrix(panel, lanes_);
    copyMatrix(keys, panel, lanes_);
  }

  void emitHead(const Call& call, Val head, Val firstQuery, int64_t queryCount) const {
    const AttentionPlan& plan = call.plan;
    const Matrix queries = matrixOf(call.arguments.inputs[queryInput_], scoresShape_, head);
    const Matrix keys = matrixOf(call.arguments.inputs[keyInput_], scoresShape_, head);
    Matrix values = matrixOf(call.arguments.inputs[valueInput_], resultShape_, head);
    if (plan.packsHead) {
      forEachBlock(call.code, keys_, plan.panel, [&](Val first, int64_t count) {
        packKeys(keys.someColumns(first, count), packedKeys(call, first, count));
      });
      const Matrix packed = Matrix::withPitch(call.scratch + plan.values, keys_, width_, width_);
      copyMatrix(values, packed, lanes_);
      values = packed;
    }
    forEachBlock(call.code, queryCount, plan.blockRows, [&](Val offset, int64_t rows) {
      const Val firstRow = head * queries_ + firstQuery + offset;
      const Matrix block = Matrix::withPitch(call.scratch + plan.queries, rows, depth_, depth_);
      const Matrix scores = Matrix::withPitch(call.scratch + plan.scores, rows, keys_, plan.pitchOfScores);
      const Matrix sums = Matrix::withPitch(call.scratch + plan.sums, rows, width_, width_);
      copyMatrix(queries.someRows(firstQuery + offset, rows), block, lanes_);
      emitScores(call, firstRow, block, keys, scores);
      emitSoftmax(call, firstRow, scores);
      emitSums(call, scores, values, sums);
      repeat(call.code, rows,
             [&](Val i) { emitResults(call, firstRow + i, sums.row(i), call.scratch + plan.folds + i); });
    });
  }

  void multiply(const Call& call, const Matrix& a, const Matrix& b, const Matrix& c, bool adds) const {
    forEachBlock(call.code, a.rows.count, call.plan.tileRows, [&](Val first, int64_t count) {
      multiplyInRegisters(a.someRows(first, count), b, c.someRows(first, count), adds, lanes_);
    });
  }

  /// Leaves 0 for a panel of products that the formula would ignore.
  void emitScores(const Call& call, Val firstRow, const Matrix& queries, const Matrix& keys,
                  const Matrix& scores) const {
    const auto largestFactor = static_cast<float>(std::sqrt(largestAbsorbed / 2 / static_cast<double>(depth_)));
    const Val hasHugeQuery = hidesOnlyBounded_ ? exceeds(queries, largestFactor, lanes_) : Val();
    forEachBlock(call.code, keys_, call.plan.panel, [&](Val first, int64_t count) {
      const Matrix own = keys.someColumns(first, count);
      const Matrix products = scores.someColumns(first, count);
      const bool packsNow = !call.plan.packsHead && own.columns.stride != 1;
      const Matrix panel = call.plan.packsHead || packsNow ? packedKeys(call, first, count) : own;
      const auto compute = [&] {
        if (packsNow) packKeys(own, panel);
        multiply(call, queries, panel, scores.someColumns(first, panel.columns.count), false);
      };
      if (!isHidden_) return compute();
      Val matters = showsAny(call, firstRow, first, products);
      if (hidesOnlyBounded_) {
        matters =
            either(matters | hasHugeQuery, [&] { return exceeds(packsNow ? own : panel, largestFactor, lanes_); });
      }
      when(matters, compute, [&] { clearMatrix(products, lanes_); });
    });
  }

  /// `second` is computed only if `first` does not hold.
  static Val either(Val first, const std::function<Val()>& second) {
    return first.builder->branch(first, [&] { return Vals{first}; }, [&] { return Vals{second()}; })[0];
  }

  /// Whether the mask lets any of these products through. The last row is asked first, as it sees most of a causal one.
  Val showsAny(const Call& call, Val firstRow, Val firstKey, const Matrix& products) const {
    const Val unused = constant(call.code, Scalar::ofReal(DType::F32, 0), products.columns.count);
    const auto shows = [&](Val i) {
      const Val hidden = isHidden_->atRow(call.arguments, firstRow + i)(unused, firstKey);
      return anyLane(hidden ^ 1);
    };
    const Val none = constant(call.code, Scalar::ofInteger(DType::Bool, 0));
    return call.code.loopWhile(
        {indexConstant(call.code, products.rows.count), none}, [](const Vals& x) { return (x[0] > 0) & (x[1] ^ 1); },
        [&](const Vals& x) { return Vals{x[0] - 1, shows(x[0] - 1)}; })[1];
  }

  /// Turns products into weights in place. Each pass takes all rows, so that short ones need not wait for their folds.
  void emitSoftmax(const Call& call, Val firstRow, const Matrix& scores) const {
    const Val folds = call.scratch + call.plan.folds;
    const auto forEachRow = [&](const std::function<void(Val)>& body) { repeat(call.code, scores.rows.count, body); };
    forEachRow([&](Val i) { store(folds + i, emitPeak(call, firstRow + i, scores.row(i))); });
    if (isMasked_) clearMatrix(Matrix::withPitch(call.scratch + call.plan.used, 1, roundUp(keys_, piece()), 0), lanes_);
    forEachRow([&](Val i) {
      const Val total = emitPowers(call, scores.row(i), load(folds + i));
      store(folds + i, like(total, 1) / total);
    });
    if (!dividesLast_) forEachRow([&](Val i) { emitWeights(call, firstRow + i, scores.row(i), load(folds + i)); });
  }

  Val pieceOf(const Call& call, double x) const { return constant(call.code, Scalar::ofReal(DType::F32, x), piece()); }

  /// Applies the formula of the scores, fills the last piece with -inf, and gives the largest. That need not keep a
  /// NaN, which reaches every weight through the sum.
  Val emitPeak(const Call& call, Val row, Val line) const {
    const Val lowest = pieceOf(call, -INFINITY);
    const BoundRowFormula::OfRow score = scores_.atRow(call.arguments, row);
    const auto include = [&](Val peaks, Val column, int count) {
      Val x = score(load(line + column, count), column);
      if (count < piece()) x = joinLanes(Vals{x, takeLanes(lowest, 0, piece() - count)});
      if (count < piece() || !keepsProducts_) store(line + column, x);
      return max(peaks, x);
    };
    Val peaks = repeat(call.code, keys_ / piece(), {lowest},
                       [&](Val i, const Vals& x) { return Vals{include(x[0], i * piece(), piece())}; })[0];
    if (const int rest = static_cast<int>(keys_ % piece()))
      peaks = include(peaks, indexConstant(call.code, keys_ - rest), rest);
    return foldLanes(peaks, [](Val a, Val b) { return max(a, b); });
  }

  /// Gives their sum.
  Val emitPowers(const Call& call, Val line, Val peak) const {
    const double scale = dividesLast_ ? 1 / static_cast<double>(std::bit_ceil<uint64_t>(keys_)) : 1;
    const Vals zeros{takeLanes(pieceOf(call, 0), 0, lanes_)};
    const Vals sums = repeat(call.code, ceilDiv(keys_, piece()), zeros, [&](Val i, const Vals& sum) {
      const Val x = load(line + i * piece(), piece()) - peak;
      const auto power = [&] { return Vals{inlineExpOfNegative(x, scale)}; };
      Val y = isMasked_ ? call.code.branch(anyLane((x < vanishingScore) ^ 1), power,
                                           [&] { return Vals{pieceOf(call, 0)}; })[0]
                        : power()[0];
      store(line + i * piece(), y);
      if (dividesLast_) markUsed(call, i * piece(), y);
      while (y.lanes() > lanes_) y = takeLanes(y, 0, y.lanes() / 2) + takeLanes(y, y.lanes() / 2, y.lanes() / 2);
      return Vals{sum[0] + y};
    });
    return foldLanes(sums[0], [](Val a, Val b) { return a + b; });
  }

  void emitWeights(const Call& call, Val row, Val line, Val share) const {
    const BoundRowFormula::OfRow weight = weights_.atRow(call.arguments, row);
    forEachBlock(call.code, keys_, piece(), [&](Val column, int64_t count) {
      const Val x = weight(load(line + column, static_cast<int>(count)) * share, column);
      store(line + column, x);
      markUsed(call, column, x);
    });
  }

  /// Notes the keys whose weight is not 0.
  void markUsed(const Call& call, Val column, Val weights) const {
    if (!isMasked_) return;
    const Val used = reinterpret(call.scratch + call.plan.used + column, DType::I32);
    store(used, load(used, weights.lanes()) | asSigned(weights));
  }

  /// Skips the values that only zeros weigh, unless one is not finite, which makes even such a term NaN.
  void emitSums(const Call& call, const Matrix& weights, const Matrix& values, const Matrix& sums) const {
    clearMatrix(sums, lanes_);
    forEachBlock(call.code, keys_, keysOfChunk, [&](Val first, int64_t count) {
      const Matrix chunk = values.someRows(first, count);
      const auto add = [&] {
        forEachBlock(call.code, width_, call.plan.panel, [&](Val column, int64_t columns) {
          multiply(call, weights.someColumns(first, count), chunk.someColumns(column, columns),
                   sums.someColumns(column, columns), true);
        });
      };
      if (!isMasked_) return add();
      const Val isUsed = exceeds(Matrix::withPitch(call.scratch + call.plan.used + first, 1, count, 0), 0, lanes_);
      when(either(isUsed, [&] { return exceeds(chunk, FLT_MAX, lanes_); }), add);
    });
  }

  void emitResults(const Call& call, Val row, Val sums, Val share) const {
    const Operand& output = call.arguments.outputs[0];
    const Val line = output.at(indicesOfRow(row, resultShape_));
    const int64_t stride = width_ == 1 ? 1 : output.layout.strides.back();
    const BoundRowFormula::OfRow result = result_.atRow(call.arguments, row);
    forEachBlock(call.code, width_, lanes_, [&](Val column, int64_t count) {
      const Val sum = load(sums + column, static_cast<int>(count));
      const Val x = result(dividesLast_ ? sum * load(share) : sum, column);
      storeRow(line + column * stride, {x.lanes(), stride}, x);
    });
  }

  Shape scoresShape_;
  Shape resultShape_;
  /// Of one head.
  int64_t queries_;
  int64_t keys_;
  /// The elements of a key, and of a value.
  int64_t depth_;
  int64_t width_;
  int rowAxis_;
  int lanes_;
  int registers_;
  bool savesRam_;
  bool isMasked_;
  /// The products are the scores.
  bool keepsProducts_;
  /// The results are divided by the sum of the powers, rather than each power. The powers are made so small that they
  /// sum to at most 1, as the weights do, so nothing overflows.
  bool dividesLast_;
  size_t queryInput_;
  size_t keyInput_;
  size_t valueInput_;
  BoundRowFormula scores_;
  BoundRowFormula weights_;
  BoundRowFormula result_;
  std::optional<BoundRowFormula> isHidden_;
  bool hidesOnlyBounded_ = false;
  double cycles_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> makeAttentionKernel(const Attention& attention, const KernelOptions& options) {
  return std::make_unique<AttentionKernel>(attention, options);
}

}  // namespace ingot
