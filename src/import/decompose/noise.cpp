#include "import/decompose/noise.h"

#include <numbers>

#include "import/axes.h"
#include "support/error.h"

namespace ingot {
namespace {

Expr word64(uint64_t bits) { return Scalar::ofBits(DType::U64, bits); }
Expr word32(uint32_t bits) { return Scalar::ofBits(DType::U32, bits); }

Expr scrambled64(Expr x) {
  x = (x ^ (x >> 30)) * word64(0xbf58476d1ce4e5b9);
  x = (x ^ (x >> 27)) * word64(0x94d049bb133111eb);
  return x ^ (x >> 31);
}

/// MurmurHash3's finaliser.
Expr scrambled32(Expr x) {
  x = (x ^ (x >> 16)) * word32(0x85ebca6b);
  x = (x ^ (x >> 13)) * word32(0xc2b2ae35);
  return x ^ (x >> 16);
}

Value advanceSeed(GraphBuilder& graph) {
  const TensorType type = seedType();
  if (!graph.stateNamed(seedName))
    graph.addState(std::string(seedName), Tensor::filled(type.shape, Scalar::ofInteger(type.dtype, 0)));
  const State& seed = *graph.stateNamed(seedName);
  if (seed.current.type() != type) unsupported("its generator needs the name of the state '{}'", seedName);
  const Value next = graph.map([](Expr x) { return x + word64(0x9e3779b97f4a7c15); }, seed.next);
  graph.updateState(seed.current, next);
  return next;
}

}  // namespace

Noise::Noise(GraphBuilder& builder, uint64_t salt) : builder_(builder) {
  Value key =
      builder.map([&](Expr seed) { return scrambled64(seed ^ word64(salt)); }, advanceSeed(builder.outermost()));
  for (const Value trip : builder.tripNumbers())
    key = builder.map([](Expr x, Expr number) { return scrambled64(x + cast(DType::U64, number)); }, key, trip);
  lowKey_ = builder.cast(key, DType::U32);
  highKey_ = builder.map([](Expr x) { return cast(DType::U32, x >> 32); }, key);
}

Value Noise::generate(const Shape& shape, const std::function<Expr(Expr, Expr)>& formula) const {
  const auto element = [&](Expr position, Expr low, Expr high) {
    const Expr mixed = scrambled32(position + low);
    const auto fraction = [](const Expr& bits) { return cast(DType::F32, cast(DType::I32, bits >> 8)) * 0x1p-24; };
    return formula(fraction(scrambled32(mixed ^ high)), fraction(scrambled32(mixed * word32(0x9e3779b9) + high)));
  };
  const Value positions = builder_.iota({DType::U32, {elementCount(shape)}}, 0);
  return builder_.reshape(builder_.map(element, positions, lowKey_, highKey_), shape);
}

Value Noise::uniform(const Shape& shape) const {
  return generate(shape, [](Expr u, Expr) { return u; });
}

// Box and Muller's transform.
Value Noise::normal(const Shape& shape) const {
  return generate(shape, [](Expr u, Expr v) {
    return sqrt(log(1 - u) * -2) * Expr::apply(ScalarOp::Cos, {v * (2 * std::numbers::pi)});
  });
}

Value Noise::classes(Value logits, int64_t samples) const {
  if (logits.rank() != 2 || logits.shape()[1] == 0) invalid("{} holds no rows of classes", toString(logits.type()));
  const int64_t last = logits.shape()[1] - 1;
  const Value shares = builder_.softmax(builder_.cast(logits, DType::F32), 1);
  const Value totals = insertAxis(builder_, builder_.cumulate(shares, Combiner::Add, 1), 1);
  const Value passed = builder_.map([](Expr total, Expr u, Expr all) { return total <= u * all; },
                                    builder_.sliceAxis(totals, 2, 0, last), uniform({logits.shape()[0], samples, 1}),
                                    builder_.sliceAxis(totals, 2, last, 1));
  return mergeAxes(builder_, builder_.reduce(passed, Combiner::Add, {2}, DType::I32), 1, 3);
}

}  // namespace ingot
