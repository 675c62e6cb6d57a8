// Calls the application's function for a custom operator. The structures are those of ingot_custom.h. As they hold
// addresses they are built on the stack, so that position-independent code needs no data to relocate.
#include "graph/custom_call.h"
#include "kernels/generators.h"
#include "support/error.h"

namespace ingot {
namespace {

/// The values of `ingot_type` beyond the element types, which count from 1 in the order of `DType`.
constexpr int absentTypeCode = 0;
constexpr int stringTypeCode = 13;

constexpr int typeCodeOf(DType dtype) { return static_cast<int>(dtype) + 1; }
static_assert(typeCodeOf(DType::F64) + 1 == stringTypeCode);

/// Writes the arguments of one call.
class Describer {
 public:
  explicit Describer(CodeBuilder& code) : code_(code) {}

  Val integer(int64_t value) const { return checked(code_.target().intType, value); }
  Val size(int64_t value) const { return checked(code_.target().indexType, value); }
  Val null() const { return code_.reinterpret(size(0), {DType::U8, 1, /*pointer=*/true}); }

  Val array(const Tensor& contents) const { return contents.elements() == 0 ? null() : code_.constantArray(contents); }
  Val integers(DType dtype, const Dims& values) const {
    return array(Tensor::ofIntegers({dtype, {std::ssize(values)}}, values));
  }
  Val bytes(const std::string& text) const { return integers(DType::U8, Dims(text.begin(), text.end())); }
  Val string(const std::string& text) const { return bytes(text + '\0'); }
  Val records(const std::vector<Vals>& rows) const { return rows.empty() ? null() : code_.stackRecords(rows); }

  /// The fields of an `ingot_tensor`.
  Vals tensor(Val data, const TensorType& type, const CustomScales& quantization = {}) const {
    return fields(data, typeCodeOf(type.dtype), type.shape, type.bytes(), quantization);
  }
  Vals absentTensor() const { return fields(null(), absentTypeCode, {0}, 0, {}); }

  /// The fields of an `ingot_attribute`.
  Vals attribute(const CustomAttribute& attribute) const {
    Vals row = std::visit([&](const auto& value) { return valueOf(value); }, attribute.value);
    row.resize(sharedFields);
    row.push_back(string(attribute.name));
    return row;
  }

 private:
  /// Those that both structures begin with.
  static constexpr size_t sharedFields = 6;

  Val checked(DType dtype, int64_t value) const {
    if (value > Scalar::highest(dtype).integer()) unsupported("{} does not fit the target's {}", value, nameOf(dtype));
    return constant(code_, Scalar::ofInteger(dtype, value));
  }

  Vals fields(Val data, int typeCode, const Shape& shape, int64_t bytes, const CustomScales& quantization) const {
    const std::vector<double> scales(quantization.scales.begin(), quantization.scales.end());
    return {data,
            integers(code_.target().indexType, shape),
            size(elementCount(shape)),
            size(bytes),
            integer(typeCode),
            integer(std::ssize(shape)),
            array(Tensor::ofReals({DType::F32, {std::ssize(scales)}}, scales)),
            integers(DType::I32, quantization.zeroPoints),
            integer(std::ssize(scales)),
            integer(quantization.axis)};
  }

  Vals valueOf(const Tensor& value) const { return tensor(array(value), value.type()); }

  Vals valueOf(const std::vector<std::string>& strings) const {
    std::string joined;
    for (const std::string& text : strings) joined += text + '\0';
    return fields(bytes(joined), stringTypeCode, {std::ssize(strings)}, std::ssize(joined), {});
  }

  CodeBuilder& code_;
};

class CustomKernel final : public Kernel {
 public:
  CustomKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options), call_(node.as<op::Custom>()->call) {
    ownFacts().importedFunction = call_->function;
    for (const Value operand : node.operands) addInput(operand, LayoutNeed::Dense);
  }

  std::string description() const override { return "custom, " + call_->function; }
  LayoutNeed outputNeed() const override { return LayoutNeed::Dense; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    call_->convention == CustomConvention::Arrays ? callWithArrays(code, arguments) : call(code, arguments);
  }

 private:
  void call(CodeBuilder& code, const KernelArguments& arguments) const {
    const Describer describe(code);
    std::vector<Vals> inputs;
    auto operand = arguments.inputs.begin();
    for (const CustomInput& input : call_->inputs) {
      inputs.push_back(input.present ? describe.tensor(operand->base, operand->layout.type, input.quantization)
                                     : describe.absentTensor());
      operand += input.present;
    }
    std::vector<Vals> outputs;
    for (size_t i = 0; i < call_->results.size(); ++i) {
      const CustomResult& result = call_->results[i];
      outputs.push_back(describe.tensor(arguments.outputs[i].base, result.type, result.quantization));
    }
    std::vector<Vals> attributes;
    for (const CustomAttribute& attribute : call_->attributes) attributes.push_back(describe.attribute(attribute));

    const Val record =
        describe.records({{describe.string(call_->type), describe.records(inputs), describe.records(outputs),
                           describe.records(attributes), describe.bytes(call_->options),
                           describe.size(std::ssize(call_->options)), describe.integer(std::ssize(inputs)),
                           describe.integer(std::ssize(outputs)), describe.integer(std::ssize(attributes))}});
    code.failWith(code.callApplication(call_->function, code.target().intType, {&record, 1}));
  }

  void callWithArrays(CodeBuilder& code, const KernelArguments& arguments) const {
    const Describer describe(code);
    std::vector<Vals> addresses;
    std::vector<Vals> sizes;
    for (const auto* operands : {&arguments.inputs, &arguments.outputs}) {
      for (const Operand& operand : *operands) {
        addresses.push_back({operand.base});
        sizes.push_back({describe.integer(operand.layout.type.bytes())});
      }
    }
    const Vals operands{describe.string(call_->type),
                        describe.string(call_->options),
                        describe.integer(std::ssize(call_->options)),
                        describe.integer(std::ssize(arguments.inputs)),
                        describe.integer(std::ssize(arguments.outputs)),
                        describe.records(addresses),
                        describe.records(sizes)};
    code.callApplication(call_->function, std::nullopt, operands);
  }

  std::shared_ptr<const CustomCall> call_;
};

}  // namespace

std::unique_ptr<Kernel> makeCustomKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<CustomKernel>(node, options);
}

}  // namespace ingot
