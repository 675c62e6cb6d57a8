#include <algorithm>

#include <fmt/core.h>

#include "graph/text/custom_syntax.h"
#include "graph/text/printing.h"
#include "graph/text/syntax.h"
#include "graph/text/tree_syntax.h"

namespace ingot::text {
namespace {

class AttributePrinter {
 public:
  explicit AttributePrinter(std::span<const Value> operands) : operands_(operands) {}

  std::vector<std::string> finish() && { return std::move(attributes_); }

  void operator()(const op::Input&) {}
  void operator()(const op::Constant&) {}
  void operator()(const op::Map&) {}
  void operator()(const op::If&) {}
  void operator()(const op::Reshape& op) { add("shape", toString(op.shape)); }
  void operator()(const op::Broadcast& op) { add("shape", toString(op.shape)); }
  void operator()(const op::Transpose& op) { add("permutation", toString(op.permutation)); }
  void operator()(const op::Concat& op) { add("axis", op.axis); }
  void operator()(const op::Append& op) { add("axis", op.axis); }
  void operator()(const op::MatMul& op) { addProduct(op.product); }
  void operator()(const op::Custom& op) { attributes_ = printCustom(*op.call); }

  void operator()(const op::BlockMatMul& op) {
    add("bits", op.bits);
    add("block", op.block);
    addUnless(false, "rounds_input", op.roundsInput);
  }

  void operator()(const op::Iota& op) {
    add("type", toString(op.type));
    add("axis", op.axis);
  }

  void operator()(const op::Slice& op) {
    addDims("starts", op.starts, 0);
    addDims("steps", op.steps, 1);
    add("shape", toString(op.shape));
  }

  void operator()(const op::Pad& op) {
    addDims("before", op.before, 0);
    addDims("after", op.after, 0);
    if (op.value.bits() != 0) add("value", toString(op.value));
  }

  void operator()(const op::Mask& op) {
    add("axis", op.axis);
    if (op.fill) add("fill", toString(*op.fill));
  }

  void operator()(const op::Slide& op) {
    add("axis", op.axis);
    if (!op.starts.empty()) add("starts", toString(op.starts));
    addUnless(0, "rows", op.rows);
    if (!op.ring) return;
    add("ring", toString(Dims{op.ring->block, op.ring->piece}));
    add("order", toString(op.ring->order));
  }

  void operator()(const op::Gather& op) {
    add("axis", op.axis);
    addUnless(0, "batch_axes", op.batchAxes);
  }

  void operator()(const op::Scatter& op) {
    if (op.combiner) addCombiner(*op.combiner);
  }

  void operator()(const op::Reduce& op) {
    addCombiner(op.combiner);
    add("axes", toString(op.axes));
    addAccumulator(op.accumulator, operands_[0].dtype());
  }

  void operator()(const op::ReduceWindow& op) {
    addCombiner(op.combiner);
    addWindow(op.window, windowFields);
    addAccumulator(op.accumulator, operands_[0].dtype());
  }

  void operator()(const op::Cumulate& op) {
    addCombiner(op.combiner);
    add("axis", op.axis);
  }

  void operator()(const op::Conv& op) {
    addWindow(op.window, std::span(windowFields).subspan(1));
    addUnless(1, "groups", op.groups);
    addProduct(op.product);
  }

  void operator()(const op::TopK& op) {
    add("axis", op.axis);
    add("k", op.k);
    addUnless(true, "largest", op.largest);
  }

  void operator()(const op::Softmax& op) {
    add("axis", op.axis);
    addUnless(false, "logarithm", op.logarithm);
  }

  void operator()(const op::Normalize& op) {
    add("axis", op.axis);
    addUnless(0, "epsilon", op.epsilon);
    addUnless(true, "centered", op.centered);
  }

  void operator()(const op::Fourier& op) {
    add("kind", fourierKindNames[static_cast<size_t>(op.kind)]);
    add("length", op.length);
    add("size", op.size);
    addUnless(1, "step", op.step);
    addUnless(0, "before", op.before);
    addUnless(0, "after", op.after);
    addUnless(false, "mirrors", op.mirrors);
  }

  void operator()(const op::Loop& op) {
    add("trips", op.trips);
    addUnless(0, "carried", op.carried);
    addUnless(false, "conditional", op.conditional);
  }

  void operator()(const op::Trees& op) {
    add("targets", op.forest->targets);
    addCombiner(op.forest->combiner);
    add("forest", printTrees(op.forest->trees, operands_[0].dtype()));
  }

 private:
  void add(std::string_view name, const auto& value) { attributes_.push_back(fmt::format("{}={}", name, value)); }

  void addUnless(auto standard, std::string_view name, auto value) {
    if (value != standard) add(name, value);
  }

  void addDims(std::string_view name, const Dims& dims, int64_t standard) {
    if (dims != Dims(dims.size(), standard)) add(name, toString(dims));
  }

  void addCombiner(Combiner combiner) { add("combiner", combinerNames[static_cast<size_t>(combiner)]); }
  void addAccumulator(DType dtype, DType standard) { addUnless(nameOf(standard), "accumulator", nameOf(dtype)); }

  void addWindow(std::span<const WindowAxis> window, std::span<const WindowField> fields) {
    for (const WindowField& field : fields) {
      Dims dims;
      for (const WindowAxis& axis : window) dims.push_back(axis.*field.member);
      addDims(field.name, dims, WindowAxis().*field.member);
    }
  }

  void addProduct(const Product& product) {
    addAccumulator(product.accumulator, defaultProductAccumulator(operands_[0].dtype()));
    addUnless(0, "input_zero", product.inputZero);
    addUnless(0, "filter_zero", product.filterZero);
    addUnless(false, "sparse", product.sparseFilter);
  }

  std::span<const Value> operands_;
  std::vector<std::string> attributes_;
};

}  // namespace

std::vector<std::string> printAttributes(const Op& op, std::span<const Value> operands) {
  AttributePrinter printer(operands);
  std::visit(printer, op);
  return std::move(printer).finish();
}

}  // namespace ingot::text
