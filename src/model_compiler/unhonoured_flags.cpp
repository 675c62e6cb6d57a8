// Glow's flags that Ingot cannot follow, or has no need of.
#include <string_view>

#include "model_compiler/arguments.h"
#include "support/error.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view useProfiler = "it is a flag of model-profiler, whose profile -load-profile then reads";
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
    {"dump-profile", "", useProfiler},
    {"input-dataset", "", useProfiler},
    {"num-histogram-bins", "10", useProfiler},
    {"do-not-lower-nodes-for-profiling", "", useProfiler},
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
