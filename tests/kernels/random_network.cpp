#include "kernels/random_network.h"

#include <bit>

#include "graph/builder.h"
#include "graph/random.h"

namespace ingot {
namespace {

class NetworkMaker {
 public:
  NetworkMaker(DType dtype, uint64_t seed) : dtype_(dtype), random_(seed) {}

  Graph make() && {
    Value x = input();
    for (int64_t blocks = random_.integer(2, 5); blocks > 0; --blocks) {
      x = block(x);
      if (chance(0.07)) graph_.addOutput("middle" + std::to_string(blocks), x);
    }
    graph_.addOutput("y", head(x));
    return std::move(graph_).finish();
  }

 private:
  bool chance(double probability) { return random_.real(0, 1) < probability; }
  int64_t oneOf(const Dims& choices) { return choices[random_.integer(0, std::ssize(choices) - 1)]; }
  DType accumulator() const { return isFloat(dtype_) ? dtype_ : DType::I32; }
  Product product() { return {accumulator(), isFloat(dtype_) ? 0 : oneOf({0, -128, 3})}; }

  Value input() {
    const int64_t length = oneOf({12, 17, 20, 24, 30, 36});
    const Shape shape =
        chance(0.2) ? Shape{1, 1, 2 * length, 5} : Shape{oneOf({1, 1, 1, 1, 1, 2}), length, oneOf({3, 5, 8}), 2};
    if (chance(0.8)) return graph_.addInput("x", {dtype_, shape});
    return graph_.transpose(graph_.addInput("x", {dtype_, permute(shape, {0, 3, 1, 2})}), {0, 2, 3, 1});
  }

  /// Brings a sum of that many products back to the range of the inputs.
  Expr scaled(int64_t terms) const {
    const Expr sum = Expr::argument(0, accumulator());
    if (isFloat(dtype_)) return sum / (terms + 1);
    return cast(dtype_, clamp(sum >> (2 + static_cast<int>(std::bit_width<uint64_t>(terms)) / 2), -128, 127));
  }

  Value weights(const Shape& shape) {
    if (chance(0.15))
      return graph_.constant(random_.tensor({dtype_, shape}, chance(0.5) ? Awkward::Mask : Awkward::Outliers));
    return graph_.constant(random_.tensor({dtype_, shape}, -6, 6));
  }

  WindowAxis window(int64_t extent, bool keepsExtent) {
    if (extent == 1) return {};
    WindowAxis axis{oneOf({1, 1, 2, 3, 3, 3, 5}), keepsExtent ? 1 : oneOf({1, 1, 2, 3}), oneOf({1, 1, 1, 2})};
    axis.before = random_.integer(0, axis.span() - 1);
    axis.after = axis.span() - 1 - axis.before;
    if (!keepsExtent && extent > axis.span() && chance(0.4)) axis.before = axis.after = 0;
    return axis;
  }

  Value conv(Value x, int64_t channels, int64_t groups, bool keepsExtent, Value addend = {}) {
    const std::array axes{window(x.shape()[1], keepsExtent), window(x.shape()[2], keepsExtent)};
    const Value filter = weights({axes[0].size, axes[1].size, x.shape()[3] / groups, channels});
    op::Conv conv{axes, groups, product(), scaled(filter.type().elements() / channels)};
    if (!addend) return graph_.add(conv, {x, filter}).result();
    conv.epilogue = conv.epilogue + Expr::argument(1, dtype_);
    return graph_.add(conv, {x, filter, addend}).result();
  }

  Value layer(Value x, bool keepsExtent) {
    const Shape& shape = x.shape();
    switch (random_.integer(0, 4)) {
      case 0: return conv(x, shape[3], shape[3], keepsExtent);
      case 1: {
        const bool masks = isFloat(dtype_) && chance(0.3);
        return graph_.map([&](const Expr& v) { return masks ? (1 - clamp(v, 0, 1)) * -1e9 + 0.1 : v * 3 + 1; }, x);
      }
      case 2: {
        std::vector<WindowAxis> axes{{}, window(shape[1], keepsExtent), window(shape[2], keepsExtent), {}};
        return graph_.reduceWindow(x, Combiner::Add, axes);
      }
      default: return conv(x, oneOf({3, 4, 8, 13}), 1, keepsExtent);
    }
  }

  Value block(Value x) {
    const Shape& shape = x.shape();
    const Scalar one = Scalar::ofInteger(dtype_, 1);
    switch (random_.integer(0, 10)) {
      case 0: return conv(layer(x, true), shape[3], 1, true, x);
      case 1: {
        const Value branch = conv(layer(x, true), shape[3], 1, true);
        return graph_.map([](const Expr& a, const Expr& b) { return a - b; }, branch, x);
      }
      case 2: {
        const Value first = layer(x, true);
        return graph_.concat({first, chance(0.5) ? x : layer(x, true)}, 3);
      }
      case 3: return graph_.pad(layer(x, false), {0, oneOf({0, 0, 1}), 0, 1}, {0, 0, oneOf({0, 2}), 1}, one);
      case 4: {
        const int axis = static_cast<int>(random_.integer(1, 3));
        if (shape[axis] < 3) return layer(x, false);
        const bool reverses = chance(0.3);
        const int64_t start = oneOf({0, 1});
        return layer(graph_.sliceAxis(x, axis, reverses ? shape[axis] - 1 : start, shape[axis] - 1, reverses ? -1 : 1),
                     true);
      }
      default: return layer(x, chance(0.6));
    }
  }

  Value head(Value x) {
    const Shape& shape = x.shape();
    const int64_t features = x.type().elements() / shape[0];
    switch (random_.integer(0, 3)) {
      case 0: return graph_.add(op::Reduce{Combiner::Add, {1, 2}, accumulator(), scaled(1)}, {x}).result();
      case 1: return graph_.reduce(x, Combiner::Max, chance(0.5) ? Dims{1} : Dims{1, 2, 3});
      case 2: {
        const Value flat = graph_.reshape(x, {shape[0], features});
        const Value filter = weights({features, oneOf({1, 3, 10})});
        return graph_.add(op::MatMul{product(), scaled(features)}, {flat, filter}).result();
      }
      default: return x;
    }
  }

  DType dtype_;
  Random random_;
  GraphBuilder graph_;
};

}  // namespace

Graph randomNetwork(DType dtype, uint64_t seed) { return NetworkMaker(dtype, seed).make(); }

}  // namespace ingot
