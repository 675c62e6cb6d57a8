// Glow's flags that Ingot cannot follow, or has no need of.
#include <string_view>

#include "model_compiler/arguments.h"
#include "support/error.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view quantizeFirst =
    "Ingot does not quantise, so it neither makes nor reads Glow's profiles. Quantise the model first, with TFLite's "
    "converter or onnxruntime.quantization, and compile the result";
constexpr std::string_view needsProfile =
    "it steers quantisation by -load-profile, which Ingot does not do, and without that it has no effect in Glow "
    "either. Remove it, and quantise the model with TFLite's converter or onnxruntime.quantization";
constexpr std::string_view exportIntegers =
    "inputs and outputs keep the model's types. Export the model with int8 ones, as with inference_input_type and "
    "inference_output_type in TFLite's converter";
constexpr std::string_view exportFloat16 = "Ingot computes in the model's types. Export the model as float16";
constexpr std::string_view dumpEarlier = "Ingot's passes always run. Use `ingot compile --dump-after PASS` to see one";
constexpr std::string_view useTrace = "use -instrument-debug, or `ingot compile --trace`";

struct Refusal {
  const char* name;
  /// Glow's default, which asks for nothing. A switch's is "true" or "false".
  std::string_view harmless;
  std::string_view advice;
};

constexpr Refusal refusals[] = {
    {"load-profile", "", quantizeFirst},
    {"dump-profile", "", quantizeFirst},
    {"input-dataset", "", quantizeFirst},
    {"num-histogram-bins", "10", quantizeFirst},
    {"do-not-lower-nodes-for-profiling", "", quantizeFirst},
    {"quantization-schema", "asymmetric", needsProfile},
    {"quantization-precision", "Int8", needsProfile},
    {"quantization-precision-bias", "Int32", needsProfile},
    {"quantization-calibration", "none", needsProfile},
    {"calibrate-constants", "false", needsProfile},
    {"enable-channelwise", "false", needsProfile},
    {"enable-rowwise", "false", needsProfile},
    {"assert-all-nodes-quantized", "false", needsProfile},
    {"keep-original-precision-for-nodes", "", needsProfile},
    {"convert-placeholders", "false", exportIntegers},
    {"convert-to-fp16", "false", exportFloat16},
    {"fp16-format", "fp16", exportFloat16},
    {"optimize-ir", "true", dumpEarlier},
    {"compilation-log", "", dumpEarlier},
    {"verbose-compilation", "false", dumpEarlier},
    {"debug-glow", "false", dumpEarlier},
    {"debug-glow-only", "", dumpEarlier},
    {"llvm-code-debug-trace-instrumentation", "", useTrace},
    {"llvm-debug-trace-print-function-name", "", useTrace},
};

void addRefusal(FlagSet& flags, const Refusal& refusal) {
  const bool isSwitch = refusal.harmless == "true" || refusal.harmless == "false";
  const std::string description = refusal.harmless.empty() ? "" : fmt::format("Only ={}", refusal.harmless);
  flags.add(refusal.name, isSwitch ? "" : "...", description, [=](const std::string& value) {
    if (value == refusal.harmless) return;
    unsupported("-{}{} is not supported: {}", refusal.name, isSwitch && value == "true" ? "" : "=" + value,
                refusal.advice);
  });
}

}  // namespace

void addUnhonouredFlags(FlagSet& flags) {
  flags.startGroup("Refused, with what to do instead");
  for (const Refusal& refusal : refusals) addRefusal(flags, refusal);

  // They concern running a model inside Glow, or limits and savings that Ingot does not leave to the user.
  flags.startGroup(needlessGroup);
  const auto accept = [](const std::string& /*value*/) {};
  for (const char* name :
       {"code-model", "const-dedup-size", "cpu-memory", "iterations", "loop-unroll-limit", "num-devices"}) {
    flags.add(name, "...", "", accept);
  }
  for (const char* name : {"const-fold-ops", "jit-specialize", "run-all-inputs-on-all-devices", "time"}) {
    flags.add(name, "", "", accept);
  }
}

}  // namespace ingot::model_compiler
