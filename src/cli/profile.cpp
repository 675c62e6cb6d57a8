#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/flags/flags.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/whole_signals.h"
#include "ingot/run.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot::cli {
namespace {

struct ProfileArguments {
  ModelArguments model;
  std::vector<std::string> inputs;
  Chip chip;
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

/// The modelled columns come after the counted ones, and before those of text.
constexpr int countedColumns = 7;

std::vector<std::string> modelledCells(int64_t cycles, const std::optional<Chip>& chip) {
  std::vector<std::string> cells;
  if (chip) cells.push_back(grouped(cycles));
  if (chip && chip->megahertz) {
    cells.push_back(fmt::format("{:.3f}", static_cast<double>(cycles) / (*chip->megahertz * 1000)));
  }
  return cells;
}

void printProfile(const Profile& result) {
  LayerProfile total;
  for (const LayerProfile& layer : result.layers) {
    total.cost += layer.cost;
    total.macs += layer.macs;
    total.weightBytes += layer.weightBytes;
    total.resultBytes += layer.resultBytes;
    total.modelledCycles += layer.modelledCycles;
  }
  const bool timed = result.unit == Profile::Unit::Nanoseconds;
  std::vector<std::string> headings{"modelled cycles", "modelled ms"};
  headings.resize(modelledCells(0, result.chip).size());
  Table table(std::string(countedColumns + headings.size(), 'r') + "lll");
  const auto add = [&](std::vector<std::string> row, const std::vector<std::string>& modelled, Style style) {
    row.insert(row.begin() + countedColumns, modelled.begin(), modelled.end());
    table.add(std::move(row), style);
  };
  add({"layer", timed ? "microseconds" : "instructions", "share", "MACs", timed ? "GFLOP/s" : "per MAC", "weight bytes",
       "result bytes", "result", "kernel", "name"},
      headings, Style::Strong);
  for (const LayerProfile& layer : result.layers) {
    add(rowOf(std::to_string(layer.id), layer, timed, total.cost), modelledCells(layer.modelledCycles, result.chip),
        Style::Plain);
  }
  add(rowOf("total", total, timed, total.cost), modelledCells(total.modelledCycles, result.chip), Style::Strong);
  table.print();
  if (!result.cyclesNote.empty()) printNote(result.cyclesNote);
}

void addChipFlags(Command& command, Chip& chip) {
  command.group = "The chip, for a Cortex-M's modelled cycles";
  command.add(Flag::Kind::Single, "--clock", "MHZ", "Show milliseconds at this clock",
              [&chip](const std::string& text) {
                chip.megahertz = numberIn<double>(text);
                if (!chip.megahertz) usageError("--clock takes a number of megahertz, such as 120, not '{}'", text);
              });
  command.addInteger("--wait-states", "Those of the flash at that clock (default: 0)", 0, 1000,
                     [&chip](int64_t count) { chip.waitStates = static_cast<int>(count); });
  command.addByteCount("--flash-width", "What one read of the flash gives", chip.flashWidth);
  command.addByteCount("--code-cache", "The flash's cache for instructions", chip.codeCacheBytes);
  command.addByteCount("--data-cache", "The flash's cache for constants", chip.dataCacheBytes);
  command.addSwitch("--no-prefetch", "The flash does not read code ahead", chip.prefetch, false);
}

void profileModel(const ProfileArguments& arguments) {
  const ModelArguments& model = arguments.model;
  std::vector<Array> inputs;
  ParsedModel parsed = parse(model);
  printNotes(parsed.info());
  if (!arguments.inputs.empty())
    inputs = inputsOfBlock(parsed.info(), InputFiles(withWholeSignals(parsed.info()), arguments.inputs, 1).at(0), 0);
  const Profile result = withProgress(
      model.options, [&](const auto& options) { return profile(std::move(parsed), options, inputs, arguments.chip); });
  arguments.json ? printJson(result) : printProfile(result);
}

}  // namespace

Command profileCommand() {
  Command command{"profile",
                  "Show each layer's time, or instructions and modelled cycles",
                  {"# Time each layer on this machine", "ingot profile net.tflite",
                   "# Count its instructions on an emulated microcontroller",
                   "ingot profile net.tflite --target cortex-m4 -i x.npy", "# Model its time on a chip",
                   "ingot profile net.tflite --target cortex-m4 --clock 120 --wait-states 5"}};
  ProfileArguments& arguments = command.runs(profileModel);
  addInputFlag(command, arguments.inputs);
  addJsonFlag(command, arguments.json);
  addModelArguments(command, arguments.model);
  addChipFlags(command, arguments.chip);
  return command;
}

}  // namespace ingot::cli
