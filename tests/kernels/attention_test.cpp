#include <cfloat>
#include <cmath>

#include <fmt/core.h>

#include "kernels/harness.h"

namespace ingot {
namespace {

using AttentionKernels = OnEveryTarget;

struct AttentionSizes {
  int64_t heads = 2;
  int64_t queries = 3;
  int64_t keys = 150;
  int64_t depth = 8;
  int64_t width = 8;
};

/// From scores [1, heads, queries, keys] and whether each query sees each key.
using Masking = std::function<Expr(Expr, Expr)>;

Masking replacingBy(double hidden) {
  return [=](const Expr& x, const Expr& sees) { return select(sees, x * 0.25, hidden); };
}

Masking lowering(double penalty) {
  return
      [=](const Expr& x, const Expr& sees) { return x * 0.25 + select(sees, Scalar::ofReal(DType::F32, 0), penalty); };
}

/// Multiples of 1/4, so that the scores are exact in any order. The last element is `last`.
Tensor quartersOf(Problems& problems, const Shape& shape, double last = 1) {
  return Tensor::generate({DType::F32, shape}, [&](int64_t i) {
    const double ordinary = static_cast<double>(problems.random().integer(-8, 8)) / 4;
    return Scalar::ofReal(DType::F32, i + 1 == elementCount(shape) ? last : ordinary);
  });
}

/// Query q sees the first `seen` + q keys. `lasts` are the last elements of the queries, the keys and the values.
Value maskedAttentionOf(Problems& problems, AttentionSizes sizes, const Masking& masking, int64_t seen,
                        std::array<double, 3> lasts = {1, 1, 1}, bool zeroesNaN = false) {
  GraphBuilder& graph = problems.graph();
  const auto [heads, queries, keys, depth, width] = sizes;
  const int64_t groups = problems.oneOf<int64_t>({1, heads});
  const Value q = problems.viewedInput(quartersOf(problems, {1, heads, queries, depth}, lasts[0]));
  const Tensor keyRows = quartersOf(problems, {1, groups, keys, depth}, lasts[1]);
  const Value k =
      graph.transpose(problems.chance(0.5) ? problems.input(keyRows) : problems.viewedInput(keyRows), {0, 1, 3, 2});
  const Value v = problems.viewedInput(quartersOf(problems, {1, groups, keys, width}, lasts[2]));
  Value x = graph.matmul(q, k, {});
  if (masking) {
    const Tensor sees = Tensor::generate({DType::Bool, {1, 1, sizes.queries, sizes.keys}}, [&](int64_t i) {
      return Scalar::ofInteger(DType::Bool, i % sizes.keys < seen + i / sizes.keys);
    });
    x = graph.map(masking, x, problems.chance(0.5) ? graph.constant(sees) : problems.viewedInput(sees));
  }
  x = graph.softmax(graph.reshape(x, {heads * queries, keys}), 1);
  if (zeroesNaN) x = graph.map([](const Expr& weight) { return select(equal(weight, weight), weight, 0); }, x);
  return graph.matmul(graph.reshape(x, {1, heads, queries, keys}), v, {});
}

constexpr Tolerance ofAttention{1e-5, 1e-5};

TEST_P(AttentionKernels, AnySizesAndLayouts) {
  Problems seeds = problems();
  for (const ScheduleOptions& options : {ScheduleOptions{}, {.goal = Goal::Ram}, {.threads = 3}}) {
    Problems all(target(), seeds.random().integer(0, INT32_MAX));
    for (int i = 0; i < scaled(3); ++i) {
      const AttentionSizes sizes{all.oneOf({1, 3}), all.oneOf({1, 5, 24, 31, 55}), all.oneOf({16, 17, 64, 77, 135}),
                                 all.oneOf({1, 8, 19}), all.oneOf({1, 16, 37})};
      const auto masking = all.oneOf<Masking>({{}, replacingBy(-INFINITY), lowering(-FLT_MAX)});
      all.expectThroughView(
          fmt::format("{}: {} heads, {}x{}x{}x{}", i, sizes.heads, sizes.queries, sizes.keys, sizes.depth, sizes.width),
          maskedAttentionOf(all, sizes, masking, all.oneOf({1, 20})), ofAttention);
    }
    std::move(all).check(options);
  }
}

TEST_P(AttentionKernels, RowsThatSeeNothing) {
  Problems all = problems();
  for (const double hidden : {-double{INFINITY}, -double{FLT_MAX}, -1e9}) {
    all.expect(fmt::format("replaced by {}", hidden), maskedAttentionOf(all, {}, replacingBy(hidden), 0), ofAttention);
    all.expect(fmt::format("lowered by {}", hidden), maskedAttentionOf(all, {}, lowering(hidden), 0), ofAttention);
  }
  all.expect("zeroed", maskedAttentionOf(all, {}, lowering(-INFINITY), 0, {1, 1, 1}, true), ofAttention);
  std::move(all).check();
}

TEST_P(AttentionKernels, HiddenKeysAndValuesStillCount) {
  Problems all = problems();
  const Masking least = lowering(-FLT_MAX);
  all.expect("replaced key", maskedAttentionOf(all, {}, replacingBy(-INFINITY), 5, {1, NAN, 1}), ofAttention);
  all.expect("lowered key", maskedAttentionOf(all, {}, least, 5, {1, NAN, 1}), ofAttention);
  all.expect("packed key", maskedAttentionOf(all, {.queries = 30}, least, 5, {1, INFINITY, 1}), ofAttention);
  all.expect("huge key", maskedAttentionOf(all, {}, least, -5, {1, 0x1p120, 1}), ofAttention);
  all.expect("huge query", maskedAttentionOf(all, {}, least, -5, {0x1p120, 1, 1}), ofAttention);
  all.expect("NaN value", maskedAttentionOf(all, {}, least, 5, {1, 1, NAN}), ofAttention);
  all.expect("infinite value", maskedAttentionOf(all, {}, replacingBy(-INFINITY), 5, {1, 1, -INFINITY}), ofAttention);
  std::move(all).check();
}

INSTANTIATE_TEST_SUITE_P(, AttentionKernels, testing::Values("host", "x86-64-v2", "aarch64"), targetLabel);

}  // namespace
}  // namespace ingot
