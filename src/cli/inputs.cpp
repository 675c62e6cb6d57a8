#include "cli/inputs.h"

#include <algorithm>

#include "cli/print.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "support/suggestion.h"

namespace ingot::cli {
namespace {

using Names = std::vector<std::string>;

/// A file for each input, in the model's order.
Names assignFiles(const ModelInfo& model, const Names& arguments) {
  Names names;
  for (const TensorInfo& input : model.inputs) names.push_back(input.name);
  Names files(names.size());
  Names unnamed;
  for (const std::string& argument : arguments) {
    const auto name = std::ranges::find_if(names, [&](const std::string& n) { return argument.starts_with(n + "="); });
    const size_t equals = argument.find('=');
    if (name != names.end()) {
      std::string& file = files[name - names.begin()];
      if (!file.empty()) usageError("the input '{}' is given twice", *name);
      file = argument.substr(name->size() + 1);
    } else if (std::error_code ignored; equals != std::string::npos && !std::filesystem::exists(argument, ignored)) {
      const std::string given = argument.substr(0, equals);
      usageError("the model has no input '{}'{}", given, suggestion(given, names));
    } else {
      unnamed.push_back(argument);
    }
  }

  auto next = unnamed.begin();
  for (size_t i = 0; i < files.size(); ++i) {
    if (!files[i].empty()) continue;
    if (next == unnamed.end()) {
      usageError("the input '{}', {}, needs an --input FILE.npy", names[i],
                 typeText(model.inputs[i].dtype, model.inputs[i].shape));
    }
    files[i] = *next++;
  }
  if (next != unnamed.end()) usageError("{} is one file more than the model has inputs", *next);
  return files;
}

bool sameButForLeadingOnes(std::span<const int64_t> a, std::span<const int64_t> b) {
  const auto start = [](auto shape) { return std::ranges::find_if(shape, [](int64_t extent) { return extent != 1; }); };
  return std::equal(start(a), a.end(), start(b), b.end());
}

std::vector<Array> splitIntoSteps(const Array& array, const TensorInfo& input, int64_t steps) {
  const bool repeats = sameButForLeadingOnes(array.shape, input.shape);
  const bool stacked = !array.shape.empty() && array.shape[0] == steps &&
                       sameButForLeadingOnes(std::span(array.shape).subspan(1), input.shape);
  if (!repeats && !stacked) {
    invalid("it holds {}, but the input '{}' is {}", typeText(array.dtype, array.shape), input.name,
            typeText(input.dtype, input.shape));
  }
  const Array converted = convert(array, input.dtype);
  std::vector<Array> parts;
  for (int64_t step = 0; step < steps; ++step) {
    const auto first = converted.data.begin() + (repeats ? 0 : step * input.bytes);
    parts.push_back({input.dtype, input.shape, {first, first + input.bytes}});
  }
  return parts;
}

}  // namespace

std::vector<std::vector<Array>> readInputs(const ModelInfo& model, const Names& files, int64_t steps) {
  std::vector<std::vector<Array>> inputs(steps);
  auto input = model.inputs.begin();
  for (const std::string& path : assignFiles(model, files)) {
    const SharedBytes file = mapFile(path);
    auto parts = withContext(path, [&] { return splitIntoSteps(decodeNpy(file.span()), *input++, steps); });
    for (int64_t step = 0; step < steps; ++step) inputs[step].push_back(std::move(parts[step]));
  }
  return inputs;
}

void addInputFlag(Command& command, std::vector<std::string>& files) {
  command.addRepeatable("-i,--input", "[NAME=]FILE.npy", "An input, by name or in the model's order",
                        [&files](const std::string& file) { files.push_back(file); });
}

void addStepsFlag(Command& command, std::optional<int64_t>& steps) {
  command.addInteger("--steps", "Run N inferences, keeping the state; files have a leading axis of N", 1, 1 << 20,
                     [&steps](int64_t count) { steps = count; });
}

}  // namespace ingot::cli
