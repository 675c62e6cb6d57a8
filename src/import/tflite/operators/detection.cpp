// Choosing among overlapping boxes. A box is (top, left, bottom, right).
#include <algorithm>
#include <cstdint>

#include "import/tflite/custom_options.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

/// The score of a box that is out of the running.
Expr rejected() { return Scalar::lowest(DType::F32); }

/// The parts of `x` along its last axis, which stays with extent 1.
Values columns(GraphBuilder& builder, Value x, int count) {
  Values parts;
  for (int i = 0; i < count; ++i) parts.push_back(builder.sliceAxis(x, x.rank() - 1, i, 1));
  return parts;
}

Expr intersectionOverUnion(std::span<const Expr> a, std::span<const Expr> b) {
  const auto area = [](std::span<const Expr> box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto overlap = [&](int axis) { return max(min(a[axis + 2], b[axis + 2]) - max(a[axis], b[axis]), 0); };
  const Expr intersection = overlap(0) * overlap(1);
  return select((area(a) <= 0) | (area(b) <= 0), 0, intersection / (area(a) + area(b) - intersection));
}

struct Choices {
  Value scores;  ///< Best first, and `rejected` once no box is left.
  Value boxes;   ///< Indices.
};

/// For each row of scores[R, N] over boxes[N, 4]: takes the best box `count` times, and each time rejects it and
/// those that overlap it too much. The results are [R, count].
Choices suppress(GraphBuilder& builder, Value boxes, Value scores, int64_t count, Value overlapLimit) {
  const int64_t rows = scores.shape()[0];
  Values sides = columns(builder, boxes, 4);
  for (Value& side : sides) side = builder.reshape(side, {boxes.shape()[0]});
  const Values results =
      builder.loop(count, false, {scores}, [&](GraphBuilder& body, Value /*trip*/, const Values& carried) {
        const auto [score, best] = body.topK(carried[0], 1, 1, true);
        Values operands = sides;
        for (const Value side : sides) operands.push_back(body.gather(side, best, 0));
        operands.insert(operands.end(),
                        {carried[0], best, body.iota({DType::I32, {boxes.shape()[0]}}, 0), overlapLimit});
        const Value remaining = body.mapAll(operands, [](std::span<const Expr> x) {
          const Expr overlaps = intersectionOverUnion(x.first(4), x.subspan(4, 4)) > x[11];
          return select(overlaps | equal(x[9], x[10]), rejected(), x[8]);
        });
        return Values{remaining, score, best};
      });
  const auto byRow = [&](Value x) { return builder.transpose(builder.reshape(x, {count, rows}), {1, 0}); };
  return {byRow(results[1]), byRow(results[2])};
}

/// `x` where `scores` marks a choice, and 0 elsewhere.
Value whereChosen(GraphBuilder& builder, Value scores, Value x) {
  return builder.map([](const Expr& score, const Expr& element) { return select(score > rejected(), element, 0); },
                     scores, x);
}

Value countChosen(GraphBuilder& builder, Value scores, DType dtype) {
  const Value chosen = builder.map([&](const Expr& score) { return cast(dtype, score > rejected()); }, scores);
  return builder.reduce(builder.reshape(chosen, {scores.type().elements()}), Combiner::Add, {0});
}

Results nonMaxSuppression(Operation& op) {
  GraphBuilder& builder = op.builder;
  const bool givesScores = op.name() == "NON_MAX_SUPPRESSION_V5";
  if (givesScores && op.constant(5).uniformValue() != Scalar::ofReal(DType::F32, 0))
    unsupported("soft suppression is not supported");
  const Value given = op.inputOfRank(0, 2);
  // Either pair of opposite corners may be given.
  const Value near = builder.sliceAxis(given, 1, 0, 2);
  const Value far = builder.sliceAxis(given, 1, 2, 2);
  const Value boxes = builder.concat({builder.map([](const Expr& a, const Expr& b) { return min(a, b); }, near, far),
                                      builder.map([](const Expr& a, const Expr& b) { return max(a, b); }, near, far)},
                                     1);
  const Value scores =
      builder.map([](const Expr& score, const Expr& least) { return select(score > least, score, rejected()); },
                  builder.reshape(op.input(1), {1, given.shape()[0]}), op.scalarInput(4));
  // Here an overlap that equals the limit is too much.
  const Value limit =
      builder.map([](const Expr& x) { return select(x > 0, bitcast(DType::F32, bitcast(DType::I32, x) - 1), -1); },
                  op.scalarInput(3));
  const int64_t count = op.integer(2);
  const Choices chosen = suppress(builder, boxes, scores, count, limit);
  Values outputs{builder.reshape(whereChosen(builder, chosen.scores, chosen.boxes), {count})};
  if (givesScores) outputs.push_back(builder.reshape(whereChosen(builder, chosen.scores, chosen.scores), {count}));
  outputs.push_back(builder.reshape(countChosen(builder, chosen.scores, DType::I32), {}));
  return outputs;
}

/// The head of a single-shot detector: decodes boxes from anchors, and keeps the best that do not overlap.
class DetectionHead {
 public:
  explicit DetectionHead(const Operation& op)
      : op_(op),
        builder_(op.builder),
        options_(op.customOptions()),
        detections_(count("max_detections")),
        classesPerBox_(count("max_classes_per_detection")),
        classes_(count("num_classes")) {}

  Values outputs() const {
    const Value boxes = decodeBoxes();
    const Shape& shape = op_.inputOfRank(1, 3).shape();
    const Value allScores = builder_.reshape(op_.realInput(1), {boxes.shape()[0], shape[2]});
    const Value scores = builder_.sliceAxis(allScores, 1, shape[2] - classes_, classes_);  // Without the background.
    return real("use_regular_nms") != 0 ? suppressEachClass(boxes, scores) : suppressAcrossClasses(boxes, scores);
  }

 private:
  int64_t count(std::string_view name, int64_t fallback = 0) const {
    return options_.integer(name, 1, 1 << 20, fallback);
  }
  float real(std::string_view name) const { return static_cast<float>(options_.find(name).value_or(0)); }

  /// Anchors are (y, x, height, width); offsets are in their units, and sizes are logarithms.
  Value decodeBoxes() const {
    const Shape& shape = op_.inputOfRank(0, 3).shape();
    if (shape[0] != 1) unsupported("the batch must be 1");
    const Values offsets = columns(builder_, builder_.reshape(op_.realInput(0), {shape[1], shape[2]}), 4);
    const Values anchors = columns(builder_, builder_.reshape(op_.realInput(2), {shape[1], 4}), 4);
    Values sides;
    for (const double direction : {-0.5, 0.5}) {
      for (const int axis : {0, 1}) {
        const float shiftScale = real(axis == 0 ? "y_scale" : "x_scale");
        const float sizeScale = real(axis == 0 ? "h_scale" : "w_scale");
        sides.push_back(builder_.map(
            [&](const Expr& shift, const Expr& growth, const Expr& center, const Expr& size) {
              return shift / shiftScale * size + center + exp(growth / sizeScale) * size * direction;
            },
            offsets[axis], offsets[axis + 2], anchors[axis], anchors[axis + 2]));
      }
    }
    return builder_.concat(sides, 1);
  }

  Choices choose(Value boxes, Value scores, int64_t trips) const {
    const float least = real("nms_score_threshold");
    const Value candidates = builder_.map([&](const Expr& score) { return select(score >= least, score, rejected()); },
                                          builder_.transpose(scores, {1, 0}));
    const Value limit = builder_.constant(Scalar::ofReal(DType::F32, real("nms_iou_threshold")));
    return suppress(builder_, boxes, candidates, trips, limit);
  }

  /// Each box competes with its best score, and is reported once for each of its best classes.
  Values suppressAcrossClasses(Value boxes, Value scores) const {
    const int64_t reported = std::min(classesPerBox_, classes_);
    const Choices chosen = choose(boxes, builder_.reduce(scores, Combiner::Max, {1}), detections_);
    const Value indices = builder_.reshape(chosen.boxes, {detections_});
    const auto [bestScores, bestClasses] = builder_.topK(builder_.gather(scores, indices, 0), 1, reported, true);
    const auto slots = [&](Value x, Scalar filler) {
      const Value filled =
          builder_.pad(builder_.broadcast(x, {detections_, reported}), {0, 0}, {0, classesPerBox_ - reported}, filler);
      return builder_.reshape(filled, {detections_ * classesPerBox_});
    };
    const Scalar zero = Scalar::ofInteger(DType::I32, 0);
    const Value marks = builder_.reshape(chosen.scores, {detections_, 1});
    const Value slotScores = builder_.map(
        [](const Expr& mark, const Expr& score) { return select(mark > rejected(), score, mark); }, marks, bestScores);
    return report(boxes, slots(builder_.reshape(indices, {detections_, 1}), zero), slots(bestClasses, zero),
                  slots(slotScores, Scalar::lowest(DType::F32)), countChosen(builder_, marks, DType::F32));
  }

  Values suppressEachClass(Value boxes, Value scores) const {
    const int64_t perClass = std::min(count("detections_per_class", 100), detections_);
    const Choices chosen = choose(boxes, scores, perClass);
    const int64_t kept = std::min(detections_, classes_ * perClass);
    const auto [bestScores, best] =
        builder_.topK(builder_.reshape(chosen.scores, {classes_ * perClass}), 0, kept, true);
    const Dims spare{detections_ * classesPerBox_ - kept};
    const Value slots = builder_.pad(best, {0}, spare, Scalar::ofInteger(DType::I32, 0));
    return report(boxes, builder_.gather(builder_.reshape(chosen.boxes, {classes_ * perClass}), slots, 0),
                  builder_.map([&](const Expr& slot) { return slot / perClass; }, slots),
                  builder_.pad(bestScores, {0}, spare, Scalar::lowest(DType::F32)),
                  countChosen(builder_, bestScores, DType::F32));
  }

  /// `indices`, `classes` and `scores` have an element for each slot of the outputs.
  Values report(Value boxes, Value indices, Value classes, Value scores, Value total) const {
    const int64_t slots = scores.shape()[0];
    const Value marks = builder_.reshape(scores, {1, slots});
    return {whereChosen(builder_, builder_.reshape(scores, {1, slots, 1}), builder_.gather(boxes, indices, 0)),
            whereChosen(builder_, marks, builder_.cast(classes, DType::F32)), whereChosen(builder_, marks, marks),
            total};
  }

  const Operation& op_;
  GraphBuilder& builder_;
  NumericOptions options_;
  int64_t detections_;
  int64_t classesPerBox_;
  int64_t classes_;
};

Results detectionPostProcess(Operation& op) { return DetectionHead(op).outputs(); }

}  // namespace

OperatorFamily detectionOperators() {
  return {"Detection",
          {{"CUSTOM:TFLite_Detection_PostProcess", detectionPostProcess, "Slots past the last detection hold 0."},
           {"NON_MAX_SUPPRESSION_V4", nonMaxSuppression},
           {"NON_MAX_SUPPRESSION_V5", nonMaxSuppression, "No soft suppression."}}};
}

}  // namespace ingot::tflite
