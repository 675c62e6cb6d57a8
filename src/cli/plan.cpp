#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/plan_files.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "ingot/buffer_table.h"
#include "ingot/online_allocator.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace ingot::cli {
namespace {

struct PlanArguments {
  std::string path;
  std::string output;
  std::string svg;
  std::optional<int64_t> capacity;
  std::optional<int64_t> steps;
  bool online = false;
  bool json = false;
};

constexpr int64_t defaultSteps = 1'000'000'000;

std::string bytes(int64_t count) { return grouped(count) + " bytes"; }

/// Rounded down, so that only a perfect plan shows 100%.
std::string efficiency(int64_t lowerBound, int64_t height) {
  const int64_t tenths = lowerBound == height ? 1000 : std::min<int64_t>(999, 1000.0 * lowerBound / height);
  return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

void save(const PlanArguments& arguments, BufferTable& table, Drawing drawing) {
  PlanFiles files;
  if (!arguments.output.empty()) {
    std::vector<std::string> offsets;
    for (int64_t offset : drawing.offsets) offsets.push_back(std::to_string(offset));
    table.setColumn("offset", offsets);
    files.addTable(arguments.output, table.toCsv());
  }
  if (!arguments.svg.empty()) {
    drawing.title = fmt::format(
        "{}: {} buffers in {}, efficiency {}", std::filesystem::path(arguments.path).filename().string(),
        grouped(std::ssize(table.buffers)), bytes(drawing.height), efficiency(drawing.lowerBound, drawing.height));
    files.addDrawing(arguments.svg, toSvg(drawing));
  }
  files.commit();
}

void placeOffline(const PlanArguments& arguments, BufferTable& table) {
  const int64_t steps = arguments.steps.value_or(defaultSteps);
  const OffsetPlan plan = [&] {
    ProgressLine progress;
    progress.show("searching for a placement");
    return planOffsets({table.buffers}, {arguments.capacity, steps});
  }();
  if (plan.fit == Fit::Impossible) {
    invalid("the buffers cannot fit into {}: they need at least {}, and {} would do", bytes(*arguments.capacity),
            grouped(plan.lowerBound), grouped(plan.height));
  }
  if (plan.fit == Fit::GaveUp) {
    unsupported("gave up after {} steps: the buffers may still fit into {} (raise --steps), and {} would do",
                grouped(steps), bytes(*arguments.capacity), grouped(plan.height));
  }
  save(arguments, table, {{}, table.buffers, plan.offsets, table.ids, plan.height, plan.lowerBound});
  if (arguments.json) return printJson(table, plan);
  Table summary("kl");
  summary.add({"buffers", grouped(std::ssize(table.buffers))});
  summary.add({"height", bytes(plan.height)});
  summary.add({"lower bound", bytes(plan.lowerBound)});
  summary.add({"efficiency", efficiency(plan.lowerBound, plan.height)});
  summary.add({"optimal", plan.optimal() ? "proved" : "not proved"});
  summary.print();
}

void placeOnline(const PlanArguments& arguments, BufferTable& table) {
  const OnlinePlan plan = planOnline(table.buffers, arguments.capacity);
  if (const std::optional<size_t> i = plan.refused) {
    invalid("line {}: '{}' finds no room in {} at time {}, even by evicting all that started earlier",
            table.rows[*i].line, table.ids[*i], bytes(*arguments.capacity), table.buffers[*i].lower);
  }
  Table summary("kl");
  std::vector<std::string> times(table.buffers.size());
  for (const auto& [buffer, by] : plan.evictions) {
    times[buffer] = std::to_string(table.buffers[by].lower);
    summary.add(
        {"time " + times[buffer], fmt::format("{} evicts {} ({} at {})", table.ids[by], table.ids[buffer],
                                              bytes(table.buffers[buffer].size), grouped(plan.offsets[buffer]))});
  }
  table.setColumn("evicted", times);
  save(arguments, table, {{}, plan.residencies, plan.offsets, table.ids, plan.peakHeight, plan.peakLiveBytes});
  if (arguments.json) return printJson(table, plan);
  summary.add({"buffers", grouped(std::ssize(table.buffers))});
  summary.add({"evictions", grouped(std::ssize(plan.evictions))});
  summary.add({"height", bytes(plan.peakHeight)});
  summary.add({"peak use", bytes(plan.peakLiveBytes)});
  summary.add({"efficiency", efficiency(plan.peakLiveBytes, plan.peakHeight)});
  summary.print();
}

void planBuffers(const PlanArguments& arguments) {
  if (arguments.online && arguments.steps) usageError("--online does not search, so it takes no --steps");
  if (!arguments.svg.empty() && arguments.svg == arguments.output) usageError("-o and --svg name the same file");
  const SharedBytes file = mapFile(arguments.path);
  BufferTable table = withContext(arguments.path, [&] { return readBufferTable(file.text()); });
  arguments.online ? placeOnline(arguments, table) : placeOffline(arguments, table);
}

}  // namespace

Command planCommand() {
  Command command{"plan",
                  "Give buffers with known lifetimes their offsets",
                  {"# As low as can be, with a picture", "ingot plan buffers.csv -o placed.csv --svg placed.svg",
                   "# Any placement that fits", "ingot plan buffers.csv --capacity 64K -o placed.csv"}};
  PlanArguments& arguments = command.runs(planBuffers);
  command.addRequired("BUFFERS", "A CSV file with the columns id, lower, upper and size", arguments.path);
  command.addText("-o,--output", "FILE.csv", "Write the same columns, and offset", arguments.output);
  command.addText("--svg", "FILE.svg", "Draw the placement", arguments.svg);
  command.addByteCount("--capacity", "Fit into this much (default: as little as can be)", arguments.capacity);
  command.addInteger("--steps", fmt::format("Bound the search (default: {})", defaultSteps), 0, int64_t{1} << 60,
                     [&arguments](int64_t count) { arguments.steps = count; });
  command.addSwitch("--online", "Allocate in order of time, and evict when full", arguments.online);
  addJsonFlag(command, arguments.json);
  return command;
}

}  // namespace ingot::cli
