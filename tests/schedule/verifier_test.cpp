// Each case breaks one thing in a right program.
#include <functional>

#include <gmock/gmock.h>

#include "ingot/error.h"
#include "schedule/program_verifier.h"
#include "schedule/programs.h"

namespace ingot {
namespace {

using testing::HasSubstr;

std::string complaint(std::string_view text, Goal goal, const std::function<void(Scheduled&)>& damage,
                      int threads = 0) {
  Scheduled scheduled(text, {.goal = goal, .threads = threads});
  damage(scheduled);
  try {
    verifyProgram(scheduled.program);
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

Buffer& outputOf(Scheduled& scheduled, const Call& call) { return scheduled.program.buffers[call.outputs[0].buffer]; }

TEST(Verifier, RefusesBrokenPlacements) {
  const auto after = [](const auto& damage) { return complaint(threeWindows, Goal::Speed, damage); };
  EXPECT_EQ(after([](Scheduled&) {}), "none");
  EXPECT_THAT(after([](Scheduled& s) { s.call(1).inputs[0].offset = 1; }), HasSubstr("leaves its buffer"));
  EXPECT_THAT(after([](Scheduled& s) { s.call(1).inputs[0].advance = {1}; }), HasSubstr("outside its loop"));
  EXPECT_THAT(after([](Scheduled& s) { s.call(1).rows.end = 31; }), HasSubstr("each of its rows once"));
  EXPECT_THAT(after([](Scheduled& s) { s.program.regions[Region::Activations].bytes -= 1; }),
              HasSubstr("leaves its region"));
  EXPECT_THAT(after([](Scheduled& s) { outputOf(s, s.call(0)).region = Region::Constants; }), HasSubstr("a constant"));
  EXPECT_THAT(after([](Scheduled& s) { outputOf(s, s.call(1)).offset = outputOf(s, s.call(0)).offset; }),
              HasSubstr("overlap"));
}

TEST(Verifier, RefusesBrokenTasks) {
  constexpr std::string_view large = R"(
    input x: int8[1024, 512]
    y = reduce_window(x, combiner=add, size=[3, 1], before=[1, 0], after=[1, 0])
    output y)";
  const auto after = [&](const auto& damage) { return complaint(large, Goal::Speed, damage, /*threads=*/2); };
  EXPECT_EQ(after([](Scheduled&) {}), "none");
  EXPECT_THAT(after([](Scheduled& s) { s.call(1).task.reset(); }), HasSubstr("incomplete"));
  EXPECT_THAT(after([](Scheduled& s) { s.call(1).rows = s.call(0).rows; }), HasSubstr("share a row"));
  EXPECT_THAT(after([](Scheduled& s) { --s.call(1).rows.end; }), HasSubstr("each element once"));
  EXPECT_THAT(after([](Scheduled& s) { ++s.call(1).rows.end; }), HasSubstr("beyond its result"));
  EXPECT_THAT(after([](Scheduled& s) { s.call(0).scratch = s.call(1).scratch = s.call(0).outputs[0]; }),
              HasSubstr("their scratch"));
}

TEST(Verifier, RefusesAnOverlapOutsideARowLoop) {
  const auto permit = [](Scheduled& s) {
    s.program.overlaps.push_back(
        {static_cast<size_t>(s.call(0).outputs[0].buffer), static_cast<size_t>(s.call(1).outputs[0].buffer), 0});
  };
  EXPECT_THAT(complaint(threeWindows, Goal::Speed, permit), HasSubstr("only while a row loop"));
}

TEST(Verifier, RefusesBrokenRowLoops) {
  const auto after = [](const auto& damage) { return complaint(hourglass, Goal::Ram, damage); };
  const auto delayReader = [](Scheduled& s) {
    ++s.callInLoop(1).pace->start;
    ++s.loop().trips;
  };
  const auto shrinkRing = [](Scheduled& s) {
    s.callInLoop(0).outputs[0].layout.ring->rows = s.callInLoop(1).inputs[0].layout.ring->rows = 2;
  };
  EXPECT_EQ(after([](Scheduled&) {}), "none");
  EXPECT_THAT(after([](Scheduled& s) { --s.callInLoop(1).pace->start; }), HasSubstr("a row loop"));
  EXPECT_THAT(after(delayReader), HasSubstr("a ring loses a row"));
  EXPECT_THAT(after(shrinkRing), HasSubstr("too small"));
  EXPECT_THAT(after([](Scheduled& s) { --s.loop().trips; }), HasSubstr("outside its loop"));
  EXPECT_THAT(after([](Scheduled& s) { --s.callInLoop(0).pace->runs; }), HasSubstr("each of its rows once"));
  EXPECT_THAT(after([](Scheduled& s) { outputOf(s, s.callInLoop(0)).lastsOneTrip = true; }),
              HasSubstr("after the trip"));
}

TEST(Verifier, DoesNotTrustAPermittedDistance) {
  const auto closeIn = [](Scheduled& s) {
    s.program.overlaps[0].distance -= 16;
    s.program.buffers[s.program.inputs[0].buffer].offset -= 16;
  };
  EXPECT_THAT(complaint(threeWindows, Goal::Ram, closeIn), HasSubstr("overtakes its input"));
}

}  // namespace
}  // namespace ingot
