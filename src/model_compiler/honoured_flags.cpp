#include <algorithm>
#include <array>
#include <string_view>

#include "model_compiler/arguments.h"
#include "model_compiler/quantization.h"
#include "model_compiler/words.h"
#include "support/command_line.h"
#include "support/error.h"

namespace ingot::model_compiler {
namespace {

constexpr int64_t glowAlignment = 64;

struct InputType {
  std::string_view word;
  const char* dtype;
};

/// Those that end in q are quantised.
constexpr auto inputTypes = std::to_array<InputType>({{"float", "float32"},
                                                      {"float16", "float16"},
                                                      {"int8q", "int8"},
                                                      {"int16q", "int16"},
                                                      {"int32q", "int32"},
                                                      {"int32", "int32"},
                                                      {"int64", "int64"},
                                                      {"bool", "bool"}});

const char* dtypeOf(const std::string& word) {
  const auto* type = std::ranges::find(inputTypes, word, &InputType::word);
  if (type != inputTypes.end()) return type->dtype;
  if (word == "bfloat16") unsupported("-model-input: Ingot has no bfloat16; use float or float16");
  usageError("-model-input takes float, float16, int8q, int16q, int32q, int32, int64 or bool, not '{}'", word);
}

GlowInput parseInput(const std::string& text) {
  const auto require = [&](bool holds) {
    if (!holds)
      usageError("-model-input={} is none of NAME, NAME,TYPE,[N,...] and NAME,TYPE,SCALE,OFFSET,[N,...]", text);
  };
  const auto valid = [&](auto number) {
    require(number.has_value());
    return *number;
  };
  const size_t bracket = text.find(",[");
  const std::vector<std::string> parts = splitAtCommas(text.substr(0, bracket));
  GlowInput input{parts[0]};
  require(!input.name.empty());
  if (text == input.name) return input;

  require(parts.size() > 1 && bracket != std::string::npos && text.ends_with(']'));
  input.dtype = dtypeOf(parts[1]);
  const bool isQuantized = parts[1].ends_with('q');
  require(parts.size() == (isQuantized ? 4 : 2));
  if (isQuantized) {
    input.scale = valid(parseReal(parts[2]));
    input.zeroPoint = valid(parseInteger(parts[3]));
  }
  for (const std::string& extent : splitAtCommas(text.substr(bracket + 2, text.size() - bracket - 3))) {
    require(input.shape.emplace_back(valid(parseInteger(extent))) >= 0);
  }
  return input;
}

void defineSymbol(ModelOptions& model, const std::string& text) {
  const size_t comma = text.rfind(',');
  const int64_t extent = parseInteger(text.substr(comma + 1)).value_or(-1);
  if (comma == 0 || comma == std::string::npos || extent < 0) {
    usageError("-onnx-define-symbol takes NAME,N, not '{}'", text);
  }
  model.dimensions[text.substr(0, comma)] = extent;
}

void addBundleFlags(FlagSet& flags, Arguments& arguments) {
  BundleOptions& bundle = arguments.options.bundle;
  bundle.glowConventions = true;
  bundle.alignment = glowAlignment;
  flags.startGroup("The bundle");
  flags.add("model m", "FILE", "An ONNX or TFLite model",
            [&](const std::string& path) { arguments.models.push_back(path); });
  flags.addText("emit-bundle", "DIR", "The bundle's folder", arguments.folder);
  flags.addText("backend", "CPU", "The only one that makes bundles", arguments.backend);
  flags.addText("network-name", "NAME", "Of the files and macros (default: the model file's)", arguments.networkName);
  flags.addText("main-entry-name", "NAME", "Of the entry (default: the network's)", arguments.entryName);
  flags.addChoice<BundleApi>("bundle-api", "Sizes and offsets as macros, or in the object", bundle.api,
                             {{"static", BundleApi::Static}, {"dynamic", BundleApi::Dynamic}});
  flags.addSwitch("bundle-api-verbose", "List the constants in the header", bundle.verboseHeader);
  flags.addList("bundle-objects", "FILE", "Make the object an archive, with these too", arguments.code.objects);
}

void addOnnxFlags(FlagSet& flags, ModelOptions& model) {
  flags.startGroup(onnxGroup);
  flags.add("model-input model-input-name", "NAME[,TYPE[,SCALE,OFFSET],[N,...]]", "An input's place, type and shape",
            [&](const std::string& text) { model.glow.inputs.push_back(parseInput(text)); });
  flags.add("onnx-define-symbol", "NAME,N", "Fix a symbolic dimension",
            [&](const std::string& text) { defineSymbol(model, text); });
  flags.addSwitch("onnx-export-rnn-states", "Keep recurrent layers' states in placeholders",
                  model.glow.exportRnnStates);
}

void addTfliteFlags(FlagSet& flags, Arguments& arguments) {
  ModelOptions& model = arguments.options.model;
  model.ports.uint8AsInt8 = true;
  model.customOperators.glowCallback = true;
  flags.startGroup(tfliteGroup);
  flags.addSwitch("tflite-uint8-to-int8", "Quantised uint8 becomes int8", model.ports.uint8AsInt8);
  flags.addSwitch("tflite-float-inputs", "Quantised inputs become float", model.ports.floatInputs);
  flags.addSwitch("tflite-float-outputs", "Quantised outputs become float", model.ports.floatOutputs);
  flags.addSwitch("tflite-float-softmax", "Softmax runs in float, and gives that if it is last",
                  model.glow.floatSoftmax);
  flags.addSwitch("tflite-rename-tensors", "Name the tensors by their numbers", model.glow.renameTensors);
  flags.addSwitch("tflite-enable-custom-operator", "Call glow_tflite_custom_operator",
                  model.customOperators.glowCallback);
  flags.addNumber("tflite-mfcc-sample-rate", "In hertz (default: the model's, or 16000)",
                  [&](double rate) { model.glow.mfccSampleRate = rate; });
  flags.addNumber("tflite-bias-scale-check-max-error", "Of a bias's scale, relative (default: 1e-6)",
                  [&](double error) { model.glow.biasScaleError = error; });
  flags.addSwitch("tflite-bias-scale-check-throw-error", "Refuse a larger error", model.glow.biasScaleErrorIsFatal);
  flags.addText("tflite-dump-graph", "FILE.dot", "Draw the imported graph", arguments.dumps.tfliteGraph);
}

void addTargetFlags(FlagSet& flags, Arguments& arguments) {
  using FloatAbi = TargetOptions::FloatAbi;
  using Relocation = TargetOptions::Relocation;
  using CodeModel = TargetOptions::CodeModel;
  TargetOptions& target = arguments.options.target;
  target.relocation = Relocation::Static;
  flags.startGroup("The target");
  flags.addText("target", "TRIPLE", "Such as arm (default: this machine, less AVX-512)", target.triple);
  flags.addText("mcpu", "CPU", "Such as cortex-m4", target.cpu);
  flags.addText("march", "ARCHITECTURE", "Replaces the triple's first part", target.architecture);
  flags.addText("mabi", "ABI", "Such as lp64d", target.abi);
  flags.addList("mattr target-feature", "+FEATURE", "LLVM's features", arguments.target.features);
  // To LLVM, "soft" is the way of passing floats alone.
  flags.addChoice<FloatAbi>("float-abi", "How floats are passed", arguments.target.floatAbi,
                            {{"default", FloatAbi::Default}, {"soft", FloatAbi::SoftFp}, {"hard", FloatAbi::Hard}});
  flags.addChoice<Relocation>("relocation-model", "Fixed, or position independent", target.relocation,
                              {{"static", Relocation::Static}, {"pic", Relocation::Pic}});
  flags.addChoice<CodeModel>("bundle-code-model", "How far apart code and data may be", target.codeModel,
                             {{"small", CodeModel::Small}, {"medium", CodeModel::Medium}, {"large", CodeModel::Large}});
}

void addCodeFlags(FlagSet& flags, CodeArguments& code) {
  flags.startGroup("Generating code");
  flags.addSwitch("llvm-save-asm", "Write NAME.s too", code.saveAssembly);
  flags.addText("llvm-compiler", "PROGRAM", "Write NAME.bc, and have this compile it", code.compiler);
  flags.add("llvm-compiler-opt", "WORDS", "Arguments for that compiler", [&](const std::string& words) {
    std::ranges::move(splitWords(words), std::back_inserter(code.compilerOptions));
  });
  flags.addText("llvm-opt", "PROGRAM", "Have this optimise the bitcode first", code.optimizer);
}

void addInstrumentFlags(FlagSet& flags, CompileOptions& options) {
  using Format = GlowDumpOptions::Format;
  DebugOptions& debug = options.debug;
  debug.callbacks = Callbacks::Glow;
  flags.startGroup("Seeing inside the bundle");
  flags.addSwitch("g", "Add debug information", debug.debugInfo);
  flags.addSwitch("reuse-activation-memory-allocations", "Let results share memory", options.reuseMemory);
  flags.addSwitch("instrument-ir", "Call glow_instrument_before and _after", debug.instrument.enabled);
  flags.addList("instrument-ir-only", "LAYER", "Around these layers alone", debug.instrument.only);
  flags.addSwitch("instrument-debug", "Print or save each layer's operands", debug.glowDumps.layers.enabled);
  flags.addList("instrument-debug-only", "LAYER", "Of these layers alone", debug.glowDumps.layers.only);
  flags.addChoice<Format>("instrument-debug-format", "The raw ones omit the type", debug.glowDumps.format,
                          {{"console", Format::Console},
                           {"bin", Format::Bin},
                           {"txt", Format::Txt},
                           {"rawbin", Format::RawBin},
                           {"rawtxt", Format::RawTxt}});
  flags.addText("instrument-debug-dir", "DIR", "Where they are saved (default: debug)", debug.glowDumps.folder);
}

void addDumpFlags(FlagSet& flags, Arguments& arguments) {
  DumpArguments& dumps = arguments.dumps;
  flags.startGroup("Seeing inside the compiler");
  flags.addText("dump-graph-DAG", "FILE.dot", "Draw the optimised graph", dumps.finalGraph);
  flags.addText("dump-graph-DAG-before-compile", "FILE.dot", "Draw the imported graph", dumps.importedGraph);
  flags.addSwitch("dump-graph", "Print the optimised graph", dumps.graph);
  flags.addSwitch("dump-ir", "Print the program", dumps.program);
  flags.addSwitch("dump-llvm-ir", "Print LLVM's IR", dumps.llvmIr);
  flags.addSwitch("dump-llvm-asm", "Print the assembly", dumps.assembly);
  flags.addSwitch("verbose", "Print the placeholders and the sizes", arguments.verbose);
  flags.addSwitch("help h help-hidden help-list", "Print this", arguments.help);
  flags.addSwitch("version", "Print the version", arguments.version);
}

}  // namespace

void addHonouredFlags(FlagSet& flags, Arguments& arguments) {
  arguments.options.model.glow.enabled = true;
  addBundleFlags(flags, arguments);
  addOnnxFlags(flags, arguments.options.model);
  addTfliteFlags(flags, arguments);
  addQuantizationFlags(flags, arguments.quantization);
  addTargetFlags(flags, arguments);
  addCodeFlags(flags, arguments.code);
  addInstrumentFlags(flags, arguments.options);
  addDumpFlags(flags, arguments);
}

}  // namespace ingot::model_compiler
