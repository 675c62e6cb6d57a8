#include "model_compiler/quantization.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include <fmt/format.h>

#include "ingot/compile.h"
#include "model_compiler/profile.h"
#include "support/command_line.h"
#include "support/error.h"

namespace ingot::model_compiler {
namespace {

using Schema = QuantizationArguments::Schema;

/// Ingot's kinds of layer, and the kinds of Glow's nodes that become them.
constexpr std::pair<std::string_view, std::string_view> kindsOfNodes[] = {
    {"conv", "Convolution Convolution3D ConvTranspose"},
    {"matmul", "FullyConnected MatMul BatchMatMul"},
    {"softmax", "SoftMax LogSoftMax"},
    {"normalize", "LayerNormalization InstanceNormalization"},
    {"reduce", "AvgPool AdaptiveAvgPool BatchedReduceAdd BatchedReduceMean"},
    {"reduce_window", "AvgPool AdaptiveAvgPool"},
    {"gather", "Gather"},
    {"map",
     "Abs Add BatchedAdd BatchNormalization Clip Div Exp Gelu HardSwish LeakyRelu Log Max Min Mul Neg Pow PRelu Relu "
     "ResizeBilinear Sigmoid Sqrt Sub Swish Tanh"}};

/// Widens a range so that its zero point and its scale are those of the schema.
void applySchema(TensorRange& range, Schema schema, Quantize type) {
  if (schema == Schema::Asymmetric || (schema == Schema::SymmetricWithUint8 && range.low >= 0)) return;
  const double highest = type == Quantize::Int8 ? INT8_MAX : INT16_MAX;
  double scale = std::max(-range.low, range.high) / highest;
  if (schema == Schema::PowerOfTwo && scale > 0) scale = std::exp2(std::ceil(std::log2(scale)));
  range.low = -(highest + 1) * scale;
  range.high = highest * scale;
}

QuantizationInfo tryQuantizing(const Arguments& arguments, const ModelOptions& options, const Profile& profile) {
  try {
    return *ParsedModel(arguments.models[0], options).info().quantization;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("there is no range for") == std::string_view::npos) throw;
    invalid(
        "{}\n{} {}. Write it anew, with the same flags for the model and a dataset for each input:\n"
        "  model-profiler -model={} -dump-profile=NEW.yaml -input-dataset=INPUT,rawbin,dir,FOLDER",
        error.what(), arguments.quantization.profile,
        profile.isGlows() ? "is Glow's, whose names for those cannot be matched" : "was made for another model",
        arguments.models[0]);
  }
}

std::vector<std::string> kindsToKeep(const std::vector<std::string>& nodeKinds, const QuantizationInfo& info,
                                     std::vector<std::string>& notes) {
  std::set<std::string> kept;
  for (const std::string& wanted : nodeKinds) {
    bool isUsed = false;
    for (const auto& [kind, nodes] : kindsOfNodes) {
      if (std::ranges::count(splitWords(nodes), wanted) == 0 ||
          std::ranges::count(info.layers, kind, &QuantizationInfo::Layer::kind) == 0) {
        continue;
      }
      kept.emplace(kind);
      isUsed = true;
    }
    if (!isUsed) {
      notes.push_back(fmt::format(
          "-keep-original-precision-for-nodes={} has no effect, since no layer of its own computes such a node",
          wanted));
    }
  }
  return {kept.begin(), kept.end()};
}

void requireAllQuantized(const QuantizationInfo& info, const std::vector<std::string>& keptKinds) {
  for (const QuantizationInfo::Layer& layer : info.layers) {
    if (layer.precision == "float" && std::ranges::count(keptKinds, layer.kind) == 0)
      invalid("-assert-all-nodes-quantized: the layer '{}' ({}) stays in float", layer.name, layer.kind);
  }
}

}  // namespace

void addQuantizationFlags(FlagSet& flags, QuantizationArguments& arguments) {
  flags.startGroup("Quantising");
  flags.addText("load-profile", "FILE.yaml", "Quantise a float model, with model-profiler's ranges", arguments.profile);
  flags.addSwitch("convert-placeholders", "Quantise the inputs and outputs too", arguments.convertPlaceholders);
  flags.addChoice<Quantize>("quantization-precision", "Of the activations", arguments.precision,
                            {{"Int8", Quantize::Int8}, {"Int16", Quantize::Int16}});
  flags.addChoice<Schema>("quantization-schema", "Of the placeholders that are converted", arguments.schema,
                          {{"asymmetric", Schema::Asymmetric},
                           {"symmetric", Schema::Symmetric},
                           {"symmetric_with_uint8", Schema::SymmetricWithUint8},
                           {"symmetric_with_power2_scale", Schema::PowerOfTwo}});
  flags.addList("keep-original-precision-for-nodes", "KIND", "Leave such layers in float", arguments.keptKinds);
  flags.addSwitch("assert-all-nodes-quantized", "Refuse if any other layer stays in float", arguments.assertsAll);
  flags.addChoice<bool>("quantization-calibration", "KL is accepted with a note", arguments.calibrates,
                        {{"none", false}, {"KL", true}});
  flags.addSwitch("calibrate-constants", "Accepted with a note", arguments.calibratesConstants);
  flags.addChoice<bool>("quantization-precision-bias", "Always Int32", arguments.narrowsBias,
                        {{"Int8", true}, {"Int16", true}, {"Int32", false}});
  for (const char* name : {"enable-channelwise", "enable-rowwise"})
    flags.add(name, "", "Weights always have a scale for each channel", [](const std::string&) {});
}

ModelOptions withQuantization(ModelOptions options, const Arguments& arguments, std::vector<std::string>& notes) {
  const QuantizationArguments& asked = arguments.quantization;
  if (asked.profile.empty()) {
    if (asked != QuantizationArguments())
      notes.emplace_back("the flags for quantising have no effect without -load-profile, as in Glow");
    return options;
  }
  if (asked.calibrates || asked.calibratesConstants) {
    notes.emplace_back(
        "-quantization-calibration and -calibrate-constants have no effect; `ingot compile --quantize` fits ranges and "
        "weights to the samples");
  }
  if (asked.narrowsBias) notes.emplace_back("-quantization-precision-bias has no effect, since a bias has 32 bits");
  if (asked.schema != Schema::Asymmetric && !asked.convertPlaceholders)
    notes.emplace_back("-quantization-schema has no effect without -convert-placeholders");

  const auto profile = std::make_shared<Profile>(asked.profile);
  options.glow.onTensor = [profile](const GlowTensor& tensor) { profile->learn(tensor); };
  options.quantize.type = asked.precision;
  options.quantize.ranges = [profile, asked](TensorRange& range) {
    if (!profile->find(range)) return false;
    if (asked.convertPlaceholders) applySchema(range, asked.schema, asked.precision);
    return true;
  };
  if (!asked.convertPlaceholders) options.ports.floatInputs = options.ports.floatOutputs = true;

  const QuantizationInfo info = tryQuantizing(arguments, options, *profile);
  options.quantize.keepFloat = kindsToKeep(asked.keptKinds, info, notes);
  if (asked.assertsAll) requireAllQuantized(info, options.quantize.keepFloat);
  return options;
}

}  // namespace ingot::model_compiler
