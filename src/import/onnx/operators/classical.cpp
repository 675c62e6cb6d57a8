// The feature extraction that scikit-learn pipelines put before a model.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/scores.h"

namespace ingot::onnx {
namespace {

Results arrayFeatureExtractor(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 1);
  const Value rows = x.rank() == 1 ? insertAxis(builder, x, 0) : x;
  return builder.gather(rows, alongAxis(builder, call.input(1), 0, 1), rows.rank() - 1);
}

Results binarizer(const Call& call) {
  const DType dtype = call.input(0).dtype();
  const auto exceeds = [&](Expr x) { return (isFloat(dtype) ? x : cast(DType::F64, x)) > call.real("threshold", 0); };
  return call.builder().map([&](Expr x) { return cast(dtype, exceeds(x)); }, call.input(0));
}

Results scaler(const Call& call) {
  GraphBuilder& builder = call.builder();
  const DType working = floatTypeFor(call.input(0).dtype());
  const auto list = [&](std::string_view name, double fallback) {
    return constantReals(builder, working, call.has(name) ? call.reals(name) : std::vector{fallback});
  };
  return builder.map(
      [&](Expr x, Expr offset, Expr scale) { return cast(DType::F32, (cast(working, x) - offset) * scale); },
      call.input(0), list("offset", 0), list("scale", 1));
}

Results imputer(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 1);
  const DType dtype = x.dtype();
  const Value fills = isFloat(dtype) ? constantReals(builder, dtype, call.reals("imputed_value_floats"))
                                     : constantIntegers(builder, dtype, call.integers("imputed_value_int64s"));
  if (const int64_t count = fills.shape()[0]; count != 1 && count != x.shape().back())
    invalid("it has {} values to impute in {}", count, toString(x.type()));
  const auto isMissing = [&](const Expr& value) {
    if (!isFloat(dtype)) return equal(cast(DType::I64, value), call.integer("replaced_value_int64", 0));
    const double replaced = call.real("replaced_value_float", 0);
    return std::isnan(replaced) ? ~equal(value, value) : equal(value, replaced);
  };
  return builder.map([&](Expr value, Expr fill) { return select(isMissing(value), fill, value); }, x, fills);
}

/// A row whose norm is 0 stays as it is.
Results normalizer(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value rows = featureRows(call);
  const std::string_view norm = call.choice("norm", {"MAX", "L1", "L2"});
  const Value terms = builder.map([&](Expr x) { return norm == "MAX" ? x : norm == "L1" ? abs(x) : x * x; }, rows);
  const auto divide = [&](Expr x, Expr total) {
    return x / select(equal(total, 0), 1, norm == "L2" ? sqrt(total) : total);
  };
  const Value totals = builder.reduce(terms, norm == "MAX" ? Combiner::Max : Combiner::Add, {1});
  return builder.reshape(builder.map(divide, rows, totals), call.input(0).shape());
}

Results featureVectorizer(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Dims widths = call.integers("inputdimensions");
  checkMagnitudes(widths, "inputdimensions", 0);
  if (std::ssize(widths) != call.inputCount())
    invalid("it has {} inputs and {} inputdimensions", call.inputCount(), widths.size());
  Values parts;
  for (int i = 0; i < call.inputCount(); ++i) {
    const Value x = builder.cast(call.inputOfMinimumRank(i, 1), DType::F32);
    const Value rows = x.rank() == 1 ? insertAxis(builder, x, 0) : mergeAxes(builder, x, 1, x.rank());
    parts.push_back(padAxis(builder, rows, 1, 0, widths[i] - rows.shape()[1], Scalar::ofReal(DType::F32, 0)));
  }
  return builder.concat(parts, 1);
}

/// How often each of grams[G, n] occurs in each of rows[N, L] with its tokens `spacing` apart, as [N, G].
Value countGrams(GraphBuilder& builder, Value rows, Value grams, int64_t spacing) {
  const int64_t size = grams.shape()[1];
  const int64_t places = rows.shape()[1] - (size - 1) * spacing;
  Value matches = builder.constant(Scalar::ofInteger(DType::Bool, 1));
  for (int64_t i = 0; i < size; ++i) {
    matches = builder.map([](Expr earlier, Expr token, Expr wanted) { return earlier & equal(token, wanted); }, matches,
                          insertAxis(builder, builder.sliceAxis(rows, 1, i * spacing, places), 1),
                          builder.sliceAxis(grams, 1, i, 1));
  }
  return mergeAxes(builder, builder.reduce(matches, Combiner::Add, {2}, DType::F32), 1, 3);
}

/// [N, grams in the pool]
Value countPool(const Call& call, Value rows) {
  GraphBuilder& builder = call.builder();
  const Value pool = constantIntegers(builder, DType::I64, call.integers("pool_int64s"));
  const Dims starts = joined(call.integers("ngram_counts"), pool.shape());
  checkMagnitudes(starts, "ngram_counts", 0);
  Values parts;
  for (int64_t size = 1; size < starts.size(); ++size) {
    const int64_t count = (starts[size] - starts[size - 1]) / size;
    const Value grams = builder.reshape(builder.sliceAxis(pool, 0, starts[size - 1], count * size), {count, size});
    const bool wanted = size >= call.count("min_gram_length") && size <= call.count("max_gram_length");
    const int64_t lastSkip = size == 1 ? 0 : call.integer("max_skip_count");
    Value counts = filled(builder, {rows.shape()[0], count}, Scalar::ofReal(DType::F32, 0));
    for (int64_t skip = 0; wanted && skip <= lastSkip && (size - 1) * (skip + 1) < rows.shape()[1]; ++skip) {
      for (int64_t i = 0; i < size; ++i) call.scope().model().expansion.countImported();
      counts = builder.map(std::plus(), counts, countGrams(builder, rows, grams, skip + 1));
    }
    parts.push_back(counts);
  }
  return builder.concat(parts, 1);
}

Results tfIdfVectorizer(const Call& call) {
  GraphBuilder& builder = call.builder();
  if (call.has("pool_strings")) unsupported("strings are not supported");
  const Value x = call.inputOfMinimumRank(0, 1);
  const Value rows = builder.cast(mergeAxes(builder, x, 0, x.rank() - 1), DType::I64);
  const Dims indices = call.integers("ngram_indexes");
  if (indices.empty()) invalid("it has no ngram_indexes");
  checkMagnitudes(indices, "ngram_indexes", 0);
  const int64_t features = std::ranges::max(indices) + 1;

  const Value blank = filled(builder, {features, rows.shape()[0]}, Scalar::ofReal(DType::F32, 0));
  const Value counts = builder.scatter(blank, constantIntegers(builder, DType::I32, indices),
                                       builder.transpose(countPool(call, rows), {1, 0}), Combiner::Add);
  const std::string_view mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  const bool weighted = mode != "TF" && call.has("weights");
  const Value result =
      builder.map([&](Expr count, Expr weight) { return (mode == "IDF" ? min(count, 1) : count) * weight; },
                  builder.transpose(counts, {1, 0}),
                  constantReals(builder, DType::F32, weighted ? call.reals("weights") : std::vector{1.0}));
  return builder.reshape(result, replaced(x.shape(), x.rank() - 1, features));
}

constexpr Operator classicalTable[] = {
    {"TfIdfVectorizer", tfIdfVectorizer,
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes pool_int64s pool_strings weights",
     "Integer tokens only."},
    {"ai.onnx.ml.ArrayFeatureExtractor", arrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", binarizer, "threshold"},
    {"ai.onnx.ml.FeatureVectorizer", featureVectorizer, "inputdimensions"},
    {"ai.onnx.ml.Imputer", imputer,
     "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
    {"ai.onnx.ml.Normalizer", normalizer, "norm"},
    {"ai.onnx.ml.Scaler", scaler, "offset scale"},
};

}  // namespace

OperatorTable classicalOperators() { return classicalTable; }

}  // namespace ingot::onnx
