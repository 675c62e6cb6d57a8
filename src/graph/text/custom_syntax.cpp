#include "graph/text/custom_syntax.h"

#include <algorithm>

#include "graph/text/groups.h"
#include "graph/text/printing.h"
#include "support/error.h"

namespace ingot::text {
namespace {

std::string printScales(const CustomScales& quantization) {
  std::vector<std::string> pairs;
  for (size_t i = 0; i < quantization.scales.size(); ++i) {
    pairs.push_back(fmt::format("{}, {}", quantization.scales[i], quantization.zeroPoints[i]));
  }
  if (pairs.empty()) return "";
  return " quantized(" + join(pairs) + ")" + (quantization.axis ? fmt::format(" along {}", quantization.axis) : "");
}

CustomScales parseScales(Reader& reader) {
  CustomScales quantization;
  if (!reader.accept("quantized")) return quantization;
  quantization.zeroPoints = parseGroup(reader, [&](Reader& pair) {
    quantization.scales.push_back(static_cast<float>(pair.scalar(DType::F32).real()));
    pair.expect(",");
    return pair.integer();
  });
  if (reader.accept("along")) quantization.axis = static_cast<int>(reader.scalar(DType::I32).integer());
  return quantization;
}

std::string printCustomInput(const CustomInput& input) {
  return input.present ? "given" + printScales(input.quantization) : "absent";
}

CustomInput parseCustomInput(Reader& reader) {
  if (reader.accept("absent")) return {.present = false};
  reader.expect("given");
  return {.quantization = parseScales(reader)};
}

std::string printCustomResult(const CustomResult& result) {
  return toString(result.type) + printScales(result.quantization);
}

CustomResult parseCustomResult(Reader& reader) { return {reader.tensorType(), parseScales(reader)}; }

std::string printCustomAttribute(const CustomAttribute& attribute) {
  const auto* tensor = std::get_if<Tensor>(&attribute.value);
  return quote(attribute.name) + " = " +
         (tensor ? printTensor(*tensor, /*abridged=*/false)
                 : printGroup(std::get<std::vector<std::string>>(attribute.value), quote));
}

CustomAttribute parseCustomAttribute(Reader& reader) {
  std::string name = reader.quoted();
  reader.expect("=");
  if (reader.atTensorType()) return {std::move(name), reader.tensor()};
  return {std::move(name), parseGroup(reader, [](Reader& item) { return item.quoted(); })};
}

}  // namespace

std::vector<std::string> printCustom(const CustomCall& call) {
  std::vector<std::string> texts{"type=" + quote(call.type), "function=" + quote(call.function),
                                 "results=" + printGroup(call.results, printCustomResult)};
  const auto isPlain = [](const CustomInput& input) { return input.present && input.quantization.scales.empty(); };
  if (!std::ranges::all_of(call.inputs, isPlain))
    texts.push_back("inputs=" + printGroup(call.inputs, printCustomInput));
  if (!call.attributes.empty()) texts.push_back("attributes=" + printGroup(call.attributes, printCustomAttribute));
  if (!call.options.empty()) texts.push_back("options=" + quote(call.options));
  if (call.convention == CustomConvention::Arrays) texts.emplace_back("arrays=true");
  return texts;
}

CustomCall parseCustom(Attributes& attributes, size_t operands) {
  const auto required = [&](std::string_view name) {
    auto entry = attributes.extract(name);
    if (!entry) invalid("custom needs the attribute '{}'", name);
    return entry.mapped();
  };
  CustomCall call{.type = required("type").quoted(), .function = required("function").quoted()};
  Reader results = required("results");
  call.results = parseGroup(results, parseCustomResult);
  call.inputs.resize(operands);
  if (auto entry = attributes.extract("inputs")) call.inputs = parseGroup(entry.mapped(), parseCustomInput);
  if (auto entry = attributes.extract("attributes")) call.attributes = parseGroup(entry.mapped(), parseCustomAttribute);
  if (auto entry = attributes.extract("options")) call.options = entry.mapped().quoted();
  if (auto entry = attributes.extract("arrays"); entry && entry.mapped().scalar(DType::Bool).bits()) {
    call.convention = CustomConvention::Arrays;
  }
  return call;
}

}  // namespace ingot::text
