// Linear models, and support vector machines, which are linear in their kernel's values.
#include <algorithm>
#include <numeric>

#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/pairwise_coupling.h"
#include "import/onnx/scores.h"

namespace ingot::onnx {
namespace {

/// [rows, count]: each row's product with each of vectors[count, features].
Value productsWith(GraphBuilder& builder, Value rows, Value vectors) {
  return builder.matmul(rows, builder.transpose(vectors, {1, 0}), {});
}

/// `offsets` names an attribute with one value for each target, or for all, or none. Runtimes read only the first of
/// a support vector machine's.
Value linearScores(const Call& call, Value rows, int64_t targets, std::string_view offsets) {
  GraphBuilder& builder = call.builder();
  const Value sums = productsWith(builder, rows, realsOfShape(call, "coefficients", {targets, rows.shape()[1]}));
  const std::vector<double> given = call.reals(offsets);
  if (given.empty()) return sums;
  const bool isShared = given.size() == 1 || offsets == "rho";
  return builder.map(
      std::plus(), sums,
      isShared ? constantReals(builder, DType::F32, std::vector{given[0]}) : realsOfShape(call, offsets, {targets}));
}

Results linearRegressor(const Call& call) {
  const Value scores = linearScores(call, featureRows(call), call.count("targets", 1), "intercepts");
  return transformScores(call.builder(), scores, postTransformOf(call));
}

Results classifyLinearly(const Call& call, std::string_view offsets) {
  GraphBuilder& builder = call.builder();
  const Value rows = featureRows(call);
  const Operand labels = classLabelsOf(call, "classlabels_ints");
  const int64_t classes = labels.value.shape()[0];
  if (classes == 2 && std::ssize(call.reals("coefficients")) == rows.shape()[1]) {
    return decideBetweenTwo(call, labels, linearScores(call, rows, 1, offsets), false);
  }
  const Value scores = linearScores(call, rows, classes, offsets);
  return Operands{bestLabels(builder, labels, scores), transformScores(builder, scores, postTransformOf(call))};
}

Results linearClassifier(const Call& call) { return classifyLinearly(call, "intercepts"); }

/// One vector at a time, so that no tensor has rows x vectors x features elements.
Value squaredDistancesByDifferences(GraphBuilder& builder, Value rows, Value vectors) {
  const auto toOne = [&](GraphBuilder& body, Value trip, const Values&) -> Values {
    const Value squares =
        body.map([](Expr x, Expr v) { return (x - v) * (x - v); }, rows, body.gather(vectors, trip, 0));
    return {body.reshape(body.reduce(squares, Combiner::Add, {1}), {rows.shape()[0]})};
  };
  return builder.transpose(builder.loop(vectors.shape()[0], false, {}, toOne)[0], {1, 0});
}

/// |x|^2 - 2xv + |v|^2 is a matrix product, but cancels. Around the vectors' mean, that costs exp(-gamma * distance^2)
/// only last places, provided that gamma * |v|^2 is small.
Value squaredDistances(GraphBuilder& builder, Value rows, Value vectors, double gamma) {
  constexpr double mostExponent = 16;
  const int64_t count = vectors.shape()[0];
  const int64_t features = vectors.shape()[1];
  std::vector<double> values = vectors.constant()->reals();
  std::vector<double> mean(features);
  for (size_t i = 0; i < values.size(); ++i) mean[i % features] += values[i] / static_cast<double>(count);
  std::vector<double> squares(count);
  for (size_t i = 0; i < values.size(); ++i) {
    const double centered = values[i] - static_cast<float>(mean[i % features]);
    squares[i / features] += centered * centered;
    values[i] = -2 * centered;
  }
  if (gamma * std::ranges::max(squares) > mostExponent) return squaredDistancesByDifferences(builder, rows, vectors);

  const Value x = builder.map(std::minus(), rows, constantReals(builder, DType::F32, mean));
  const Value mixed = productsWith(builder, x, builder.constant(Tensor::ofReals(vectors.type(), values)));
  const Value own = builder.reduce(builder.map([](Expr e) { return e * e; }, x), Combiner::Add, {1});
  return builder.map([](Expr xv, Expr vv, Expr xx) { return xv + vv + xx; }, mixed,
                     constantReals(builder, DType::F32, squares), own);
}

/// [rows, count]: the kernel of each row and each support vector.
Value kernelValues(const Call& call, int64_t count) {
  GraphBuilder& builder = call.builder();
  const Value rows = featureRows(call);
  const Value vectors = realsOfShape(call, "support_vectors", {count, rows.shape()[1]});
  const std::string_view kind = call.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  if (kind == "LINEAR") return productsWith(builder, rows, vectors);
  const std::vector<double> parameters =
      call.has("kernel_params") ? realsOfShape(call, "kernel_params", {3}).constant()->reals() : std::vector<double>(3);
  const double gamma = parameters[0];
  if (kind == "RBF")
    return builder.map([&](Expr square) { return exp(square * -gamma); },
                       squaredDistances(builder, rows, vectors, gamma));
  const auto finish = [&](Expr product) {
    const Expr x = product * gamma + parameters[1];
    return kind == "POLY" ? pow(x, parameters[2]) : tanh(x);
  };
  return builder.map(finish, productsWith(builder, rows, vectors));
}

Results svmRegressor(const Call& call) {
  GraphBuilder& builder = call.builder();
  const bool hasVectors = call.integer("n_supports", 0) != 0;
  Value score =
      linearScores(call, hasVectors ? kernelValues(call, call.count("n_supports")) : featureRows(call), 1, "rho");
  if (call.isNonZero("one_class")) score = builder.map([](Expr x) { return cast(DType::F32, x > 0) * 2 - 1; }, score);
  return transformScores(builder, score, postTransformOf(call));
}

/// [rows, pairs]: positive where a pair's first class beats its second. A class's vectors have a row of coefficients
/// against each other class.
Value pairMargins(const Call& call, const Dims& vectorsPerClass) {
  GraphBuilder& builder = call.builder();
  const int64_t classes = std::ssize(vectorsPerClass);
  const int64_t others = classes - 1;
  const Value rho = realsOfShape(call, "rho", {classes * others / 2});
  const int64_t count = std::reduce(vectorsPerClass.begin(), vectorsPerClass.end());
  const Value kernel = kernelValues(call, count);
  const Value coefficients = realsOfShape(call, "coefficients", {others, count});
  if (classes == 2) return builder.map(std::plus(), productsWith(builder, kernel, coefficients), rho);

  Values shares;
  Dims ofFirst;
  Dims ofSecond;
  for (int64_t i = 0, start = 0; i < classes; start += vectorsPerClass[i++]) {
    const auto own = [&](Value x) { return builder.sliceAxis(x, 1, start, vectorsPerClass[i]); };
    shares.push_back(productsWith(builder, own(kernel), own(coefficients)));
    for (int64_t j = i + 1; j < classes; ++j) {
      ofFirst.push_back(i * others + j - 1);
      ofSecond.push_back(j * others + i);
    }
  }
  const Value all = builder.concat(shares, 1);
  const auto picked = [&](const Dims& at) { return builder.gather(all, constantIntegers(builder, DType::I32, at), 1); };
  return builder.map([](Expr a, Expr b, Expr offset) { return a + b + offset; }, picked(ofFirst), picked(ofSecond),
                     rho);
}

/// [rows, classes]: how many of its pairs each class wins.
Value countWins(GraphBuilder& builder, Value margins, int64_t classes) {
  const int64_t others = classes - 1;
  const Tensor pairs = Tensor::generate({DType::I32, {classes, others}}, [&](int64_t at) {
    const int64_t i = at / others;
    const int64_t j = at % others;
    return Scalar::ofInteger(DType::I32, j < i ? pairPosition(j, i, classes) : pairPosition(i, j + 1, classes));
  });
  const Value wins =
      builder.map([](Expr margin, Expr i, Expr j) { return cast(DType::I32, (margin > 0) ^ (j < i)); },
                  builder.gather(margins, builder.constant(pairs), 1), positions(builder, DType::I32, classes, 1, 3),
                  positions(builder, DType::I32, others, 2, 3));
  return mergeAxes(builder, builder.reduce(wins, Combiner::Add, {2}), 1, 3);
}

Value pairProbabilities(const Call& call, Value margins) {
  constexpr double least = 1e-7;
  const Shape pairs{margins.shape()[1]};
  return call.builder().map([&](Expr x, Expr a, Expr b) { return clamp(sigmoid(-(x * a + b)), least, 1 - least); },
                            margins, realsOfShape(call, "prob_a", pairs), realsOfShape(call, "prob_b", pairs));
}

Results svmClassifier(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Dims vectorsPerClass = call.integers("vectors_per_class");
  checkMagnitudes(vectorsPerClass, "vectors_per_class", 0);
  if (std::reduce(vectorsPerClass.begin(), vectorsPerClass.end()) == 0) return classifyLinearly(call, "rho");
  const Operand labels = classLabelsOf(call, "classlabels_ints");
  const int64_t classes = labels.value.shape()[0];
  if (classes < 2 || std::ssize(vectorsPerClass) != classes)
    invalid("it has {} classes, and support vectors for {}", classes, vectorsPerClass.size());

  const Value margins = pairMargins(call, vectorsPerClass);
  Value scores = margins;
  if (!call.reals("prob_a").empty()) {
    scores = couplePairs(builder, pairProbabilities(call, margins), classes);
  } else if (classes == 2) {
    scores = builder.concat({builder.map(std::negate(), margins), margins}, 1);
  }
  return Operands{bestLabels(builder, labels, countWins(builder, margins, classes)),
                  transformScores(builder, scores, postTransformOf(call))};
}

constexpr Operator linearModelTable[] = {
    {"ai.onnx.ml.LinearClassifier", linearClassifier,
     "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
    {"ai.onnx.ml.LinearRegressor", linearRegressor, "coefficients intercepts post_transform targets"},
    {"ai.onnx.ml.SVMClassifier", svmClassifier,
     "classlabels_ints classlabels_strings coefficients kernel_params kernel_type post_transform prob_a prob_b rho "
     "support_vectors vectors_per_class"},
    {"ai.onnx.ml.SVMRegressor", svmRegressor,
     "coefficients kernel_params kernel_type n_supports one_class post_transform rho support_vectors"},
};

}  // namespace

OperatorTable linearModelOperators() { return linearModelTable; }

}  // namespace ingot::onnx
