#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "ingot/run.h"

namespace ingot::cli {
namespace {

struct ProfileArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  bool json = false;
};

/// The end of a name tells most, as in "model/block1/conv2d".
std::string shortName(const std::vector<std::string>& sources) {
  constexpr size_t longest = 36;
  if (sources.empty()) return "-";
  const std::string& name = sources.front();
  return (name.size() <= longest ? name : "..." + name.substr(name.size() - longest + 3)) +
         (sources.size() > 1 ? fmt::format(" +{}", sources.size() - 1) : "");
}

std::vector<std::string> rowOf(std::string number, const LayerProfile& layer, bool timed, int64_t totalCost) {
  const auto cost = static_cast<double>(layer.cost);
  const bool hasRate = layer.macs > 0 && layer.cost > 0;
  return {std::move(number),
          timed ? fmt::format("{:.2f}", cost / 1000) : grouped(layer.cost),
          fmt::format("{:.1f}%", totalCost > 0 ? 100 * cost / totalCost : 0),
          grouped(layer.macs),
          !hasRate ? "-"
                   : (timed ? fmt::format("{:.1f}", 2 * layer.macs / cost) : fmt::format("{:.3f}", cost / layer.macs)),
          grouped(layer.weightBytes),
          grouped(layer.resultBytes),
          layer.result,
          layer.kernel,
          layer.kernel.empty() ? "" : shortName(layer.sources)};
}

void profileModel(const ProfileArguments& arguments) {
  const ModelArguments& model = arguments.model;
  std::vector<Array> inputs;
  ParsedModel parsed(model.path, model.options.model);
  if (!arguments.inputs.empty()) inputs = InputFiles(parsed.info(), arguments.inputs, 1).at(0);
  const Profile result =
      withProgress(model.options, [&](const auto& options) { return profile(std::move(parsed), options, inputs); });
  if (arguments.json) return printJson(result);

  LayerProfile total;
  for (const LayerProfile& layer : result.layers) {
    total.cost += layer.cost;
    total.macs += layer.macs;
    total.weightBytes += layer.weightBytes;
    total.resultBytes += layer.resultBytes;
  }
  const bool timed = result.unit == Profile::Unit::Nanoseconds;
  Table table("rrrrrrrlll");
  table.add({"layer", timed ? "microseconds" : "instructions", "share", "MACs", timed ? "GFLOP/s" : "per MAC",
             "weight bytes", "result bytes", "result", "kernel", "name"},
            Style::Strong);
  for (size_t i = 0; i < result.layers.size(); ++i) {
    table.add(rowOf(std::to_string(i), result.layers[i], timed, total.cost));
  }
  table.add(rowOf("total", total, timed, total.cost), Style::Strong);
  table.print();
}

}  // namespace

Command profileCommand() {
  Command command{"profile",
                  "Show each layer's time or instructions",
                  {"# Time each layer on this machine", "ingot profile net.tflite",
                   "# Count its instructions on an emulated microcontroller",
                   "ingot profile net.tflite --target cortex-m4 -i x.npy"}};
  ProfileArguments& arguments = command.runs(profileModel);
  addInputFlag(command, arguments.inputs);
  addJsonFlag(command, arguments.json);
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
