#include "model_compiler/translation.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "model_compiler/quantization.h"
#include "support/command_line.h"
#include "support/error.h"

namespace ingot::model_compiler {
namespace {

#ifdef __x86_64__
constexpr bool hostIsX86 = true;
#else
constexpr bool hostIsX86 = false;
#endif

bool isFile(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

void checkModelFlag(const Arguments& arguments) {
  std::error_code ignored;
  if (arguments.models.empty()) usageError("give the model with -model=FILE; see -help");
  if (arguments.models.size() > 1 || std::filesystem::is_directory(arguments.models[0], ignored)) {
    unsupported(
        "a folder or two paths for -model mean Caffe2, which Ingot does not read. Export the model to ONNX, as with "
        "caffe2.python.onnx.frontend, and give that one file");
  }
}

bool isTflite(const std::string& path) {
  if (!isFile(path)) return path.ends_with("tflite");
  std::array<char, 8> head{};
  std::ifstream(path, std::ios::binary).read(head.data(), head.size());
  return std::string_view(head.data(), head.size()).ends_with("TFL3");
}

/// Each format's flags leave the other alone.
ModelOptions modelOptionsOf(ModelOptions options, bool forTflite) {
  if (forTflite) {
    options.dimensions.clear();
    options.glow.inputs.clear();
    options.glow.exportRnnStates = false;
  } else {
    options.ports = {};
    options.customOperators.glowCallback = false;
  }
  return options;
}

bool isArm32(const std::string& architecture) {
  return architecture.starts_with("thumb") || (architecture.starts_with("arm") && !architecture.starts_with("arm64"));
}

/// Glow's users write -target=arm and leave the rest to -mcpu.
std::string completeTriple(std::string triple, const std::string& cpu) {
  if (!isArm32(triple)) return triple;
  if (triple.find('-') == std::string::npos) triple += "-none-eabi";
  const bool hasOnlyThumb = cpu.starts_with("cortex-m") || cpu.starts_with("sc") || cpu.starts_with("star-mc");
  if (hasOnlyThumb && triple.starts_with("arm")) triple.replace(0, 3, "thumb");
  return triple;
}

TargetOptions targetOptionsOf(TargetOptions target, const TargetArguments& arguments, std::vector<std::string>& notes) {
  if (target.cpu == "native" && target.triple.empty()) target.cpu.clear();
  target.triple = completeTriple(target.triple, target.cpu);
  const std::string& architecture = target.architecture.empty() ? target.triple : target.architecture;

  std::vector<std::string> features;
  if (hostIsX86 && architecture.empty() && target.cpu.empty()) features.emplace_back("-avx512f");
  for (const std::string& feature : arguments.features) {
    features.push_back(feature.starts_with('+') || feature.starts_with('-') ? feature : "+" + feature);
  }
  target.features = fmt::format("{}", fmt::join(features, ","));

  const bool isSoft = arguments.floatAbi == TargetOptions::FloatAbi::SoftFp;
  if (isArm32(architecture) || (isSoft && architecture.starts_with("riscv"))) {
    target.floatAbi = arguments.floatAbi;
  } else if (isSoft) {
    notes.emplace_back("-float-abi=soft has no effect, since this target passes floats in one way only");
  }
  return target;
}

/// Glow hands its command to a shell, so scripts put arguments after a program's name.
OutsideTool toolOf(const std::string& command) {
  const std::vector<std::string> words = isFile(command) ? std::vector{command} : splitWords(command);
  return words.empty() ? OutsideTool() : OutsideTool{words[0], {words.begin() + 1, words.end()}};
}

ObjectOptions objectOptionsOf(const CodeArguments& code, std::vector<std::string>& notes) {
  ObjectOptions object{.optimizer = toolOf(code.optimizer), .compiler = toolOf(code.compiler)};
  if (code.saveAssembly) object.emit.push_back(Emit::Assembly);
  if (!object.compiler.program.empty()) {
    object.emit.push_back(Emit::Bitcode);
    std::ranges::copy(code.compilerOptions, std::back_inserter(object.compiler.arguments));
  } else if (!code.compilerOptions.empty()) {
    notes.emplace_back("-llvm-compiler-opt has no effect without -llvm-compiler");
  }
  for (const std::string& path : code.objects) {
    if (!isFile(path)) {
      invalid("-bundle-objects names '{}', which is no file. No objects are built into Ingot, so give its path", path);
    }
    object.extraObjects.emplace_back(path);
  }
  object.archiveAsObject = !code.objects.empty();
  return object;
}

DebugOptions debugOptionsOf(DebugOptions debug) {
  for (LayerChoice* choice : {&debug.instrument, &debug.glowDumps.layers}) choice->enabled |= !choice->only.empty();
  // As in Glow, the program may then run anywhere.
  std::string& folder = debug.glowDumps.folder;
  if (debug.glowDumps.layers.enabled) folder = std::filesystem::absolute(folder.empty() ? "." : folder).string();
  return debug;
}

}  // namespace

ModelOptions translateModel(const Arguments& arguments, const FlagSet& flags, std::vector<std::string>& notes) {
  checkModelFlag(arguments);
  const bool forTflite = isTflite(arguments.models[0]);
  for (const std::string& flag : flags.givenIn(forTflite ? onnxGroup : tfliteGroup)) {
    notes.push_back(fmt::format("{} has no effect on {} model, as in Glow", flag, forTflite ? "a TFLite" : "an ONNX"));
  }
  return modelOptionsOf(arguments.options.model, forTflite);
}

CompileOptions translate(const Arguments& arguments, const FlagSet& flags, std::vector<std::string>& notes) {
  const ModelOptions model = translateModel(arguments, flags, notes);
  if (arguments.folder.empty()) usageError("give the bundle's folder with -emit-bundle=DIR");
  if (arguments.backend != "CPU") usageError("only the CPU backend makes bundles; give -backend=CPU");
  for (const std::string& flag : flags.givenIn(needlessGroup)) {
    notes.push_back(flag + " is not needed here, and has no effect on the bundle");
  }

  CompileOptions options = arguments.options;
  options.model = withQuantization(model, arguments, notes);
  options.target = targetOptionsOf(options.target, arguments.target, notes);
  options.object = objectOptionsOf(arguments.code, notes);
  options.debug = debugOptionsOf(options.debug);
  options.bundle.resetEntry = !options.model.glow.exportRnnStates;
  return options;
}

}  // namespace ingot::model_compiler
