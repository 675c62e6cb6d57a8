#include <algorithm>
#include <array>
#include <unordered_map>

#include "graph/interpreter.h"
#include "graph/reference/walk.h"
#include "graph/seals.h"
#include "graph/tensor_buffer.h"
#include "support/error.h"

namespace ingot {
namespace {

/// An expression flattened into steps, each of which fills one slot from earlier ones.
class Machine {
 public:
  Machine(const Expr& expr, std::span<const Tensor> arguments, const Shape& shape) {
    std::unordered_map<const void*, size_t> slotOf;
    for (const Expr& part : partsOf(expr)) {
      const size_t slot = slotOf[part.identity()] = slots_.size();
      slots_.push_back(part.op() == ScalarOp::Literal ? part.literal() : Scalar());
      if (part.op() == ScalarOp::Argument) {
        const int index = part.argumentIndex();
        ensure(index < std::ssize(arguments) && arguments[index].dtype() == part.dtype(),
               "an argument is missing or has another type");
        loads_.push_back({slot, part.dtype(), sizeOf(part.dtype()), arguments[index].data().data(),
                          reference::Walk::broadcasting(arguments[index].shape(), shape)});
      } else if (part.op() != ScalarOp::Literal) {
        Step& step = steps_.emplace_back(
            Step{slot, part.op(), part.dtype(), {}, part.op() == ScalarOp::Lookup ? &part.table() : nullptr});
        for (const Expr& operand : part.operands()) step.operands.push_back(slotOf.at(operand.identity()));
      }
    }
  }

  Scalar nextElement() {
    for (Load& load : loads_) {
      slots_[load.slot] = Scalar::load(load.dtype, load.data + load.walk.offset() * load.size);
      load.walk.next();
    }
    for (const Step& step : steps_) slots_[step.slot] = run(step);
    return slots_.back();
  }

 private:
  struct Load {
    size_t slot;
    DType dtype;
    int size;
    const std::byte* data;
    reference::Walk walk;
  };

  struct Step {
    size_t slot;
    ScalarOp op;
    DType dtype;
    std::vector<size_t> operands;
    const Tensor* table;
  };

  Scalar run(const Step& step) {
    for (size_t i = 0; i < step.operands.size(); ++i) operands_[i] = slots_[step.operands[i]];
    const Scalar x = operands_[0];
    switch (step.op) {
      case ScalarOp::Lookup: return step.table->at(std::clamp<int64_t>(x.integer(), 0, step.table->shape()[0] - 1));
      case ScalarOp::Cast: return x.to(step.dtype);
      case ScalarOp::Bitcast: return Scalar::ofBits(step.dtype, x.bits());
      default: return evaluate(step.op, std::span(operands_).first(step.operands.size()));
    }
  }

  std::vector<Scalar> slots_;
  std::vector<Load> loads_;
  std::vector<Step> steps_;
  std::array<Scalar, 3> operands_;
};

}  // namespace

Tensor evaluate(const Expr& expr, std::span<const Tensor> arguments) {
  Shape shape;
  for (const Tensor& argument : arguments) shape = broadcastShapes(shape, argument.shape());
  if (expr.op() == ScalarOp::Argument && arguments.size() == 1) return arguments[0];
  TensorBuffer result({expr.dtype(), shape});
  Machine machine(expr, arguments, shape);
  for (int64_t position = 0, count = elementCount(shape); position < count; ++position) {
    machine.nextElement().store(result.address(position));
  }
  return std::move(result).finish().withSeal(sealOfResult(expr, arguments));
}

}  // namespace ingot
