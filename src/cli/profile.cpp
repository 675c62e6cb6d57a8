#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/print.h"
#include "ingot/run.h"

namespace ingot::cli {
namespace {

struct ProfileArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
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
  const auto& [path, options] = arguments.model;
  std::vector<Array> inputs;
  if (!arguments.inputs.empty()) inputs = readInputs(inspect(path, options.model), arguments.inputs, 1).front();
  const Profile result = profile(path, options, inputs);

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
             "weight bytes", "result bytes", "result", "kernel", "name"});
  for (size_t i = 0; i < result.layers.size(); ++i) {
    table.add(rowOf(std::to_string(i), result.layers[i], timed, total.cost));
  }
  table.add(rowOf("total", total, timed, total.cost));
  table.print();
}

}  // namespace

Command profileCommand() {
  Command command{"profile", "Show each layer's time or instructions", {"ingot profile net.tflite --target cortex-m4"}};
  ProfileArguments& arguments = command.runs(profileModel);
  addInputFlag(command, arguments.inputs);
  addModelArguments(command, arguments.model);
  return command;
}

}  // namespace ingot::cli
