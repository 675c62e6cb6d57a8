#include "kernels/reduction/reducer.h"

#include "kernels/scalar/integer_ops.h"
#include "kernels/scalar/scalar_op.h"

namespace ingot {
namespace {

std::optional<Interval> boundsOfTotal(DType element, const Reducer::Spec& spec) {
  const std::optional<Interval> limits = boundsOf(spec.accumulator);
  const std::optional<Interval> term = boundsOf(element);
  if (spec.combiner != Combiner::Add || !limits || !term || spec.terms > INT32_MAX) return limits;
  const Interval sum{term->low * spec.terms, term->high * spec.terms};
  return sum.within(*limits) ? sum : limits;
}

/// Sums of bytes that fit 16 bits take half the registers, which repays widening them if there are enough terms.
DType workingType(DType element, const Reducer::Spec& spec, const Target& target) {
  const std::optional<Interval> total = boundsOfTotal(element, spec);
  const bool narrows = spec.combiner == Combiner::Add && sizeOf(spec.accumulator) == 4 && spec.terms >= 8 &&
                       target.lanes(DType::I16) > 1 && total && total->within({INT16_MIN, INT16_MAX});
  return narrows ? DType::I16 : arithmeticType(spec.accumulator);
}

}  // namespace

Reducer::Reducer(const Node& node, Spec spec, Kernel& kernel, const KernelOptions& options)
    : spec_(spec),
      working_(workingType(node.operands[0].dtype(), spec, options.target)),
      effort_(effortOf(working_, 2, options)),
      epilogue_(bindOperandsAndEpilogue(node, boundsOfTotal(node.operands[0].dtype(), spec), kernel, options)) {
  if (spec.combiner == Combiner::Min || spec.combiner == Combiner::Max) {
    effort_.lanes *= packedComparisonLanes(options.target, working_);
  }
}

std::vector<Operand> Reducer::tensors(const KernelArguments& arguments) const {
  return epilogue_.withOperands({arguments.inputs[0], arguments.outputs[0]}, arguments);
}

Val Reducer::term(Val element) const { return emitCast(emitCast(element, spec_.accumulator), working_); }

Val Reducer::combine(Val a, Val b) const { return emitScalarOp(scalarOpOf(spec_.combiner), {a, b}); }

Val Reducer::finish(const KernelArguments& arguments, Val total, Vals epilogueOperands) const {
  epilogueOperands.insert(epilogueOperands.begin(), emitCast(total, spec_.accumulator));
  return epilogue_.emit(*total.builder, arguments, epilogueOperands);
}

}  // namespace ingot
