#include "optimize/random_graph.h"

#include <algorithm>
#include <array>

#include "graph/builder.h"
#include "graph/random.h"

namespace ingot {
namespace {

using Values = std::vector<Value>;

class Generator {
 public:
  Generator(GraphBuilder& builder, Random& random, Values pool, int depth)
      : builder_(builder), random_(random), pool_(std::move(pool)), depth_(depth), dtype_(pool_[0].dtype()) {}

  /// Gives all the values made so far, the last one last.
  Values grow(int64_t steps) && {
    using Step = Value (Generator::*)(Value);
    constexpr auto kinds = std::to_array<Step>(
        {&Generator::unary,         &Generator::unary,        &Generator::binary,       &Generator::binary,
         &Generator::transpose,     &Generator::transpose,    &Generator::reshape,      &Generator::reshape,
         &Generator::slice,         &Generator::pad,          &Generator::concat,       &Generator::broadcast,
         &Generator::gather,        &Generator::scatter,      &Generator::reduce,       &Generator::pool,
         &Generator::pool,          &Generator::alongAxis,    &Generator::conv,         &Generator::conv,
         &Generator::conv,          &Generator::matmul,       &Generator::matmul,       &Generator::loop,
         &Generator::standardize,   &Generator::upsample,     &Generator::scatterBlock, &Generator::branch,
         &Generator::shiftAndScale, &Generator::shiftAndScale});
    // Each graph favours a few kinds, so that long runs of them occur.
    const std::array favourites{pick(kinds), pick(kinds), pick(kinds)};
    for (; steps > 0; --steps) {
      const Value x = oneIn(6) ? pick(pool_) : pool_.back();
      const Value y = (this->*(oneIn(2) ? pick(favourites) : pick(kinds)))(x);
      if (y.type().elements() <= 600 && y.rank() <= 5 && y.rank() > 0 && (y.type().elements() > 0 || oneIn(4)))
        pool_.push_back(y);
    }
    return pool_;
  }

 private:
  int64_t between(int64_t low, int64_t high) { return random_.integer(low, high); }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  int anyAxis(Value x) { return static_cast<int>(between(0, x.rank() - 1)); }
  bool quantized() const { return dtype_ == DType::I8; }
  Scalar zero() const { return Scalar::ofInteger(dtype_, quantized() ? -128 : 0); }

  template <typename Range>
  Range::value_type pick(const Range& range) {
    return range[between(0, std::ssize(range) - 1)];
  }

  Value constant(const Shape& shape) {
    if (oneIn(5)) return builder_.constant(Tensor::filled(shape, oneIn(2) ? zero() : Scalar::ofInteger(dtype_, 1)));
    if (oneIn(5))
      return builder_.constant(random_.tensor({dtype_, shape}, static_cast<Awkward>(between(0, awkwardKinds - 1))));
    return builder_.constant(quantized() ? random_.tensor({dtype_, shape}, -128, 127)
                                         : random_.tensor({dtype_, shape}, -1, 1));
  }

  /// A value that broadcasts to `shape`.
  Value partner(const Shape& shape, bool whole) {
    Values fitting;
    for (Value value : pool_) {
      const auto fits = [&](int64_t a, int64_t b) { return a == b || (a == 1 && !whole); };
      if (std::ranges::equal(value.shape(), shape, fits)) fitting.push_back(value);
    }
    if (!fitting.empty() && !oneIn(3)) return pick(fitting);
    Shape smaller = shape;
    for (int64_t& extent : smaller) extent = !whole && oneIn(2) ? 1 : extent;
    return constant(smaller);
  }

  /// Any value, cut or padded to the shape.
  Value fitted(Value x, const Shape& shape) {
    const int64_t count = x.type().elements();
    return builder_.reshape(builder_.pad(builder_.reshape(x, {count}), {0}, {elementCount(shape) - count}, zero()),
                            shape);
  }

  Value unary(Value x) {
    const int64_t kind = between(0, 4);
    return builder_.map(
        [&](const Expr& v) {
          if (quantized()) {
            const Expr real = cast(DType::F32, v) / 40;
            return std::array{max(v, -100), v * 1 + 3, cast(dtype_, tanh(real) * 99), cast(dtype_, real * 30),
                              ~v}[kind];
          }
          return std::array{max(v, 0), clamp(v, 0, 1), sigmoid(v), pow(tanh(v), 2), v / 3 + 0.5}[kind];
        },
        x);
  }

  Value binary(Value x) {
    const ScalarOp op = pick(std::array{ScalarOp::Add, ScalarOp::Sub, ScalarOp::Mul, ScalarOp::Max});
    const bool swapped = oneIn(2);
    return builder_.map(
        [&](const Expr& a, const Expr& b) { return Expr::apply(op, swapped ? std::vector{b, a} : std::vector{a, b}); },
        x, partner(x.shape(), false));
  }

  /// Masks, epsilons and pixel scales: constants of very different sizes, in an order that matters.
  Value shiftAndScale(Value x) {
    if (quantized()) return x;
    for (int64_t steps = between(2, 4); steps > 0; --steps) {
      const double c = pick(std::array{1.0, 1.0, -1.0, 2.0, 3.0, 255.0, 0.1, 1e-8, -1e9});
      const int64_t kind = between(0, 3);
      x = builder_.map([&](const Expr& v) { return std::array{v + c, c - v, v * c, v / c}[kind]; }, x);
    }
    return oneIn(2) ? finite(x) : builder_.map([](const Expr& v) { return clamp(v, -1e9, 1e9); }, x);
  }

  Value transpose(Value x) {
    Dims permutation = identityPermutation(x.rank());
    for (int i = 1; i < x.rank(); ++i) std::swap(permutation[i], permutation[between(0, i)]);
    return builder_.transpose(x, permutation);
  }

  Value reshape(Value x) {
    Shape shape = x.shape();
    const int axis = anyAxis(x);
    if (axis > 0 && oneIn(2)) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else {
      int64_t factor = between(1, 4);
      while (shape[axis] % factor != 0) --factor;
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis + between(0, 1), factor);
    }
    return builder_.reshape(x, shape);
  }

  Value slice(Value x) {
    const int axis = anyAxis(x);
    if (x.shape()[axis] == 0) return x;
    const int64_t step = pick(std::array{1, 1, 1, 2, -1, -2});
    const int64_t start = between(0, x.shape()[axis] - 1);
    const int64_t most = (step > 0 ? x.shape()[axis] - 1 - start : start) / std::abs(step) + 1;
    return builder_.sliceAxis(x, axis, start, oneIn(2) ? most : between(0, most), step);
  }

  Value pad(Value x) {
    Dims before(x.rank(), 0);
    Dims after(x.rank(), 0);
    for (int axis : {anyAxis(x), anyAxis(x)}) {
      before[axis] = between(0, 2);
      after[axis] = between(0, 1);
    }
    return builder_.pad(x, before, after, oneIn(4) ? Scalar::ofInteger(dtype_, 1) : zero());
  }

  Value concat(Value x) {
    const int axis = anyAxis(x);
    const int64_t cut = between(0, x.shape()[axis]);
    const Value head = builder_.sliceAxis(x, axis, 0, cut);
    const Value tail = builder_.sliceAxis(x, axis, cut, x.shape()[axis] - cut);
    const Value other = partner(x.shape(), true);
    return builder_.concat(pick(std::array{Values{x, other}, Values{other, head, tail}, Values{tail, head}}), axis);
  }

  Value broadcast(Value x) {
    Shape shape = x.shape();
    for (int64_t& extent : shape) extent = extent == 1 ? between(1, 3) : extent;
    return builder_.broadcast(x, shape);
  }

  Value indices(const Shape& shape, int64_t extent) {
    const int64_t start = between(0, extent - 1);
    const int64_t step = between(0, 2);
    return builder_.constant(Tensor::generate(
        {DType::I32, shape}, [&](int64_t i) { return Scalar::ofInteger(DType::I32, (start + i * step) % extent); }));
  }

  Value gather(Value x) {
    const int axis = anyAxis(x);
    if (x.shape()[axis] == 0) return x;
    return builder_.gather(
        x, indices(pick(std::array{Shape{}, Shape{3}, Shape{2}, Shape{2, 2}, Shape{16}}), x.shape()[axis]), axis);
  }

  Value scatter(Value x) {
    Shape shape = x.shape();
    if (shape[0] == 0) return x;
    shape[0] = between(0, 2);
    const Value updates = partner(shape, true);
    const Value rows = indices({shape[0]}, x.shape()[0]);
    return builder_.scatter(x, rows, updates, oneIn(2) ? std::optional(Combiner::Add) : std::nullopt);
  }

  /// A float maximum may be of no elements, and infinities would hide mistakes.
  Value finite(Value x) {
    return quantized() ? x : builder_.map([](const Expr& v) { return clamp(v, -4, 4); }, x);
  }

  Combiner combiner() { return pick(std::array{Combiner::Add, Combiner::Max, Combiner::Min}); }

  Value reduce(Value x) {
    const Combiner how = combiner();
    return finite(builder_.reduce(x, how, {anyAxis(x)}));
  }

  WindowAxis window() {
    return {between(1, 3), between(1, 2), oneIn(4) ? 2 : 1, oneIn(2) ? between(0, 2) : 0, oneIn(2) ? between(0, 2) : 0};
  }

  Value pool(Value x) {
    if (oneIn(3)) x = pad(x);
    std::vector<WindowAxis> windows(x.rank());
    for (int axis : {anyAxis(x), anyAxis(x)}) windows[axis] = window();
    return finite(builder_.reduceWindow(x, combiner(), windows));
  }

  Value alongAxis(Value x) {
    const int axis = anyAxis(x);
    if (oneIn(3)) return builder_.cumulate(x, Combiner::Max, axis);
    if (quantized() || oneIn(3)) return builder_.topK(x, axis, (x.shape()[axis] + 1) / 2, oneIn(2)).first;
    return oneIn(2) ? builder_.softmax(x, axis) : builder_.normalize(x, axis, 0.5, oneIn(2));
  }

  /// A normalisation, spelt out; now and then a near miss.
  Value standardize(Value x) {
    if (quantized()) return x;
    const Dims axes = oneIn(2) || x.rank() < 3 ? Dims{anyAxis(x)} : Dims{between(0, 1), 2};
    const auto mean = [&](Value terms) {
      const Value sum = builder_.reduce(terms, Combiner::Add, oneIn(8) ? Dims{0} : axes);
      const int64_t count = terms.type().elements() / std::max<int64_t>(sum.type().elements(), 1) + (oneIn(8) ? 1 : 0);
      return builder_.map([&](const Expr& v) { return v / std::max<int64_t>(count, 1); }, sum);
    };
    if (oneIn(2)) x = builder_.map([](const Expr& a, const Expr& b) { return a - b; }, x, mean(x));
    const Value variance = mean(builder_.map([](const Expr& v) { return pow(v, 2); }, x));
    const Value deviation = builder_.map([](const Expr& v) { return sqrt(v + 0.5); }, variance);
    return builder_.map([](const Expr& a, const Expr& b) { return a / b; }, x, deviation);
  }

  Value upsample(Value x) {
    const int axis = anyAxis(x);
    Shape split = x.shape();
    Shape merged = x.shape();
    split.insert(split.begin() + axis + 1, 1);
    x = builder_.reshape(x, split);
    split[axis + 1] = 2;
    merged[axis] *= 2;
    return builder_.reshape(builder_.broadcast(x, split), merged);
  }

  /// Writes a slice back, element by element.
  Value scatterBlock(Value x) {
    const int64_t count = x.type().elements();
    const Value places = slice(slice(builder_.reshape(builder_.iota({DType::I32, {count}}, 0), x.shape())));
    const Value rows = builder_.reshape(places, {places.type().elements()});
    const Value updates = constant(rows.shape());
    const Value data = builder_.reshape(x, {count});
    return builder_.reshape(
        builder_.scatter(data, rows, updates, oneIn(2) ? std::optional(Combiner::Max) : std::nullopt), x.shape());
  }

  /// Some of its rows and columns are zero.
  Value filter(const Shape& shape) {
    if (oneIn(8)) return builder_.constant(random_.tensor({dtype_, shape}, Awkward::Mask));
    const Tensor dense =
        quantized() ? random_.tensor({dtype_, shape}, -20, 20) : random_.tensor({dtype_, shape}, -0.5, 0.5);
    const uint64_t liveColumns = random_.bits() | (oneIn(2) ? random_.bits() : 0);
    const uint64_t liveRows = oneIn(3) ? random_.bits() : ~uint64_t{0};
    return builder_.constant(Tensor::generate(dense.type(), [&](int64_t i) {
      const int64_t row = i / shape.back() % shape[shape.size() - 2];
      return (liveColumns >> i % shape.back() % 64 & liveRows >> row % 64 & 1) != 0 ? dense.at(i) : Scalar();
    }));
  }

  Product product() const { return quantized() ? Product{DType::I32, -128} : Product{}; }

  Value activate(Value sums) {
    const Shape channels{sums.shape().back()};
    if (!quantized()) {
      if (oneIn(4)) return shiftAndScale(sums);
      const Value scale = constant(channels);
      return finite(builder_.map([](const Expr& x, const Expr& a, const Expr& b) { return max(x * a + b, 0); }, sums,
                                 scale, constant(channels)));
    }
    const Value bias = builder_.constant(random_.tensor({DType::I32, channels}, -9000, 9000));
    const Value shift = builder_.constant(random_.tensor({DType::I32, channels}, oneIn(3) ? -20 : -7, -4));
    return builder_.map(
        [](const Expr& x, const Expr& b, const Expr& s) {
          return cast(DType::I8, clamp(rescaleTwice(x + b, 1500000000, s) + -128, -128, 127));
        },
        sums, bias, shift);
  }

  Value conv(Value x) {
    if (oneIn(4)) x = pad(x);
    Shape shape = x.shape();
    if (x.rank() > 4) return x;
    while (shape.size() < 4) shape.insert(shape.begin() + between(0, std::ssize(shape) - 1), 1);
    const bool channelsFirst = oneIn(3);
    x = builder_.transpose(builder_.reshape(x, shape), channelsFirst ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3});
    const int64_t channels = x.shape()[3];
    const bool depthwise = channels > 1 && oneIn(3);
    std::array<WindowAxis, 2> windows;
    for (WindowAxis& axis : windows) axis = oneIn(2) ? window() : axis;
    const Value weights =
        filter({windows[0].size, windows[1].size, depthwise ? 1 : channels, depthwise ? channels : between(1, 9)});
    const Value y = activate(builder_.conv(x, weights, windows, depthwise ? channels : 1, product()));
    return channelsFirst ? builder_.transpose(y, {0, 3, 1, 2}) : y;
  }

  Value matmul(Value x) {
    if (x.rank() < 2 || oneIn(4)) x = builder_.reshape(x, {1, x.type().elements()});
    return activate(builder_.matmul(x, filter({x.shape().back(), between(1, 12)}), product()));
  }

  Value inBody(GraphBuilder& body, Value x) {
    Values pool = pool_;
    pool.push_back(x);
    Generator inner(body, random_, pool, depth_ + 1);
    return inner.fitted(Generator(inner).grow(between(0, 3)).back(), x.shape());
  }

  Value condition(GraphBuilder& builder, Value x) {
    if (oneIn(2) || !quantized()) return builder.constant(Scalar::ofInteger(DType::Bool, between(0, 3)));
    const Value first = Generator(builder, random_, pool_, depth_).fitted(x, {});
    return builder.map([](const Expr& v) { return equal(v & 1, 0); }, first);
  }

  Value loop(Value x) {
    if (depth_ == 2) return x;
    const bool conditional = oneIn(2);
    const Values first{condition(builder_, x), x, x};
    const Values results =
        builder_.loop(between(0, 3), conditional, first, [&](GraphBuilder& body, Value, const Values& carried) {
          const Value next = inBody(body, carried[1]);
          return Values{oneIn(2) ? carried[0] : condition(body, next), next, pick(std::array{carried[1], carried[2]}),
                        inBody(body, carried[2])};
        });
    return results[between(1, 3)];
  }

  Value branch(Value x) {
    if (depth_ == 2) return x;
    const auto arm = [&](GraphBuilder& body) { return Values{inBody(body, x), inBody(body, x)}; };
    return pick(builder_.branch(condition(builder_, x), arm, arm));
  }

  GraphBuilder& builder_;
  Random& random_;
  Values pool_;
  int depth_;
  DType dtype_;
};

}  // namespace

Graph randomGraph(uint64_t seed) {
  Random random(seed);
  GraphBuilder builder;
  const DType dtype = seed % 2 != 0 ? DType::I8 : DType::F32;
  const Shape shape{random.integer(1, 2), random.integer(1, 6), random.integer(1, 4), random.integer(1, 6)};
  const Values sources{builder.addState("s", Tensor::filled(shape, Scalar::ofInteger(dtype, 1))),
                       builder.addInput("x", {dtype, shape})};
  const Values values = Generator(builder, random, sources, 0).grow(random.integer(2, 16));
  builder.addOutput("y", values.back());
  if (random.integer(0, 2) == 0) builder.addOutput("z", values[random.integer(0, std::ssize(values) - 1)]);
  for (Value value : values) {
    if (value.shape() == shape) builder.updateState(sources[0], value);
  }
  return std::move(builder).finish();
}

}  // namespace ingot
