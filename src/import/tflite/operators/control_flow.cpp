// Subgraphs, and the variables that last from one inference to the next.
#include <algorithm>
#include <iterator>

#include "import/tflite/operator_table.h"
#include "import/tflite/while_loop.h"

namespace ingot::tflite {
namespace {

Results variableHandle(Operation& op) { return Bindings{Binding(variableNameOf(op.stored()))}; }

std::string variableName(const Operation& op) {
  std::string name = op.binding(0).variable;
  if (name.empty()) invalid("input 0 is not the handle of a variable");
  return name;
}

/// A variable that CALL_ONCE did not set starts from zero.
Results readVariable(Operation& op) {
  Variables& variables = op.context().variables;
  const std::string name = variableName(op);
  if (!variables.contains(name))
    variables.declare(name, Tensor::filled(op.output().shape, op.outputEncoding().zero()), op.outputEncoding());
  return variables.read(name);
}

Results assignVariable(Operation& op) {
  Variables& variables = op.context().variables;
  const std::string name = variableName(op);
  if (op.context().initializing) {
    const std::optional<Tensor> first = op.builder.evaluate(op.inputOrZeros(1));
    if (!first) unsupported("the first value of the variable '{}' does not follow from constants alone", name);
    variables.declare(name, *first, op.encoding(1));
    return Bindings();
  }
  if (!variables.contains(name))
    variables.declare(name, Tensor::filled(op.input(1).shape(), op.encoding(1).zero()), op.encoding(1));
  variables.assign(name, op.input(1));
  return Bindings();
}

/// What the subgraph assigns becomes the initial state, so nothing of it remains at run time.
Results callOnce(Operation& op) {
  Context context = op.context();
  context.initializing = true;
  importSubgraph(context, op.options<schema::CallOnceOptions>().subgraph(), {});
  return Bindings();
}

Results composite(Operation& op) {
  const auto* options = op.stored().moreOptions_as_CompositeOptions();
  if (!options) invalid("it names no subgraph");
  return importSubgraph(op.context(), options->subgraph(), op.bindings());
}

Results branch(Operation& op) {
  const auto& options = op.options<schema::IfOptions>();
  const Context& context = op.context();
  const Value condition = op.scalarInput(0);
  const Bindings inputs = op.bindings(1);
  if (const std::optional<Tensor> known = op.builder.evaluate(condition)) {
    return importSubgraph(context, known->at(0).integer() != 0 ? options.thenSubgraph() : options.elseSubgraph(),
                          inputs);
  }
  const bool passesVariables = context.model.bodiesAssignVariables;
  std::vector<TensorType> firstTypes;
  const auto side = [&](int subgraph) {
    return [&, subgraph](GraphBuilder& builder) {
      Variables variables = context.variables.nested();
      Values outputs;
      for (const Binding& output : importSubgraph(context.inside(builder, variables), subgraph, inputs)) {
        outputs.push_back(output.tensor());
      }
      if (std::ssize(outputs) != op.outputCount())
        invalid("a branch has {} outputs, not {}", outputs.size(), op.outputCount());
      if (!firstTypes.empty() && typesOf(outputs) != firstTypes)
        unsupported("the outputs of its branches differ in shape");
      firstTypes = typesOf(outputs);
      if (passesVariables) std::ranges::copy(variables.values(), std::back_inserter(outputs));
      return outputs;
    };
  };
  Values results = op.builder.branch(condition, side(options.thenSubgraph()), side(options.elseSubgraph()));
  if (passesVariables) context.variables.setValues(std::span(results).subspan(op.outputCount()));
  results.resize(op.outputCount());
  return results;
}

}  // namespace

OperatorFamily controlFlowOperators() {
  return {"Control flow and variables",
          {{"ASSIGN_VARIABLE", assignVariable, "A variable keeps one shape."},
           {"CALL_ONCE", callOnce},
           {"IF", branch, "Both branches give the same shapes, unless the condition is constant."},
           {"READ_VARIABLE", readVariable},
           {"STABLEHLO_COMPOSITE", composite},
           {"VAR_HANDLE", variableHandle},
           {"WHILE", whileLoop,
            "Unrolled if a shape depends on the trip; the number of trips must then be constant. "
            "The condition may not assign a variable."}}};
}

}  // namespace ingot::tflite
