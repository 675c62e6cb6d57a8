#include "import/ports/conversion.h"

#include "import/quantization.h"

namespace ingot {
namespace {

constexpr int64_t halfOfAByte = 128;

PortFormat signedLike(const PortFormat& format) {
  if (format.dtype != DType::U8 || !format.quantization) return format;
  PortFormat shifted{DType::I8, format.quantization};
  shifted.quantization->zeroPoint -= halfOfAByte;
  return shifted;
}

PortFormat chosenFormat(const PortFormat& model, bool asFloat, bool uint8AsInt8) {
  if (asFloat && model.quantization) return {DType::F32};
  return uint8AsInt8 ? signedLike(model) : model;
}

Expr converted(Expr x, const PortFormat& from, const PortFormat& to) {
  if (signedLike(from) == signedLike(to)) return cast(to.dtype, cast(DType::U8, x) ^ halfOfAByte);
  if (from.quantization) x = (cast(DType::F32, x) - from.quantization->zeroPoint) * from.quantization->scale;
  if (!to.quantization) return cast(to.dtype, x);
  const auto [scale, zero, tiesToEven] = *to.quantization;
  x = cast(DType::F32, x);
  if (!tiesToEven && sizeOf(to.dtype) <= 2 && scale >= 0x1p-100)
    return saturate(nearestOfHalves(x / (scale / 2), to.dtype), fullRange(to.dtype, zero));
  return cast(to.dtype, (tiesToEven ? roundEven(x / scale) : cast(DType::F32, roundToInteger(x / scale))) + zero);
}

}  // namespace

Value convertPort(GraphBuilder& builder, Value x, const PortFormat& from, const PortFormat& to) {
  // Where one side has no scale, the stored numbers are all that the two can share.
  if (from == to || (from.dtype == to.dtype && (!from.quantization || !to.quantization))) return x;
  return builder.map([&](const Expr& element) { return converted(element, from, to); }, x);
}

Value addConvertedInput(GraphBuilder& builder, const std::string& name, const TensorType& type,
                        const std::optional<Quantization>& quantization, const ImportOptions& options) {
  const PortFormat model{type.dtype, quantization};
  const auto given = options.inputFormats.find(name);
  const PortFormat format = given != options.inputFormats.end()
                                ? given->second
                                : chosenFormat(model, options.ports.floatInputs, options.ports.uint8AsInt8);
  return convertPort(builder, builder.addInput(name, {format.dtype, type.shape}, format.quantization), format, model);
}

void addConvertedOutput(GraphBuilder& builder, const Port& output, const PortOptions& options) {
  const PortFormat model{output.value.dtype(), output.quantization};
  const PortFormat format = chosenFormat(model, options.floatOutputs, options.uint8AsInt8);
  builder.setSources({output.name});
  builder.addOutput(output.name, convertPort(builder, output.value, model, format), format.quantization);
}

}  // namespace ingot
