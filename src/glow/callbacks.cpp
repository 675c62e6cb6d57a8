#include "bundle/debug/callbacks.h"

#include <fmt/format.h>

#include "glow/bundle_conventions.h"
#include "glow/type_text.h"
#include "kernels/val.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

constexpr std::string_view callbackDeclarations = R"(
/* The application defines these. The arrays list opInp inputs and then opOut outputs; the sizes are in bytes. */
void {}(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize);
void {}(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize);
)";

std::string operandLines(std::span<const ShownOperand> operands, std::string_view side, std::string_view word) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    text += fmt::format("{}[{}] {:<10} {}\n", side, i, roleOf(operands, i, word) + ':', typeText(operands[i]));
  }
  return text;
}

std::string callbackInfo(std::span<const ShownLayer> layers) {
  std::string text;
  for (const ShownLayer& layer : layers) {
    text += fmt::format("ID   : {}\nKind : {} ({})\nName : {}\n{}{}\n", layer.id, layer.kindNumber, layer.kind,
                        legalIdentifier(layer.name), operandLines(layer.inputs, "Inp", "Src"),
                        operandLines(layer.outputs, "Out", "Dest"));
  }
  return text;
}

Vals callbackArguments(ProbeWriter& writer, const ShownLayer& layer, const Vals& addresses) {
  const Target& target = writer.code().target();
  const auto integer = [&](int64_t value) {
    if (value > Scalar::highest(target.intType).integer()) {
      unsupported("Glow's callbacks take an int, too small for {}", value);
    }
    return constant(writer.code(), Scalar::ofInteger(target.intType, value));
  };
  const Val pointers = writer.stackArray("opAddr", target.indexType, 0, 1);
  const Val sizes = writer.stackArray("opSize", target.intType, 0, 1);
  const std::vector<ShownOperand> operands = layer.operands();
  for (size_t i = 0; i < operands.size(); ++i) {
    storeWords(pointers + i, {addresses[i]});
    store(sizes + i, integer(operands[i].type.bytes()));
  }
  const Val inputs = integer(std::ssize(layer.inputs));
  return {integer(layer.id), integer(layer.kindNumber), inputs, integer(std::ssize(layer.outputs)), pointers, sizes};
}

}  // namespace

Instrument callbacks(const LayerChoice& choice, bool infoIsInBundle) {
  const auto attach = [=](const std::string& /*bundle*/, std::vector<ShownLayer> layers, Debugging& debugging) {
    for (int id = 0; ShownLayer& layer : layers) {
      layer.id = id++;
      debugging.plan.probes[layer.call].emplace_back([=](ProbeWriter& writer, const Vals& addresses, const auto& run) {
        const Vals operands = callbackArguments(writer, layer, addresses);
        writer.code().callApplication(beforeSymbol, std::nullopt, operands);
        run();
        writer.code().callApplication(afterSymbol, std::nullopt, operands);
      });
    }
    debugging.callees.insert(debugging.callees.end(), {beforeSymbol, afterSymbol});
    debugging.declarations += fmt::format(callbackDeclarations, beforeSymbol, afterSymbol);
    const std::string& info = debugging.looseFiles[callbackInfoFile] = callbackInfo(layers);
    if (infoIsInBundle) debugging.files[callbackInfoFile] = info;
  };
  return {choice, attach};
}

}  // namespace ingot::glow
