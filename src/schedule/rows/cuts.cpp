#include "schedule/rows/cuts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "schedule/regions.h"
#include "schedule/row_ports.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

/// Fewer runs take more memory and less time.
constexpr std::array<int64_t, 6> runLimits{512, 32, 16, 8, 4, 2};
/// A kernel that finds its rows in a ring has more addresses to keep in registers.
constexpr double slowdownOfRing = 0.01;
constexpr int64_t longestRowLoop = 32;
/// The runs that may be simulated for each limit.
constexpr int64_t simulationBudget = 4'000'000;

}  // namespace

Cuts::Cuts(Program program, const KernelOptions& options) : program_(std::move(program)), options_(options) {
  ProgramBuilder builder(program_, options_);
  for (const Step& step : program_.inference) {
    const auto* call = std::get_if<Call>(&step.action);
    endings_.push_back(call ? endingFor(*call, builder) : std::nullopt);
    cyclesOfSteps_.push_back(call ? call->kernel->cycles(call->rows.size()) : 0);
    if (!call || !call->kernel->facts().hook) continue;
    for (const int buffer : carriersOf(program_, *call)) carriers_[buffer] = call->rows.size();
  }
  lifetimes_ = findLifetimes(program_);
  moments_ = momentsOfSteps(program_, lifetimes_);
  const Dims live = liveBytes(program_, lifetimes_);
  added_.resize(live.size());
  for (size_t i = 0; i < program_.buffers.size(); ++i) {
    if (lifetimes_.buffers[i].size() > 0) added_[lifetimes_.buffers[i].begin] += workingBytes(program_, i);
  }
  for (size_t now = 0; now < live.size(); ++now) inherited_.push_back(live[now] - added_[now]);

  for (int64_t step = 0; step < program_.inference.size(); ++step) {
    const auto* call = std::get_if<Call>(&program_.inference[step].action);
    if (call && call->scratch) added_[moments_[step]] -= workingBytes(program_, call->scratch->buffer);
    const int64_t peak = *std::max_element(live.begin() + moments_[step], live.begin() + moments_[step + 1]);
    const Range steps{step, step + 1};
    stretches_.push_back({Stretch{.steps = steps, .peak = peak, .heldRows = heldRowsOf(steps, nullptr)}});
    plainPeak_ = std::max(plainPeak_, peak);
  }
  for (const int64_t mostRuns : runLimits) addRowLoops(mostRuns);

  Dims least(stretches_.size() + 1, INT64_MAX);
  least[0] = 0;
  for (const std::vector<Stretch>& starting : stretches_) {
    for (const Stretch& stretch : starting) {
      least[stretch.steps.end] = std::min(least[stretch.steps.end], std::max(least[stretch.steps.begin], stretch.peak));
    }
  }
  leastPeak_ = least.back();
}

const Call* Cuts::stagedCall(int64_t step) const {
  return endings_[step] ? &endings_[step]->add : stageable(program_.inference[step]);
}

void Cuts::addRowLoops(int64_t mostRuns) {
  const auto count = static_cast<int64_t>(stretches_.size());
  // A step that cannot be a stage has a stage without a call.
  std::vector<RowStage> all(count);
  for (int64_t step = 0; step < count; ++step) {
    if (const Call* call = stagedCall(step)) all[step] = makeStage(program_, *call, mostRuns, Direction::Rising);
  }
  for (int64_t first = 0; first < count; ++first) {
    int64_t runs = 0;
    bool isNew = mostRuns == runLimits.front();
    int64_t budget = simulationBudget / count;
    for (int64_t last = first; last < std::min(count, first + longestRowLoop) && all[last].call && budget >= 0;
         ++last) {
      const Stages stages = Stages(all).subspan(first, last + 1 - first);
      const RowStage& stage = stages.back();
      runs += stage.runs;
      isNew = isNew || stage.call->rows.size() > mostRuns;
      budget -= runs;
      const Range steps{first, last + 1};
      const std::optional<RowLoop> rowLoop =
          isNew ? planRowLoop(program_, lifetimes_, momentsOf(steps), stages) : std::nullopt;
      if (rowLoop) {
        const int64_t peak = bytesLiveIn(steps) + rowLoop->passingBytes - rowLoop->saving;
        const bool callsHook =
            std::ranges::any_of(stages, [](const RowStage& x) { return x.call->kernel->facts().hook.has_value(); });
        const Stretch stretch{.steps = steps,
                              .mostRuns = mostRuns,
                              .mayTurn = !rowLoop->overlaps.empty() && !callsHook,
                              .peak = peak,
                              .cost = costOf(*rowLoop, steps, stages),
                              .heldRows = heldRowsOf(steps, &*rowLoop)};
        if (peak < plainPeak_ || stretch.heldRows < heldRowsOf(steps, nullptr)) stretches_[first].push_back(stretch);
      }
      if (endings_[last]) break;
    }
  }
}

int64_t Cuts::bytesLiveIn(Range steps) const {
  int64_t bytes = inherited_[moments_[steps.begin]];
  for (int64_t step = steps.begin; step < steps.end; ++step) bytes += added_[moments_[step]];
  const std::optional<Ending>& ending = endings_[steps.end - 1];
  return bytes + (ending ? workingBytes(program_, ending->add.outputs[0].buffer) : 0);
}

int64_t Cuts::heldRowsOf(Range steps, const RowLoop* rowLoop) const {
  int64_t held = 0;
  for (const auto& [buffer, all] : carriers_) {
    const int64_t begin = lifetimes_.buffers[buffer].begin;
    if (begin < moments_[steps.begin] || begin >= moments_[steps.end]) continue;
    int64_t rows = all;
    for (size_t i = 0; rowLoop && i < rowLoop->rings.size(); ++i) {
      if (rowLoop->rings[i].buffer == buffer) rows = all * rowLoop->rings[i].bytes / program_.buffers[buffer].bytes;
    }
    held += std::max<int64_t>(rows - fewRowsOf(all), 0);
  }
  return held;
}

int64_t Cuts::costOf(const RowLoop& rowLoop, Range steps, Stages stages) const {
  const Core& core = options_.target.core();
  // On each trip, each call asks whether its turn has come.
  double cycles = cyclesOf(Work{.simple = 2, .branches = 1} * (rowLoop.trips * steps.size()), core);
  for (int64_t step = steps.begin; step < steps.end; ++step) {
    const RowStage& stage = stages[step - steps.begin];
    const double ofRuns = stage.runs * stage.cyclesPerRun + (stage.runs - 1) * cyclesOfCall(core);
    cycles += std::max(ofRuns - cyclesOfSteps_[step], 0.0);
    const auto isRing = [&](const Sweep& sweep) {
      return std::ranges::count(rowLoop.rings, sweep.buffer, &RowLoop::Ring::buffer) > 0;
    };
    if (std::ranges::any_of(stage.sweeps, isRing)) cycles += slowdownOfRing * ofRuns;
  }
  return std::llround(cycles);
}

std::vector<Stretch> Cuts::choose(int64_t bound) const {
  struct Way {
    /// What its steps have above the bound, the rows that they hold, and then its cost.
    std::tuple<int64_t, int64_t, int64_t> score{INT64_MAX, 0, 0};
    const Stretch* last = nullptr;
  };
  std::vector<Way> best(stretches_.size() + 1);
  best[0].score = {0, 0, 0};
  for (size_t first = 0; first < stretches_.size(); ++first) {
    const auto [excess, heldRows, cost] = best[first].score;
    if (excess == INT64_MAX) continue;
    for (const Stretch& stretch : stretches_[first]) {
      if (stretch.peak > std::max(bound, leastPeak_)) continue;
      const std::tuple score{excess + std::max<int64_t>(stretch.peak - bound, 0) * stretch.steps.size(),
                             heldRows + stretch.heldRows, cost + stretch.cost};
      if (score < best[stretch.steps.end].score) best[stretch.steps.end] = {score, &stretch};
    }
  }
  std::vector<Stretch> chosen;
  for (const Stretch* stretch = best.back().last; stretch; stretch = best[stretch->steps.begin].last)
    chosen.push_back(*stretch);
  std::ranges::reverse(chosen);
  return chosen;
}

Program Cuts::apply(std::span<const Stretch> stretches, std::span<const Direction> directions) const {
  Program program = program_;
  program.inference.clear();
  ProgramBuilder builder(program, options_);
  for (size_t i = 0; i < stretches.size(); ++i) {
    if (stretches[i].isRowLoop()) {
      appendRowLoop(stretches[i], directions[i], builder);
    } else {
      program.inference.push_back(program_.inference[stretches[i].steps.begin]);
    }
  }
  return program;
}

void Cuts::appendRowLoop(const Stretch& stretch, Direction direction, ProgramBuilder& builder) const {
  std::vector<RowStage> stages;
  for (int64_t step = stretch.steps.begin; step < stretch.steps.end; ++step) {
    stages.push_back(makeStage(program_, *stagedCall(step), stretch.mostRuns, direction));
  }
  const RowLoop rowLoop = planRowLoop(program_, lifetimes_, momentsOf(stretch.steps), stages).value();

  Program& program = builder.program();
  const std::optional<Ending>& ending = endings_[stretch.steps.end - 1];
  if (ending) program.inference.push_back({ending->start});
  program.inference.push_back({buildRowLoop(rowLoop, stages, direction, builder)});
  if (!ending) return;
  program.inference.push_back({ending->finish});
  program.layers[ending->add.layer].description = ending->add.kernel->description();
}

}  // namespace ingot
