#include "bundle/debug/callbacks.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace ingot {
namespace {

// codegen/debug/probes.cpp fills these in.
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
void {0}(const struct ingot_layer *layer);
void {1}(const struct ingot_layer *layer);
)";

constexpr std::string_view glowCallbacks = R"(
/* The application defines these. The arrays list opInp inputs and then opOut outputs; the sizes are in bytes. */
void {0}(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize);
void {1}(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize);
)";

constexpr std::string_view observerFrame = R"(/* The callbacks of the bundle {bundle}, written by Ingot. */
#include "{bundle}.h"
#include "ingot_observer.h"

void {before}(const struct ingot_layer *layer) {{
  {beforeBody};
}}

void {after}(const struct ingot_layer *layer) {{
{afterBody}}}
)";

constexpr std::string_view savingBody = R"(  static struct ingot_run_count counts[{}];
  ingot_save_layer(layer, {}, ingot_count_run(layer, counts));
)";

/// Octal escapes end after three digits, and an escaped question mark makes no trigraph.
std::string stringLiteralOf(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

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

}  // namespace

std::string declareCallbacks(const DebugPlan& plan) {
  if (plan.beforeSymbol.empty()) return "";
  return fmt::format(fmt::runtime(plan.convention == Callbacks::Glow ? glowCallbacks : ingotCallbacks),
                     plan.beforeSymbol, plan.afterSymbol);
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

std::string observerSourceOf(const std::string& bundle, const Debugging& debugging, const DebugOptions& options) {
  using fmt::arg;
  const std::string afterBody = options.tensorFolder.empty()
                                    ? "  (void)layer;\n"
                                    : fmt::format(savingBody, std::max<size_t>(debugging.layers.size(), 1),
                                                  stringLiteralOf(options.tensorFolder));
  return fmt::format(fmt::runtime(observerFrame), arg("bundle", bundle), arg("before", debugging.plan.beforeSymbol),
                     arg("after", debugging.plan.afterSymbol), arg("afterBody", afterBody),
                     arg("beforeBody", options.trace ? "ingot_trace_layer(layer, stderr)" : "(void)layer"));
}

}  // namespace ingot
