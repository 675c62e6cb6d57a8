// What both formats need to bind a custom operator to the application's function.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/builder.h"
#include "graph/custom_call.h"
#include "import/import.h"

namespace ingot {

/// Such as "float32:1x4", or "int8" for a scalar.
std::optional<TensorType> parseTensorType(std::string_view text);

/// What the user may call an operator: `qualified` as in error messages, such as "com.acme.Scale" or "CUSTOM:Scale".
struct OperatorNames {
  std::string qualified;
  std::string plain;
};

/// Refuses a function's name or a result's type that is malformed.
void checkCustomOptions(const CustomBindings& options);

/// Null if the operator is not bound.
const std::string* boundFunction(const CustomBindings& options, const OperatorNames& names);

/// The end of the message about an unknown operator.
std::string bindingAdvice(std::string_view type);

/// The type that the user gives for one of an operator's results, if any. An absent input is a null `Value`.
std::optional<TensorType> givenResultType(const CustomBindings& options, const OperatorNames& names,
                                          std::span<const std::string> resultNames, size_t result,
                                          std::span<const Value> inputs);

/// Refuses a result whose type neither the model nor the user gives.
[[noreturn]] void refuseUntypedResult(std::string_view tensor, std::string_view why);

/// Refuses attributes that would swell the object or the stack.
class AttributeBudget {
 public:
  void spend(size_t elements);

 private:
  size_t attributes_ = 0;
  size_t elements_ = 0;
};

/// An absent input is a null `Value`. `call.inputs` has the quantisation of each.
GraphBuilder::Values addCustomCall(GraphBuilder& builder, CustomCall call, std::span<const Value> inputs);

/// A note for each binding that no node of the graph uses.
std::vector<std::string> notesOnUnusedBindings(const CustomBindings& options, const Graph& graph);

}  // namespace ingot
