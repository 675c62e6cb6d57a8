#include "import/tflite/custom.h"

#include <algorithm>

#include "import/custom_operators.h"
#include "import/tflite/custom_options.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

constexpr std::string_view customPrefix = "CUSTOM:";

OperatorNames namesOf(const Operator& op) { return {op.name, op.name.substr(customPrefix.size())}; }

CustomScales customScalesOf(const Encoding& encoding, const Shape& shape) {
  if (encoding.scales.empty()) return {};
  if (!encoding.perChannel()) return {encoding.scales, {encoding.zeroPoint()}};
  const int64_t count = std::ssize(encoding.scales);
  // Converters have written the filter's axis for a bias.
  const int axis = shape.size() == 1 ? 0 : encoding.axis;
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != count) {
    invalid("'{}' has {} scales along axis {} of {}", encoding.tensor, count, axis, toString(shape));
  }
  const bool hasAll = std::ssize(encoding.zeroPoints) == count;
  return {encoding.scales, hasAll ? encoding.zeroPoints : Dims(count, encoding.zeroPoint()), axis};
}

class CustomConverter {
 public:
  CustomConverter(Scope& scope, const Operator& op)
      : scope_(scope), op_(op), operation_(scope, op), names_(namesOf(op)) {}

  Results convert(const std::string& function, CustomConvention convention) && {
    call_ = {.type = names_.plain, .function = function, .convention = convention};
    for (int i = 0; i < operation_.inputCount(); ++i) addInput(i);
    for (const int output : op_.outputs) resultNames_.push_back(scope_.subgraph.tensors[output].name);
    for (int i = 0; i < operation_.outputCount(); ++i) {
      const TensorType type = resultType(i);
      call_.results.push_back({type, customScalesOf(operation_.outputEncoding(i), type.shape)});
    }
    AttributeBudget().spend(op_.customOptions.size());
    call_.options = op_.customOptions.text();
    if (convention == CustomConvention::Record) call_.attributes = attributesInOptions(call_.options);
    return addCustomCall(operation_.builder, std::move(call_), inputs_);
  }

 private:
  void addInput(int index) {
    Value& value = inputs_.emplace_back();
    CustomInput& input = call_.inputs.emplace_back();
    if (!operation_.has(index)) return;
    const TensorInfo& tensor = scope_.subgraph.tensors[op_.inputs[index]];
    if (tensor.stored->isVariable()) unsupported("a C function cannot update the variable '{}'", tensor.name);
    value = operation_.input(index);
    input.quantization = customScalesOf(tensor.encoding(), value.shape());
    if (value.shape() != tensor.shape) reshaped_ = true;
  }

  TensorType resultType(int index) const {
    const auto given = givenResultType(scope_.context.customOperators, names_, resultNames_, index, inputs_);
    if (given) return *given;
    const TensorInfo& tensor = operation_.output(index);
    if (reshaped_) refuseUntypedResult(tensor.name, "the model declares it for inputs of other shapes");
    if (std::ranges::any_of(tensor.shape, [](int64_t extent) { return extent < 0; })) {
      refuseUntypedResult(tensor.name, "it has an open dimension");
    }
    return {tensor.encoding().dtype, tensor.shape};
  }

  Scope& scope_;
  const Operator& op_;
  Operation operation_;
  OperatorNames names_;
  CustomCall call_;
  Values inputs_;
  std::vector<std::string> resultNames_;
  bool reshaped_ = false;
};

}  // namespace

bool isBoundToFunction(const CustomBindings& options, const Operator& op) {
  if (!op.name.starts_with(customPrefix)) return false;
  return boundFunction(options, namesOf(op)) || (!options.fallback.empty() && !findOperator(op.name));
}

Results convertBoundOperator(Scope& scope, const Operator& op) {
  const std::string* function = boundFunction(scope.context.customOperators, namesOf(op));
  return function
             ? CustomConverter(scope, op).convert(*function, CustomConvention::Record)
             : CustomConverter(scope, op).convert(scope.context.customOperators.fallback, CustomConvention::Arrays);
}

std::string whyUnknown(const Operator& op) {
  if (!op.name.starts_with(customPrefix)) return "not implemented";
  const std::string type = namesOf(op).plain;
  if (type.starts_with("FlexTensorList") || type.starts_with("TensorList")) {
    return "the converter leaves this in a recurrent layer whose batch is open; export the model with a fixed batch, "
           "as "
           "with keras.Input(batch_size=1)";
  }
  if (type.starts_with("Flex"))
    return "a TensorFlow operator that the converter could not translate; " + bindingAdvice(type);
  return "an unknown custom operator; " + bindingAdvice(type);
}

}  // namespace ingot::tflite
