#include "bundle/debug/callbacks.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "kernels/val.h"
#include "support/escaping.h"

namespace ingot {
namespace {

constexpr std::string_view ingotCallbacks = R"(
#ifndef INGOT_HAS_LAYER
#define INGOT_HAS_LAYER
/* A whole, dense tensor. */
struct ingot_operand {{
  void *data;
  uintptr_t bytes;
  const char *name;  /* The model's, or "". */
  const char *dtype; /* NumPy's name, such as "float32". */
  uintptr_t rank;
  const uintptr_t *shape;
  uintptr_t is_constant; /* Weights, in the layout that the layer's kernel wants. */
}};

struct ingot_layer {{
  const char *entry;
  uintptr_t id;
  const char *name;
  const char *kind; /* Such as "conv". */
  uintptr_t inputs;
  uintptr_t outputs;
  const struct ingot_operand *operands; /* The inputs, then the outputs. */
}};
#endif

/* The application defines these. The structures last until the second returns, and the strings and shapes for ever. */
void {0}_before_layer(const struct ingot_layer *layer);
void {0}_after_layer(const struct ingot_layer *layer);
)";

/// The members of those two, each as large as a pointer.
constexpr int64_t layerWords = 7;
constexpr int64_t operandWords = 7;

constexpr std::string_view observerFrame = R"(/* The callbacks of the bundle {bundle}, written by Ingot. */
#include "{bundle}.h"
#include "ingot_observer.h"

void {bundle}_before_layer(const struct ingot_layer *layer) {{
  {beforeBody};
}}

void {bundle}_after_layer(const struct ingot_layer *layer) {{
{afterBody}}}
)";

constexpr std::string_view savingBody = R"(  static struct ingot_run_count counts[{}];
  ingot_save_layer(layer, {}, ingot_count_run(layer, counts));
)";

nlohmann::ordered_json operandTable(std::span<const ShownOperand> operands) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [name, type, isConstant] : operands) {
    auto& row = list.emplace_back(nlohmann::ordered_json{{"name", name ? name->text : ""},
                                                         {"dtype", nameOf(type.dtype)},
                                                         {"shape", type.shape},
                                                         {"bytes", type.bytes()},
                                                         {"constant", isConstant}});
    if (name && !name->isInOrder()) row["axes"] = name->axes;
    if (!name || !name->quantization) continue;
    row["scale"] = name->quantization->scale;
    row["zero_point"] = name->quantization->zeroPoint;
  }
  return list;
}

std::string layerTableOf(std::span<const ShownLayer> layers) {
  std::string rows;
  for (const ShownLayer& layer : layers) {
    const nlohmann::ordered_json row{{"entry", layer.entry},
                                     {"id", layer.id},
                                     {"name", layer.name},
                                     {"kind", layer.kind},
                                     {"inputs", operandTable(layer.inputs)},
                                     {"outputs", operandTable(layer.outputs)}};
    rows += row.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
  }
  return rows;
}

std::string observerSourceOf(const std::string& bundle, size_t layers, const DebugOptions& options) {
  using fmt::arg;
  const std::string afterBody = options.tensorFolder.empty() ? "  (void)layer;\n"
                                                             : fmt::format(savingBody, std::max<size_t>(layers, 1),
                                                                           stringLiteral(options.tensorFolder));
  return fmt::format(fmt::runtime(observerFrame), arg("bundle", bundle), arg("afterBody", afterBody),
                     arg("beforeBody", options.trace ? "ingot_trace_layer(layer, stderr)" : "(void)layer"));
}

/// Gives the address of a `struct ingot_layer`.
Val writeLayerRecord(ProbeWriter& writer, const ShownLayer& layer, const Vals& addresses) {
  CodeBuilder& code = writer.code();
  const Val words = writer.stackArray("layer", code.target().indexType, layerWords, operandWords);
  const auto size = [&](int64_t value) { return indexConstant(code, value); };
  storeWords(words, {writer.text(layer.entry), size(layer.id), writer.text(layer.name), writer.text(layer.kind),
                     size(std::ssize(layer.inputs)), size(std::ssize(layer.outputs)), words + layerWords});
  for (size_t i = 0; const auto& [name, type, isConstant] : layer.operands()) {
    storeWords(words + (layerWords + i * operandWords),
               {addresses[i], size(type.bytes()), writer.text(name ? name->text : ""), writer.text(nameOf(type.dtype)),
                size(type.rank()), writer.shape(type.shape), size(isConstant ? 1 : 0)});
    ++i;
  }
  return words;
}

}  // namespace

void storeWords(Val place, const Vals& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    store(place + i, words[i].type.pointer ? place.builder->reinterpret(words[i], {place.dtype()}) : words[i]);
  }
}

Instrument layerCallbacks(const DebugOptions& options) {
  const bool definesThem = options.trace || !options.tensorFolder.empty();
  const auto attach = [=](const std::string& bundle, const std::vector<ShownLayer>& layers, Debugging& debugging) {
    const std::string before = bundle + "_before_layer";
    const std::string after = bundle + "_after_layer";
    for (const ShownLayer& layer : layers) {
      debugging.plan.probes[layer.call].emplace_back([=](ProbeWriter& writer, const Vals& addresses, const auto& run) {
        const Vals operands{writeLayerRecord(writer, layer, addresses)};
        writer.code().callApplication(before, std::nullopt, operands);
        run();
        writer.code().callApplication(after, std::nullopt, operands);
      });
    }
    debugging.callees.insert(debugging.callees.end(), {before, after});
    debugging.declarations += fmt::format(fmt::runtime(ingotCallbacks), bundle);
    debugging.files[bundle + ".layers.jsonl"] = layerTableOf(layers);
    debugging.shippedFiles.emplace_back("ingot_observer.h");
    if (definesThem) debugging.files[bundle + "_observer.c"] = observerSourceOf(bundle, layers.size(), options);
  };
  return {{options.instrument.enabled || definesThem, options.instrument.only}, attach};
}

}  // namespace ingot
