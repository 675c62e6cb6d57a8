#include "import/tflite/custom.h"

#include <algorithm>

#include "import/custom_operators.h"
#include "import/tflite/custom_options.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

constexpr std::string_view customPrefix = "CUSTOM:";

OperatorNames namesOf(std::string_view name) {
  return {std::string(name), std::string(name.substr(customPrefix.size()))};
}

CustomScales customScalesOf(const Encoding& encoding, const Shape& shape) {
  if (encoding.scales.empty()) return {};
  if (!encoding.perChannel()) return {encoding.scales, {encoding.zeroPoint()}};
  const int64_t count = std::ssize(encoding.scales);
  const int axis = encoding.axisIn(shape);
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != count) {
    invalid("'{}' has {} scales along axis {} of {}", encoding.tensor, count, axis, toString(shape));
  }
  const bool hasAll = std::ssize(encoding.zeroPoints) == count;
  return {encoding.scales, hasAll ? encoding.zeroPoints : Dims(count, encoding.zeroPoint()), axis};
}

class CustomConverter {
 public:
  explicit CustomConverter(const Operation& op) : op_(op), names_(namesOf(op.name())) {}

  Results convert(const std::string& function, CustomConvention convention) && {
    call_ = {.type = names_.plain, .function = function, .convention = convention};
    for (int i = 0; i < op_.inputCount(); ++i) addInput(i);
    for (int i = 0; i < op_.outputCount(); ++i) resultNames_.push_back(op_.output(i).name);
    for (int i = 0; i < op_.outputCount(); ++i) {
      const TensorType type = resultType(i);
      call_.results.push_back({type, customScalesOf(op_.outputEncoding(i), type.shape)});
    }
    AttributeBudget().spend(op_.customOptions().size());
    call_.options = op_.customOptions();
    if (convention == CustomConvention::Record) call_.attributes = attributesInOptions(call_.options);
    return addCustomCall(op_.builder, std::move(call_), inputs_);
  }

 private:
  void addInput(int index) {
    Value& value = inputs_.emplace_back();
    CustomInput& input = call_.inputs.emplace_back();
    if (!op_.has(index)) return;
    const TensorInfo& tensor = op_.declared(index);
    if (tensor.stored->isVariable()) unsupported("a C function cannot update the variable '{}'", tensor.name);
    value = op_.input(index);
    input.quantization = customScalesOf(tensor.encoding(), value.shape());
    if (value.shape() != tensor.shape) reshaped_ = true;
  }

  TensorType resultType(int index) const {
    const auto given = givenResultType(op_.context().customOperators, names_, resultNames_, index, inputs_);
    if (given) return *given;
    const TensorInfo& tensor = op_.output(index);
    if (reshaped_) refuseUntypedResult(tensor.name, "the model declares it for inputs of other shapes");
    if (std::ranges::any_of(tensor.shape, [](int64_t extent) { return extent < 0; })) {
      refuseUntypedResult(tensor.name, "it has an open dimension");
    }
    return {tensor.encoding().dtype, tensor.shape};
  }

  const Operation& op_;
  OperatorNames names_;
  CustomCall call_;
  Values inputs_;
  std::vector<std::string> resultNames_;
  bool reshaped_ = false;
};

}  // namespace

bool isBoundToFunction(const CustomBindings& options, const Operator& op) {
  if (!op.name.starts_with(customPrefix)) return false;
  return boundFunction(options, namesOf(op.name)) || (!options.fallback.empty() && !findOperator(op.name));
}

Results convertBoundOperator(const Operation& op) {
  const CustomBindings& options = op.context().customOperators;
  const std::string* function = boundFunction(options, namesOf(op.name()));
  return function ? CustomConverter(op).convert(*function, CustomConvention::Record)
                  : CustomConverter(op).convert(options.fallback, CustomConvention::Arrays);
}

std::string whyUnknown(const Operator& op) {
  if (!op.name.starts_with(customPrefix)) return "not implemented";
  const std::string type = namesOf(op.name).plain;
  if (type.starts_with("FlexTensorList") || type.starts_with("TensorList")) {
    return "the converter leaves this in a recurrent layer whose batch is open; export the model with a fixed batch, "
           "as with keras.Input(batch_size=1)";
  }
  if (type.starts_with("Flex"))
    return "a TensorFlow operator that the converter could not translate; " + bindingAdvice(type);
  return "an unknown custom operator; " + bindingAdvice(type);
}

}  // namespace ingot::tflite
