#include "graph/inference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/butterflies.h"
#include "graph/custom_call.h"
#include "graph/forest.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

using Types = std::vector<TensorType>;

constexpr int64_t int32Max = std::numeric_limits<int32_t>::max();

void require(bool holds, std::string_view otherwise) {
  if (!holds) invalid("{}", otherwise);
}

int64_t checkedSum(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the result is too large");
  return sum;
}

/// An empty tensor's other extents are bounded too, since a reduction or a padding would fill them.
void checkLimits(const TensorType& type) {
  if (type.rank() > limits::rank) overLimit("a rank of {} is over the limit of {}", type.rank(), limits::rank);
  elementCount(type.shape);
  int64_t bytes = sizeOf(type.dtype);
  for (const int64_t extent : type.shape) bytes *= std::max<int64_t>(extent, 1);
  if (bytes > limits::tensorBytes) {
    overLimit("{} is too large: a tensor may take {} GiB", toString(type), limits::tensorBytes >> 30);
  }
}

void checkAxis(int64_t axis, const TensorType& type) {
  if (axis < 0 || axis >= type.rank()) invalid("{} has no axis {}", toString(type), axis);
}

void checkRank(const Dims& dims, const TensorType& type) {
  if (std::ssize(dims) != type.rank()) invalid("{} does not have one entry for each axis", toString(dims));
}

void checkBroadcasts(const Shape& from, const Shape& to) {
  if (!std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == b || a == 1; })) {
    invalid("{} does not broadcast to {}", toString(from), toString(to));
  }
}

void checkIndices(const TensorType& type) {
  require(type.dtype == DType::I32 || type.dtype == DType::I64, "indices must be int32 or int64");
}

void checkLength(const TensorType& type) { require(type == TensorType{DType::I32, {}}, "a length must be int32[]"); }

void checkCombiner(Combiner combiner, DType dtype) {
  require(dtype != DType::Bool || combiner == Combiner::Min || combiner == Combiner::Max, "bool has no sum or product");
}

void checkCondition(const TensorType& type) {
  require(type.dtype == DType::Bool && type.elements() == 1, "the condition must be one bool");
}

void checkArguments(const Expr& expr, const std::vector<DType>& dtypes) {
  for (const Expr& part : partsOf(expr)) {
    if (part.op() != ScalarOp::Argument) continue;
    const int index = part.argumentIndex();
    if (index >= std::ssize(dtypes)) invalid("argument {} has no operand", index);
    if (part.dtype() != dtypes[index]) {
      invalid("argument {} is {}, but is used as {}", index, nameOf(dtypes[index]), nameOf(part.dtype()));
    }
  }
}

void checkProduct(const Product& product, DType input, DType filter) {
  require(product.accumulator != DType::Bool, "bool has no sum or product");
  require(isFloat(product.accumulator) || !(isFloat(input) || isFloat(filter)), "floats need a float accumulator");
}

int64_t slide(const WindowAxis& window, int64_t extent) {
  require(std::min({window.size, window.stride, window.dilation}) > 0,
          "a window's size, stride and dilation must be positive");
  require(window.before >= 0 && window.after >= 0, "padding must not be negative");
  require(std::max({window.size, window.stride, window.dilation, window.before, window.after}) <= int32Max,
          "the window is too large");
  return window.outputExtent(extent);
}

Types typesOf(const std::vector<Port>& ports) {
  Types types;
  for (const Port& port : ports) types.push_back(port.value.type());
  return types;
}

std::string listOf(const Types& types) {
  std::string text;
  for (const TensorType& type : types) text += (text.empty() ? "" : ", ") + toString(type);
  return "(" + text + ")";
}

void checkSame(std::string_view what, const Types& actual, const Types& expected) {
  if (actual != expected) invalid("{} are {}, but must be {}", what, listOf(actual), listOf(expected));
}

void checkBody(const std::shared_ptr<const Graph>& body, const Types& parameters) {
  require(body && body->states.empty(), "a body must exist, and have no state");
  checkSame("the body's inputs", typesOf(body->inputs), parameters);
}

/// One rule for each primitive.
class Rules {
 public:
  explicit Rules(const Types& operands) : operands_(operands) {}

  Types operator()(const op::Input& input) const { return source(input.type); }
  Types operator()(const op::Constant& constant) const { return source(constant.value.type()); }

  Types operator()(const op::Iota& iota) const {
    checkAxis(iota.axis, iota.type);
    return source(iota.type);
  }

  Types operator()(const op::Reshape& reshape) const {
    const TensorType& x = only();
    if (elementCount(reshape.shape) != x.elements())
      invalid("{} has another number of elements", toString(reshape.shape));
    return {{x.dtype, reshape.shape}};
  }

  Types operator()(const op::Transpose& transpose) const {
    const TensorType& x = only();
    if (!std::ranges::is_permutation(transpose.permutation, identityPermutation(x.rank()))) {
      invalid("{} is not a permutation of the axes", toString(transpose.permutation));
    }
    return {{x.dtype, permute(x.shape, transpose.permutation)}};
  }

  Types operator()(const op::Slice& slice) const {
    const TensorType& x = only();
    for (const Dims* dims : {&slice.starts, &slice.steps, &slice.shape}) checkRank(*dims, x);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t start = slice.starts[axis];
      const int64_t step = slice.steps[axis];
      const int64_t limit = std::max<int64_t>(x.shape[axis], 1);
      require(step != 0, "a step is 0");
      bool inside = start >= 0 && start <= x.shape[axis] && step >= -limit && step <= limit;
      if (inside && slice.shape[axis] > 0) {
        const int64_t room = step > 0 ? x.shape[axis] - 1 - start : start;
        inside = start < x.shape[axis] && slice.shape[axis] - 1 <= room / std::abs(step);
      }
      if (!inside) invalid("{} elements from {} by {} do not lie within axis {}", slice.shape[axis], start, step, axis);
    }
    return {{x.dtype, slice.shape}};
  }

  Types operator()(const op::Broadcast& broadcast) const {
    checkBroadcasts(only().shape, broadcast.shape);
    return {{only().dtype, broadcast.shape}};
  }

  Types operator()(const op::Pad& pad) const {
    TensorType result = only();
    checkRank(pad.before, result);
    checkRank(pad.after, result);
    if (pad.value.dtype() != result.dtype) invalid("the padding is {}", nameOf(pad.value.dtype()));
    for (int axis = 0; axis < result.rank(); ++axis) {
      require(pad.before[axis] >= 0 && pad.after[axis] >= 0, "padding must not be negative");
      result.shape[axis] = checkedSum(result.shape[axis], checkedSum(pad.before[axis], pad.after[axis]));
    }
    return {result};
  }

  Types operator()(const op::Concat& concat) const {
    atLeast(1);
    checkAxis(concat.axis, operands_[0]);
    TensorType result = operands_[0];
    result.shape[concat.axis] = 0;
    for (TensorType part : operands_) {
      require(part.rank() == result.rank(), "the ranks differ");
      result.shape[concat.axis] = part.shape[concat.axis] =
          checkedSum(result.shape[concat.axis], part.shape[concat.axis]);
      if (part != result) invalid("the operands may differ only along axis {}", concat.axis);
    }
    return {result};
  }

  Types operator()(const op::Mask& mask) const {
    exactly(2);
    checkAxis(mask.axis, operands_[0]);
    checkLength(operands_[1]);
    if (mask.fill && mask.fill->dtype() != operands_[0].dtype) invalid("the fill is {}", nameOf(mask.fill->dtype()));
    return {operands_[0]};
  }

  Types operator()(const op::Append& append) const {
    exactly(4);
    for (const size_t part : {0, 2}) {
      checkAxis(append.axis, operands_[part]);
      checkLength(operands_[part + 1]);
      require(operands_[part].shape[append.axis] <= int32Max, "the axis is too long for an int32 length");
    }
    TensorType more = operands_[2];
    more.shape[append.axis] = operands_[0].shape[append.axis];
    if (more != operands_[0]) invalid("the operands may differ only along axis {}", append.axis);
    return {operands_[0]};
  }

  Types operator()(const op::Gather& gather) const {
    exactly(2);
    const Shape& data = operands_[0].shape;
    const Shape& indices = operands_[1].shape;
    checkAxis(gather.axis, operands_[0]);
    checkIndices(operands_[1]);
    require(gather.batchAxes >= 0 && gather.batchAxes <= std::min(gather.axis, operands_[1].rank()),
            "there are too many batch axes");
    require(std::equal(data.begin(), data.begin() + gather.batchAxes, indices.begin()), "the batch axes differ");
    Shape shape(data.begin(), data.begin() + gather.axis);
    shape.insert(shape.end(), indices.begin() + gather.batchAxes, indices.end());
    shape.insert(shape.end(), data.begin() + gather.axis + 1, data.end());
    return {{operands_[0].dtype, shape}};
  }

  Types operator()(const op::Scatter& scatter) const {
    operands_.size() == 4 ? checkLength(operands_[3]) : exactly(3);
    checkAxis(0, operands_[0]);
    checkIndices(operands_[1]);
    require(operands_[1].rank() == 1, "the indices must have rank 1");
    TensorType updates = operands_[0];
    updates.shape[0] = operands_[1].shape[0];
    if (operands_[2] != updates) invalid("the updates must be {}", toString(updates));
    if (scatter.combiner) checkCombiner(*scatter.combiner, updates.dtype);
    return {operands_[0]};
  }

  Types operator()(const op::Map& map) const {
    Shape shape;
    std::vector<DType> dtypes;
    for (const TensorType& operand : operands_) {
      require(operand.rank() == operands_[0].rank(), "the ranks differ");
      shape = broadcastShapes(shape, operand.shape);
      dtypes.push_back(operand.dtype);
    }
    checkArguments(map.body, dtypes);
    return {{map.body.dtype(), shape}};
  }

  Types operator()(const op::Reduce& reduce) const {
    atLeast(1);
    checkCombiner(reduce.combiner, reduce.accumulator);
    if (std::ranges::adjacent_find(reduce.axes, std::greater_equal()) != reduce.axes.end()) {
      invalid("the axes {} must rise", toString(reduce.axes));
    }
    Shape shape = operands_[0].shape;
    for (int64_t axis : reduce.axes) {
      checkAxis(axis, operands_[0]);
      shape[axis] = 1;
    }
    return after(reduce.epilogue, {reduce.accumulator, shape}, 1);
  }

  Types operator()(const op::ReduceWindow& reduce) const {
    atLeast(1);
    checkCombiner(reduce.combiner, reduce.accumulator);
    Shape shape = operands_[0].shape;
    require(reduce.window.size() == shape.size(), "each axis needs a window");
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = slide(reduce.window[axis], shape[axis]);
    return after(reduce.epilogue, {reduce.accumulator, shape}, 1);
  }

  Types operator()(const op::Slide& slide) const {
    require(operands_.size() == 2 || operands_.size() == 3, "it takes the past, a block and perhaps a count");
    const TensorType& past = operands_[0];
    TensorType x = operands_[1];
    checkAxis(slide.axis, past);
    checkRank(x.shape, past);
    const int64_t kept = past.shape[slide.axis];
    const int64_t block = std::exchange(x.shape[slide.axis], kept);
    require(x == past && past.elements() > 0 && block > 0, "the block must continue the past, and neither be empty");
    require(operands_.size() == 2 || (slide.ring && operands_[2] == TensorType{DType::I32, {}}),
            "a count must be an int32 scalar, for a ring");
    const auto isWithin = [&](int64_t start) {
      return start >= 0 && slide.rows > 0 && slide.rows <= kept + block - start;
    };
    require(std::ranges::all_of(slide.starts, isWithin), "a piece must lie within the rows");
    if (slide.ring) {
      const auto& [longestBlock, longestPiece, order] = *slide.ring;
      require(!slide.starts.empty() && longestBlock >= block && longestPiece >= slide.rows &&
                  std::max(longestBlock, longestPiece) <= int32Max &&
                  std::ranges::is_permutation(order, identityPermutation(past.rank())),
              "a ring must have pieces, room for them and for the block, and an order of the axes");
    } else if (slide.starts.empty()) {
      require(kept > block, "a block must be shorter than the past that it is shifted into");
      return {past};
    } else {
      require(slide.starts.size() == 1 && elementCount({x.shape.begin(), x.shape.begin() + slide.axis}) == 1,
              "only a ring gives several pieces, or one of rows that are not dense");
    }
    x.shape[slide.axis] = std::ssize(slide.starts) * slide.rows;
    return {past, x};
  }

  Types operator()(const op::Cumulate& cumulate) const {
    checkAxis(cumulate.axis, only());
    checkCombiner(cumulate.combiner, only().dtype);
    return {only()};
  }

  Types operator()(const op::Conv& conv) const {
    atLeast(2);
    const Shape& x = operands_[0].shape;
    const Shape& filter = operands_[1].shape;
    require(x.size() == 4 && filter.size() == 4, "the input and the filter must have rank 4");
    if (conv.groups < 1 || x[3] % conv.groups != 0 || x[3] / conv.groups != filter[2] || filter[3] % conv.groups != 0) {
      invalid("the channels do not suit {} group(s)", conv.groups);
    }
    require(conv.window[0].size == filter[0] && conv.window[1].size == filter[1],
            "the window's size is not the filter's");
    checkProduct(conv.product, operands_[0].dtype, operands_[1].dtype);
    const Shape shape{x[0], slide(conv.window[0], x[1]), slide(conv.window[1], x[2]), filter[3]};
    return after(conv.epilogue, {conv.product.accumulator, shape}, 2);
  }

  Types operator()(const op::MatMul& matmul) const {
    atLeast(2);
    const Shape& a = operands_[0].shape;
    const Shape& filter = operands_[1].shape;
    require(a.size() >= 2 && a.size() == filter.size(), "the factors must have one rank, of 2 or more");
    require(a.back() == filter[a.size() - 2], "the inner extents differ");
    checkProduct(matmul.product, operands_[0].dtype, operands_[1].dtype);
    Shape shape = broadcastShapes({a.begin(), a.end() - 2}, {filter.begin(), filter.end() - 2});
    shape.insert(shape.end(), {a[a.size() - 2], filter.back()});
    return after(matmul.epilogue, {matmul.product.accumulator, shape}, 2);
  }

  Types operator()(const op::BlockMatMul& product) const {
    atLeast(4);
    require(product.bits == 2 || product.bits == 4 || product.bits == 8, "a code has 2, 4 or 8 bits");
    const TensorType& a = operands_[0];
    require(a.dtype == DType::F32 && a.rank() >= 2 && operands_[1].rank() == a.rank(),
            "the factors must have one rank, of 2 or more, and the first must be float32");
    const int64_t depth = a.shape.back();
    require(product.block > 0 && product.block % 16 == 0 && depth > 0 && depth % product.block == 0,
            "the blocks must be multiples of 16 that divide the depth");
    Shape matrix(a.rank(), 1);
    const Shape single = matrix;
    matrix.back() = operands_[1].shape.back();
    matrix[a.rank() - 2] = depth / product.codesPerWord();
    require(operands_[1] == TensorType{DType::U32, matrix}, "the codes do not suit the first factor");
    matrix[a.rank() - 2] = depth / product.block;
    require(isFloat(operands_[2].dtype) && operands_[2].shape == matrix, "the scales do not suit the codes");
    require(operands_[3].dtype == DType::U8 && (operands_[3].shape == matrix || operands_[3].shape == single),
            "the zeros do not suit the codes");
    Shape shape = a.shape;
    shape.back() = matrix.back();
    return after(product.epilogue, {DType::F32, shape}, 4);
  }

  Types operator()(const op::TopK& topK) const {
    checkAxis(topK.axis, only());
    Shape shape = only().shape;
    if (topK.k < 0 || topK.k > shape[topK.axis]) invalid("axis {} does not have {} elements", topK.axis, topK.k);
    require(shape[topK.axis] <= int32Max, "the axis is too long for int32 indices");
    shape[topK.axis] = topK.k;
    return {{only().dtype, shape}, {DType::I32, shape}};
  }

  Types operator()(const op::Softmax& softmax) const {
    checkAxis(softmax.axis, only());
    require(isFloat(only().dtype), "the operand must be a float");
    return {only()};
  }

  Types operator()(const op::Normalize& normalize) const {
    atLeast(1);
    checkAxis(normalize.axis, operands_[0]);
    require(isFloat(operands_[0].dtype), "the operand must be a float");
    return after(normalize.epilogue, operands_[0], 1);
  }

  Types operator()(const op::Fourier& fourier) const {
    using enum op::Fourier::Kind;
    const bool hasWindow = operands_.size() > 1 && fourier.kind != InverseHalf;
    exactly(hasWindow ? 2 : 1);
    const Shape& x = operands_[0].shape;
    const DType dtype = operands_.back().dtype;
    const bool isFixedPoint = (dtype == DType::I16 || dtype == DType::I32) && !hasWindow &&
                              (fourier.kind == Half || fourier.kind == InverseHalf);
    require(isFixedPoint || dtype == DType::F32 || dtype == DType::F64, "it cannot transform that type");
    require(operands_[0].dtype == dtype || operands_[0].dtype == DType::I16, "the window has another type");
    require(x.size() == 3 && (x[2] == 1 || x[2] == 2), "the signal must have rank 3, and one or two parts");
    require(!fourier.isReal() || x[2] == (fourier.isInverse() ? 2 : 1), "the signal has the wrong number of parts");
    if (fourier.length < 1 || fourier.length > int32Max || (fourier.isReal() && fourier.length % 2 != 0) ||
        !fft::radicesOf(fourier.points(), dtype)) {
      invalid("it cannot have a length of {}", fourier.length);
    }
    const int64_t half = fourier.length / 2 + 1;
    require(fourier.kind == InverseHalf ? fourier.size == half : fourier.size <= fourier.length,
            "the frame's size does not suit the length");
    require(!hasWindow || operands_[1].shape == Shape{fourier.size}, "the window does not have the frame's size");
    require(fourier.kind != InverseHalf || (fourier.before == 0 && fourier.after == 0), "bins cannot be padded");
    require(!fourier.mirrors || std::max(fourier.before, fourier.after) < x[1], "the signal is too short to mirror");
    const int64_t bins = fourier.kind == Half || fourier.kind == Power ? half : fourier.length;
    const int64_t parts = fourier.kind == Power || fourier.kind == InverseHalf ? 1 : 2;
    return {{dtype, {x[0], slide(fourier.frames(), x[1]), bins, parts}}};
  }

  Types operator()(const op::Loop& loop) const {
    if (loop.trips < 0 || loop.trips > int32Max) invalid("a loop cannot have {} trips", loop.trips);
    require(loop.carried >= (loop.conditional ? 1 : 0), "too few values are carried");
    atLeast(loop.carried);
    if (loop.conditional) checkCondition(operands_[0]);
    Types parameters{{DType::I32, {}}};
    parameters.insert(parameters.end(), operands_.begin(), operands_.end());
    checkBody(loop.body, parameters);

    Types results = typesOf(loop.body->outputs);
    require(std::ssize(results) >= loop.carried, "the body has too few outputs");
    checkSame("the next carried values", {results.begin(), results.begin() + loop.carried},
              {operands_.begin(), operands_.begin() + loop.carried});
    for (TensorType& collected : std::span(results).subspan(loop.carried)) {
      collected.shape.insert(collected.shape.begin(), loop.trips);
    }
    return results;
  }

  Types operator()(const op::If& choice) const {
    atLeast(1);
    checkCondition(operands_[0]);
    for (const auto& body : {choice.thenBranch, choice.elseBranch})
      checkBody(body, {operands_.begin() + 1, operands_.end()});
    Types results = typesOf(choice.thenBranch->outputs);
    checkSame("the second branch's outputs", typesOf(choice.elseBranch->outputs), results);
    return results;
  }

  Types operator()(const op::Custom& custom) const {
    exactly(static_cast<int>(std::ranges::count(custom.call->inputs, true, &CustomInput::present)));
    require(!custom.call->results.empty(), "it needs a result");
    Types results;
    for (const CustomResult& result : custom.call->results) results.push_back(result.type);
    return results;
  }

  Types operator()(const op::Trees& trees) const {
    const TensorType& x = only();
    require(x.rank() == 2 && (x.dtype == DType::F32 || x.dtype == DType::F64), "it takes rows of float32 or float64");
    checkForest(*trees.forest, x.dtype, x.shape[1]);
    return {{x.dtype, {x.shape[0], trees.forest->targets}}};
  }

 private:
  void exactly(int count) const {
    if (std::ssize(operands_) != count) invalid("it takes {} operand(s)", count);
  }

  void atLeast(int count) const {
    if (std::ssize(operands_) < count) invalid("it takes at least {} operand(s)", count);
  }

  const TensorType& only() const {
    exactly(1);
    return operands_[0];
  }

  Types source(const TensorType& type) const {
    exactly(0);
    return {type};
  }

  Types after(const Expr& epilogue, const TensorType& computed, int ownOperands) const {
    std::vector<DType> dtypes{computed.dtype};
    for (const TensorType& operand : std::span(operands_).subspan(ownOperands)) {
      checkBroadcasts(operand.shape, computed.shape);
      dtypes.push_back(operand.dtype);
    }
    checkArguments(epilogue, dtypes);
    return {{epilogue.dtype(), computed.shape}};
  }

  const Types& operands_;
};

}  // namespace

Types inferTypes(const Op& op, std::span<const Value> operands) {
  Types types;
  for (Value operand : operands) types.push_back(operand.type());
  try {
    Types results = std::visit(Rules(types), op);
    for (const TensorType& result : results) checkLimits(result);
    return results;
  } catch (Error& error) {
    error = Error(error.kind(), fmt::format("{}{}: {}", nameOf(op), listOf(types), error.what()));
    throw;
  }
}

}  // namespace ingot
