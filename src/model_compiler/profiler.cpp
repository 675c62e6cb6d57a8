// Glow's model-profiler: runs a float model on samples, and writes its tensors' ranges.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "cli/messages.h"
#include "ingot/compile.h"
#include "model_compiler/datasets.h"
#include "model_compiler/profile.h"
#include "model_compiler/translation.h"
#include "support/command_line.h"
#include "support/error.h"
#include "support/suggestion.h"
#include "system/system.h"

namespace ingot::model_compiler {
namespace {

constexpr std::string_view profiler = "model-profiler";
constexpr std::string_view profilerUsage = R"(Measures a float model's ranges, for `model-compiler -load-profile`.

Usage: model-profiler -model=FILE -dump-profile=FILE.yaml -input-dataset=... [FLAG | @FILE]...

It accepts model-compiler's flags too. Give both the same flags for the model.
)";
constexpr const char* profilingGroup = "Profiling";

/// Each of the model's inputs that the bundle has, with its samples.
using Feeds = std::vector<std::pair<TensorInfo, const Dataset*>>;

Feeds matchInputs(const std::string& model, ModelOptions options, const std::vector<Dataset>& datasets) {
  std::map<std::string, std::string> ownNames;
  std::vector<std::string> known;
  options.glow.onTensor = [&](const GlowTensor& tensor) {
    if (tensor.isInput) known.push_back(ownNames[tensor.placeholder] = tensor.name);
  };
  const ModelInfo info = inspect(model, options);
  for (const Dataset& dataset : datasets) {
    if (std::ranges::count(known, dataset.input) == 0) {
      invalid("-input-dataset names '{}'{}, but the model's inputs are '{}'", dataset.input,
              suggestion(dataset.input, known), fmt::join(known, "', '"));
    }
    if (std::ranges::count(datasets, dataset.input, &Dataset::input) > 1)
      usageError("-input-dataset names '{}' twice", dataset.input);
    if (dataset.files.size() != datasets[0].files.size()) {
      invalid("the input '{}' has {} samples, but '{}' has {}", datasets[0].input, datasets[0].files.size(),
              dataset.input, dataset.files.size());
    }
  }
  Feeds feeds;
  for (const TensorInfo& input : info.inputs) {
    const std::string& name = ownNames.at(input.name);
    const auto dataset = std::ranges::find(datasets, name, &Dataset::input);
    if (dataset == datasets.end()) invalid("the input '{}' has no -input-dataset", name);
    feeds.emplace_back(input, &*dataset);
  }
  return feeds;
}

std::vector<TensorRange> measure(const std::string& model, const ModelOptions& reading,
                                 const std::vector<Dataset>& datasets) {
  const Feeds feeds = matchInputs(model, reading, datasets);
  CompileOptions options{.model = reading};
  options.model.quantize.samples = [&](const std::function<void(const SampleArrays&)>& add) {
    for (size_t sample = 0; sample < datasets[0].files.size(); ++sample) {
      SampleArrays arrays;
      for (const auto& [input, dataset] : feeds) arrays.emplace_back(input.name, dataset->read(sample, input));
      withContext(datasets[0].files[sample].string(), [&] { add(arrays); });
    }
  };
  return measureRanges(model, options);
}

void runProfiler(const std::vector<std::string>& words) {
  Arguments arguments;
  std::string profile;
  std::vector<std::string> datasetFlags;
  FlagSet flags;
  flags.startGroup(profilingGroup);
  flags.addText("dump-profile", "FILE.yaml", "Where the ranges go", profile);
  flags.add("input-dataset", "NAME,FORMAT,SOURCE,...", "rawbin or rawtxt; dir,FOLDER or file,LIST[,PREFIX]",
            [&](const std::string& text) { datasetFlags.push_back(text); });
  flags.add("num-histogram-bins", "N", "Accepted; the profile has no histograms", [](const std::string&) {});
  flags.add("do-not-lower-nodes-for-profiling", "KIND,...", "Accepted; the model's own tensors are measured",
            [](const std::string&) {});
  addHonouredFlags(flags, arguments);
  addUnhonouredFlags(flags);
  flags.parse(expandResponseFiles(words));
  if (arguments.help) return fmt::print("{}{}", profilerUsage, flags.help({profilingGroup, onnxGroup, tfliteGroup}));
  if (arguments.version) return fmt::print("{} of Ingot {}\n", profiler, INGOT_VERSION);

  std::vector<std::string> notes;
  const ModelOptions options = translateModel(arguments, flags, notes);
  if (profile.empty()) usageError("give the profile's file with -dump-profile=FILE.yaml");
  if (datasetFlags.empty())
    usageError("give each input's samples with -input-dataset=NAME,rawbin,dir,FOLDER; see -help");
  if (!arguments.quantization.profile.empty()) usageError("-load-profile is for model-compiler");
  for (const std::string& note : notes) cli::printNote(note, profiler);
  checkProfileReplaceable(profile);
  std::vector<Dataset> datasets;
  for (const std::string& flag : datasetFlags) datasets.push_back(Dataset::parse(flag));
  writeProfile(profile, measure(arguments.models[0], options, datasets), INGOT_VERSION);
}

}  // namespace
}  // namespace ingot::model_compiler

int main(int argc, char** argv) {
  ingot::system::handleSignals();
  return ingot::cli::runProgram(ingot::model_compiler::profiler, [&] {
    ingot::model_compiler::runProfiler({argv + (argc > 0 ? 1 : 0), argv + argc});
    return 0;
  });
}
