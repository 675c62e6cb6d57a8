#include <algorithm>

#include "graph/text/custom_syntax.h"
#include "graph/text/parsing.h"
#include "graph/text/syntax.h"
#include "graph/text/tree_syntax.h"
#include "support/error.h"

namespace ingot::text {
namespace {

class PrimitiveParser {
 public:
  PrimitiveParser(std::string_view name, Attributes attributes, std::span<const Value> operands)
      : name_(name), attributes_(std::move(attributes)), operands_(operands) {}

  Op parse() {
    Op op = primitive();
    if (!attributes_.empty()) invalid("{} has no attribute '{}'", name_, attributes_.begin()->first);
    return op;
  }

 private:
  Op primitive() {
    if (name_ == "iota") return op::Iota{take("type").tensorType(), small("axis")};
    if (name_ == "reshape") return op::Reshape{take("shape").dims()};
    if (name_ == "transpose") return op::Transpose{take("permutation").dims()};
    if (name_ == "slice") return op::Slice{dims("starts", rank(), 0), dims("steps", rank(), 1), take("shape").dims()};
    if (name_ == "broadcast") return op::Broadcast{take("shape").dims()};
    if (name_ == "pad")
      return op::Pad{dims("before", rank(), 0), dims("after", rank(), 0), take("value", "0").scalar(dtype())};
    if (name_ == "concat") return op::Concat{small("axis")};
    if (name_ == "mask") {
      return op::Mask{small("axis"),
                      attributes_.contains("fill") ? std::optional(take("fill").scalar(dtype())) : std::nullopt};
    }
    if (name_ == "append") return op::Append{small("axis")};
    if (name_ == "slide") return slide();
    if (name_ == "gather") return op::Gather{small("axis"), small("batch_axes", "0")};
    if (name_ == "scatter") return attributes_.contains("combiner") ? op::Scatter{combiner()} : op::Scatter{};
    if (name_ == "map") return op::Map{0};
    if (name_ == "reduce" || name_ == "reduce_window") return reduction();
    if (name_ == "cumulate") return op::Cumulate{combiner(), small("axis")};
    if (name_ == "conv" || name_ == "matmul") return product();
    if (name_ == "block_matmul") {
      return op::BlockMatMul{small("bits"), take("block").integer(), flag("rounds_input", "false"),
                             Expr::argument(0, DType::F32)};
    }
    if (name_ == "top_k") return op::TopK{small("axis"), take("k").integer(), flag("largest", "true")};
    if (name_ == "softmax") return op::Softmax{small("axis"), flag("logarithm", "false")};
    if (name_ == "normalize") {
      return op::Normalize{small("axis"), take("epsilon", "0").number().real(), flag("centered", "true"),
                           Expr::argument(0, dtype())};
    }
    if (name_ == "fourier") return fourier();
    if (name_ == "loop")
      return op::Loop{nullptr, take("trips").integer(), small("carried", "0"), flag("conditional", "false")};
    if (name_ == "if") return op::If{};
    if (name_ == "custom") return op::Custom{std::make_shared<CustomCall>(parseCustom(attributes_, operands_.size()))};
    if (name_ == "trees") return trees();
    invalid("there is no primitive '{}'", name_);
  }

  Op slide() {
    op::Slide slide{small("axis"), take("starts", "[]").dims(), take("rows", "0").integer()};
    if (!attributes_.contains("ring")) return slide;
    const Dims room = dims("ring", 2, 0);
    slide.ring = {room[0], room[1], take("order").dims()};
    return slide;
  }

  Op reduction() {
    const DType accumulator = take("accumulator", nameOf(dtype())).dtype();
    const Expr plain = Expr::argument(0, accumulator);
    if (name_ == "reduce") return op::Reduce{combiner(), take("axes").dims(), accumulator, plain};
    return op::ReduceWindow{combiner(), window(rank(), windowFields), accumulator, plain};
  }

  Op product() {
    const Product product{take("accumulator", nameOf(defaultProductAccumulator(dtype()))).dtype(),
                          take("input_zero", "0").integer(), take("filter_zero", "0").integer(),
                          flag("sparse", "false")};
    const Expr plain = Expr::argument(0, product.accumulator);
    if (name_ == "matmul") return op::MatMul{product, plain};
    std::vector<WindowAxis> axes = window(2, std::span(windowFields).subspan(1));
    for (int axis = 0; axis < std::min(2, operand(1).rank()); ++axis) axes[axis].size = operand(1).shape()[axis];
    return op::Conv{{axes[0], axes[1]}, take("groups", "1").integer(), product, plain};
  }

  Op fourier() {
    const Reader reader = take("kind");
    const auto* const kind = std::ranges::find(fourierKindNames, reader.peek());
    if (kind == fourierKindNames.end()) reader.fail("forward, inverse, half, power or inverse_half");
    return op::Fourier{static_cast<op::Fourier::Kind>(kind - fourierKindNames.begin()),
                       take("length").integer(),
                       take("size").integer(),
                       take("step", "1").integer(),
                       take("before", "0").integer(),
                       take("after", "0").integer(),
                       flag("mirrors", "false")};
  }

  Op trees() {
    if (!isFloat(dtype())) invalid("trees take floats");
    Forest forest{take("targets").integer(), combiner(), parseTrees(take("forest"), dtype())};
    return op::Trees{std::make_shared<Forest>(std::move(forest))};
  }

  Value operand(size_t index) const {
    if (index >= operands_.size()) invalid("{} lacks an operand", name_);
    return operands_[index];
  }

  DType dtype() const { return operand(0).dtype(); }
  int rank() const { return operand(0).rank(); }

  /// `standard` is the text of the default, if there is one.
  Reader take(std::string_view attribute, std::string_view standard = {}) {
    if (auto entry = attributes_.extract(attribute)) return entry.mapped();
    if (standard.empty()) invalid("{} needs the attribute '{}'", name_, attribute);
    return Reader(standard);
  }

  int small(std::string_view attribute, std::string_view standard = {}) {
    return static_cast<int>(take(attribute, standard).scalar(DType::I32).integer());
  }

  bool flag(std::string_view attribute, std::string_view standard) {
    return take(attribute, standard).scalar(DType::Bool).bits() != 0;
  }

  Dims dims(std::string_view attribute, int count, int64_t standard) {
    Dims dims = attributes_.contains(attribute) ? take(attribute).dims() : Dims(count, standard);
    if (std::ssize(dims) != count) invalid("'{}' needs {} entries", attribute, count);
    return dims;
  }

  Combiner combiner() {
    const Reader reader = take("combiner");
    const auto* const found = std::ranges::find(combinerNames, reader.peek());
    if (found == combinerNames.end()) reader.fail("add, mul, min or max");
    return static_cast<Combiner>(found - combinerNames.begin());
  }

  std::vector<WindowAxis> window(int count, std::span<const WindowField> fields) {
    std::vector<WindowAxis> axes(count);
    for (const WindowField& field : fields) {
      const Dims values = dims(field.name, count, WindowAxis().*field.member);
      for (int axis = 0; axis < count; ++axis) axes[axis].*field.member = values[axis];
    }
    return axes;
  }

  std::string_view name_;
  Attributes attributes_;
  std::span<const Value> operands_;
};

}  // namespace

Op parsePrimitive(std::string_view name, Attributes attributes, std::span<const Value> operands) {
  return PrimitiveParser(name, std::move(attributes), operands).parse();
}

}  // namespace ingot::text
