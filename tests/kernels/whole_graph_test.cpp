// Random graphs with views, loops, branches and state, compiled and held against the interpreter.
#include <gmock/gmock.h>

#include "graph/text.h"
#include "kernels/harness.h"
#include "optimize/pipeline.h"
#include "optimize/random_graph.h"
#include "optimize/same_results.h"

namespace ingot {
namespace {

using WholeGraphs = OnEveryTarget;
INSTANTIATE_TEST_SUITE_P(, WholeGraphs, everyTarget(), targetLabel);

TEST_P(WholeGraphs, MatchTheInterpreterInEveryMode) {
  const std::array<ScheduleOptions, 4> modes{
      {{}, {.goal = Goal::Ram}, {.goal = Goal::Size}, {.overwriteInputs = true}}};
  Random random = problems().random();
  for (int i = 0; i < scaled(GetParam() == "host" ? 80 : 2); ++i) {
    const uint64_t seed = random.bits();
    const Graph graph = i / modes.size() % 2 == 0 ? optimize(randomGraph(seed)) : randomGraph(seed);
    const Program program = schedule(graph, target(), modes[i % modes.size()]);
    const std::unique_ptr<Runner> runner = makeRunner(program, target());
    EXPECT_EQ(differenceBetween(
                  graph, [&](std::span<const Tensor> inputs) { return runner->run(inputs); }, seed),
              "")
        << "seed " << seed << '\n'
        << toAbridgedString(graph) << toString(program);
  }
}

}  // namespace
}  // namespace ingot
