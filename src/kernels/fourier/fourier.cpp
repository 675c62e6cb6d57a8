// A frame at a time, through the stages of graph/butterflies.h, back and forth between two buffers in scratch. Vectors
// run along the butterflies of a stage, whose inputs always adjoin. Their outputs do too once `done` fills a vector,
// and are woven together before that.
#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "graph/interpreter.h"
#include "kernels/fourier/frames.h"
#include "kernels/generators.h"
#include "kernels/loops/nest.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

using ComplexWriter = std::function<void(Val first, const ComplexVal&)>;

ComplexWriter writerOf(const ComplexSequence& sequence) {
  return [=](Val first, const ComplexVal& z) { (sequence + first).store(z); };
}

int lanesOfTransform(DType dtype, const Target& target) {
  return target.lanes(isFloat(dtype) ? dtype : signedIntegerOfSize(2 * sizeOf(dtype)));
}

template <typename Arithmetic>
class FourierKernel final : public Kernel {
 public:
  FourierKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        op_(*node.as<op::Fourier>()),
        samples_(node.operands[0].shape()[1]),
        result_(node.results[0]),
        arithmetic_{result_.dtype},
        lanes_(lanesOfTransform(result_.dtype, options.target)),
        rowAxis_(rowAxisOf({result_.shape[0], result_.shape[1], 1})),
        copying_(effortOf(result_.dtype, 2, options)) {
    addInput(node.operands[0], op_.kind == Kind::InverseHalf ? LayoutNeed::DenseLastTwoAxes : LayoutNeed::Any);
    if (node.operands.size() > 1) addWindow(node.operands[1]);
    planStages(options);
    cyclesOfFrame_ = modelFrame(options.target);
  }

  std::string description() const override {
    Dims radices;
    for (const Stage& stage : stages_) radices.push_back(stage.radix);
    return fmt::format("fourier {}, radix {}", op_.length, fmt::join(radices, "x"));
  }

  double cycles(int64_t rowCount) const override {
    return cyclesOfFrame_ * static_cast<double>(countAlong(0, rowCount) * countAlong(1, rowCount));
  }

  LayoutNeed outputNeed() const override { return LayoutNeed::DenseLastTwoAxes; }
  int64_t scratchBytes(int64_t /*rowCount*/) const override { return 4 * op_.points() * sizeOf(result_.dtype); }
  std::optional<int> rowAxis() const override { return rowAxis_; }

  std::optional<RowRange> rowsNeeded(size_t input, Range rows) const override {
    if (input != 0 || !rowAxis_) return std::nullopt;
    if (*rowAxis_ == 0) return RowRange{0, rows};
    return RowRange{1, samplesOfFrames(op_, samples_, rows)};
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const auto forEach = [&](int axis, const std::function<void(Val)>& body) {
      repeat(code, countAlong(axis, arguments.rowCount),
             [&](Val trip) { body(axis == rowAxis_ ? arguments.firstRow + trip : trip); });
    };
    forEach(0, [&](Val signal) { forEach(1, [&](Val frame) { emitFrame(code, arguments, signal, frame); }); });
  }

 private:
  using Kind = op::Fourier::Kind;

  struct Stage {
    int64_t radix = 1;
    int64_t done = 1;
    /// The transforms of length `done` that share a vector.
    int64_t together = 1;
    /// Where its twiddles begin in the table. Vectors find a plane for each input, and scalars a butterfly's in a row.
    int64_t twiddles = 0;
  };

  int64_t countAlong(int axis, int64_t rowCount) const { return axis == rowAxis_ ? rowCount : result_.shape[axis]; }
  bool givesHalf() const { return op_.isReal() && !op_.isInverse(); }

  /// Untangling doubles the bins, which a constant window can undo for nothing.
  void addWindow(Value window) {
    const Tensor* weights = window.constant();
    windowHalves_ = weights != nullptr && givesHalf();
    window_ = windowHalves_ ? addInput(evaluate(Expr::argument(0, window.dtype()) * 0.5, {weights, 1}))
                            : addInput(window, LayoutNeed::Dense);
  }

  void planStages(const KernelOptions& options) {
    const int64_t points = op_.points();
    const bool withEights = options.target.registers(result_.dtype) >= 32 || lanes_ >= 8;
    const Dims radices = fft::radicesOf(points, result_.dtype, withEights && options.goal != Goal::Size).value();
    std::vector<double> angles;
    for (int64_t done = 1; const int64_t radix : radices) {
      const int64_t together = std::clamp<int64_t>(lanes_ / done, 1, points / radix / done);
      stages_.push_back({radix, done, together, std::ssize(angles)});
      const int64_t count = done == 1 ? 0 : together * done;
      for (int64_t i = 0; i < count * (radix - 1); ++i) {
        const int64_t q = lanes_ > 1 ? i / count : i % (radix - 1);
        const int64_t k = lanes_ > 1 ? i % done : i / (radix - 1);
        angles.push_back(fft::twiddleAngle(points, done, radix, q + 1, k, op_.isInverse()));
      }
      done *= radix;
    }
    untanglingTwiddles_ = std::ssize(angles);
    for (int64_t k = 1; op_.isReal() && 2 * k <= points; ++k)
      angles.push_back(fft::untanglingAngle(points, k, op_.isInverse()));

    twiddleCount_ = std::ssize(angles);
    if (twiddleCount_ == 0) return;
    twiddles_ = addInput(Tensor::generate({result_.dtype, {2 * twiddleCount_}}, [&](int64_t i) {
      const double angle = angles[lanes_ > 1 ? i % twiddleCount_ : i / 2];
      const bool isCosine = lanes_ > 1 ? i < twiddleCount_ : i % 2 == 0;
      return fft::coefficient(isCosine ? std::cos(angle) : std::sin(angle), result_.dtype);
    }));
  }

  double modelFrame(const Target& target) const {
    const double perOperation = isFloat(result_.dtype) ? 1 + softFloatCycles(result_.dtype, target) : 1.5;
    const auto ofPass = [&](double radix) {
      const Work ofPoint{.simple = (6 + 2 * std::log2(radix)) * perOperation,
                         .loads = 1,
                         .furtherWords = 3,
                         .stores = 2,
                         .onVectors = lanes_ > 1};
      return cyclesOf(ofPoint, target.core()) * static_cast<double>(op_.points()) / lanes_;
    };
    double cycles = op_.isReal() ? ofPass(2) : 0;
    for (const Stage& stage : stages_) cycles += ofPass(static_cast<double>(stage.radix));
    return cycles;
  }

  ComplexSequence sequenceAt(Val first, int64_t count) const {
    return lanes_ > 1 ? ComplexSequence::inPlanes(first, count) : ComplexSequence::inPairs(first);
  }

  void emitFrame(CodeBuilder& code, const KernelArguments& arguments, Val signal, Val frame) const {
    const int64_t points = op_.points();
    const Val scratch = reinterpret(arguments.scratch, result_.dtype);
    const Val spare = scratch + 2 * points;
    ComplexSequence next = sequenceAt(scratch, points);
    ComplexSequence last = sequenceAt(spare, points);
    const Val output = arguments.outputs[0].at({signal, frame});
    const ComplexSequence twiddles = sequenceAt(twiddles_ ? arguments.inputs[*twiddles_].base : Val(), twiddleCount_);

    ComplexReader read = readerOf(last);
    if (op_.kind == Kind::InverseHalf) {
      const auto bins = ComplexSequence::inPairs(arguments.inputs[0].at({signal, frame * op_.step}));
      const ComplexVal ends{bins.load(1).re, (bins + points).load(1).re};
      last.store(fft::untangledEnds(arithmetic_, ends, /*inverse=*/true));
      emitUntangling(code, bins, twiddles, writerOf(last));
    } else {
      const Val window = window_ ? arguments.inputs[*window_].base : Val();
      read = readFrame(op_, {arguments.inputs[0], signal, frame, window}, scratch, spare, copying_);
    }
    for (const Stage& stage : stages_) {
      const bool isLast = &stage == &stages_.back() && !givesHalf();
      emitStage(code, stage, read, twiddles, isLast ? ComplexSequence::inPairs(output) : next);
      std::swap(next, last);
      read = readerOf(last);
    }
    if (givesHalf()) emitHalfSpectrum(code, last, twiddles, output);
  }

  /// For the butterflies from `k` on.
  ComplexVals loadTwiddles(const Stage& stage, const ComplexSequence& table, Val k, int lanes) const {
    ComplexVals twiddles;
    for (int64_t q = 0; q + 1 < stage.radix; ++q) {
      if (stage.done > 1) {
        const ComplexSequence row = table + (lanes_ > 1 ? k : k * (stage.radix - 1));
        twiddles.push_back((row + (stage.twiddles + (lanes_ > 1 ? q * stage.together * stage.done : q))).load(lanes));
      } else if (!isFloat(result_.dtype)) {
        const Val almostOne = constant(*k.builder, fft::coefficient(1, result_.dtype).to(DType::I32), lanes);
        twiddles.push_back({almostOne, like(almostOne, 0)});
      }
    }
    return twiddles;
  }

  void emitStage(CodeBuilder& code, const Stage& stage, const ComplexReader& read, const ComplexSequence& twiddles,
                 const ComplexSequence& to) const {
    const int64_t distance = op_.points() / stage.radix;
    const auto butterflies = [&](Val first, Val k, int64_t count) {
      const auto lanes = static_cast<int>(count);
      const ComplexVals x = read(first + k, distance, stage.radix, lanes);
      return fft::butterfly(arithmetic_, x, loadTwiddles(stage, twiddles, k, lanes), op_.isInverse());
    };
    forEachBlock(code, distance / stage.done, stage.together, [&](Val j, int64_t transforms) {
      const Val first = j * stage.done;
      const ComplexSequence results = to + first * stage.radix;
      if (transforms > 1) {
        const ComplexVals y = butterflies(first, indexConstant(code, 0), transforms * stage.done);
        return results.store(woven(y, static_cast<int>(stage.done)));
      }
      forEachBlock(code, stage.done, lanes_, [&](Val k, int64_t count) {
        const ComplexVals y = butterflies(first, k, count);
        const std::vector<ComplexSequence> places = (results + k).every(stage.done, stage.radix);
        for (int64_t q = 0; q < stage.radix; ++q) places[q].store(y[q]);
      });
    });
  }

  /// All but the ends. The middle one is written twice, and the second value counts.
  void emitUntangling(CodeBuilder& code, const ComplexSequence& from, const ComplexSequence& twiddles,
                      const ComplexWriter& write) const {
    forEachBlock(code, op_.points() / 2, lanes_, [&](Val done, int64_t count) {
      const auto lanes = static_cast<int>(count);
      const Val mirror = indexConstant(code, op_.points() - count) - done;
      const auto [low, high] =
          fft::untangled(arithmetic_, (from + done + 1).load(lanes), reversed((from + mirror).load(lanes)),
                         (twiddles + done + untanglingTwiddles_).load(lanes));
      write(done + 1, low);
      write(mirror, reversed(high));
    });
  }

  void emitHalfSpectrum(CodeBuilder& code, const ComplexSequence& from, const ComplexSequence& twiddles,
                        Val output) const {
    const auto write = [&](Val bin, const ComplexVal& z) {
      if (op_.kind == Kind::Power) return store(output + bin, multiplyAdd(z.re, z.re, z.im * z.im));
      (ComplexSequence::inPairs(output) + bin).store(z);
    };
    ComplexVal ends = fft::untangledEnds(arithmetic_, from.load(1), /*inverse=*/false);
    if (windowHalves_) ends = ends + ends;
    write(indexConstant(code, 0), {ends.re, like(ends.re, 0)});
    write(indexConstant(code, op_.points()), {ends.im, like(ends.im, 0)});
    emitUntangling(code, from, twiddles, [&](Val bin, const ComplexVal& z) {
      write(bin, windowHalves_ ? z : ComplexVal{arithmetic_.halved(z.re), arithmetic_.halved(z.im)});
    });
  }

  op::Fourier op_;
  int64_t samples_;
  TensorType result_;
  Arithmetic arithmetic_;
  int lanes_;
  std::optional<int> rowAxis_;
  Effort copying_;
  std::optional<size_t> window_;
  bool windowHalves_ = false;
  std::vector<Stage> stages_;
  std::optional<size_t> twiddles_;
  int64_t twiddleCount_ = 0;
  int64_t untanglingTwiddles_ = 0;
  double cyclesOfFrame_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> makeFourierKernel(const Node& node, const KernelOptions& options) {
  if (isFloat(node.results[0].dtype)) return std::make_unique<FourierKernel<fft::FloatingPoint<Val>>>(node, options);
  return std::make_unique<FourierKernel<fft::FixedPoint<Val>>>(node, options);
}

}  // namespace ingot
