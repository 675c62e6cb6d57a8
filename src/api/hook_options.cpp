#include "api/hook_options.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/limits.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

std::set<std::string> portsNamed(const std::vector<std::string>& wanted, const std::vector<ModelInfo>& models,
                                 std::vector<TensorInfo> ModelInfo::* ports, std::string_view role) {
  std::set<std::string> found;
  for (const std::string& name : wanted) {
    std::vector<std::string> known;
    bool exists = false;
    for (const ModelInfo& model : models) {
      for (const TensorInfo& port : model.*ports) {
        known.push_back(port.name);
        if (port.name != name && (name.empty() || port.signatureName != name)) continue;
        if (!port.varying.empty())
          usageError("--{}-rows needs a fixed shape, but that of '{}' varies", role, port.name);
        found.insert(port.name);
        exists = true;
      }
    }
    if (exists) continue;
    const std::string near = suggestion(name, known);
    usageError("--{0}-rows: there is no {0} '{1}'{2}", role, name,
               near.empty() && !known.empty() ? fmt::format("; there are '{}'", fmt::join(known, "', '")) : near);
  }
  return found;
}

/// Null if none is given.
const char* flagWithHook(const CompileOptions& options) {
  return !options.inputRows.empty()    ? "--input-rows"
         : !options.outputRows.empty() ? "--output-rows"
         : options.yieldCycles         ? "--yield-every"
         : options.memory.stagingBytes ? "--stage-weights"
                                       : nullptr;
}

}  // namespace

void checkHookOptions(const CompileOptions& options, const Conventions& conventions) {
  if (options.yieldCycles && (*options.yieldCycles < 1 || *options.yieldCycles > INT32_MAX)) {
    usageError("--yield-every takes 1 to {} cycles", INT32_MAX);
  }
  const std::optional<int64_t> staging = options.memory.stagingBytes;
  if (staging && (*staging < 256 || *staging > INT32_MAX))
    usageError("--stage-weights takes 256 to {} bytes", INT32_MAX);
  if (const char* flag = flagWithHook(options); flag && conventions.describeLayout)
    usageError("{} needs Ingot's own header, which describes the calls", flag);
}

void checkThreads(const CompileOptions& options) {
  if (options.threads < 0 || options.threads > limits::threads) usageError("--threads takes 1 to {}", limits::threads);
  if (options.threads > 0 && (options.yieldCycles || options.memory.stagingBytes)) {
    usageError("--threads cannot be combined with {}, which calls the application in the middle of a layer",
               options.yieldCycles ? "--yield-every" : "--stage-weights");
  }
}

RowPortNames rowPortsOf(const CompileOptions& options, const std::vector<ModelInfo>& models) {
  return {portsNamed(options.inputRows, models, &ModelInfo::inputs, "input"),
          portsNamed(options.outputRows, models, &ModelInfo::outputs, "output")};
}

}  // namespace ingot
