#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cycles/flash.h"
#include "cycles/pipeline.h"

namespace ingot::cycles {
namespace {

using testing::ElementsAre;

struct Line {
  std::vector<uint16_t> halfwords;
  int wordsAccessed = 0;
  uint32_t address = 0;
  bool jumps = false;
};

std::vector<int> cyclesOn(std::string_view cpu, const std::vector<Line>& lines) {
  const std::unique_ptr<Pipeline> pipeline = makePipeline(*modelOf(cpu));
  std::vector<Instruction> instructions;
  instructions.reserve(lines.size());
  std::vector<int> cycles;
  for (const Line& line : lines) {
    instructions.push_back(decode(0, reinterpret_cast<const uint8_t*>(line.halfwords.data())));
    cycles.push_back(pipeline->cyclesOf({.instruction = &instructions.back(),
                                         .wasJumpedTo = cycles.empty(),
                                         .jumped = line.jumps,
                                         .accesses = line.wordsAccessed,
                                         .accessedBytes = 4 * line.wordsAccessed,
                                         .firstAddress = line.address}));
  }
  return cycles;
}

const Line loadR0FromR1{{0x6808}, 1};
const Line loadR2FromR0{{0x6802}, 1};
const Line loadR3FromR1{{0x680B}, 1};
const Line loadFour{{0xC83C}, 4};
const Line branchBack{{0xD1FC}, 0, 0, true};
const Line multiplyAdd{{0xFB01, 0x0002}};

TEST(Timing, OfTheBaselineCores) {
  const std::vector<Line> lines{loadR0FromR1, loadR3FromR1, loadFour, branchBack};
  EXPECT_THAT(cyclesOn("cortex-m0plus", lines), ElementsAre(2, 2, 5, 2));
  EXPECT_THAT(cyclesOn("cortex-m0", lines), ElementsAre(2, 2, 5, 3));
}

TEST(Timing, LoadsOverlapUnlessOneGivesTheNextItsAddress) {
  EXPECT_THAT(cyclesOn("cortex-m4", {loadR0FromR1, loadR3FromR1, loadFour}), ElementsAre(2, 1, 5));
  EXPECT_THAT(cyclesOn("cortex-m4", {loadR0FromR1, loadR2FromR0}), ElementsAre(2, 2));
}

TEST(Timing, AnUnalignedWordTakesMoreTransfers) {
  EXPECT_THAT(cyclesOn("cortex-m4", {{{0x6808}, 1, 2}}), ElementsAre(3));
  EXPECT_THAT(cyclesOn("cortex-m4", {{{0x6808}, 1, 1}}), ElementsAre(4));
}

TEST(Timing, OfArithmetic) {
  const Line fusedMultiplyAdd{{0xEEA0, 0x0A81}};
  EXPECT_THAT(cyclesOn("cortex-m4", {multiplyAdd, fusedMultiplyAdd}), ElementsAre(1, 3));
  EXPECT_THAT(cyclesOn("cortex-m3", {multiplyAdd}), ElementsAre(2));
}

TEST(Timing, HeliumOverlapsDifferentUnits) {
  const Line load{{0xED90, 0x1F00}, 4};
  const Line sum{{0xEEF2, 0x0F24}};
  const Line loopEnd{{0xF00F, 0xC007}, 0, 0, true};
  EXPECT_THAT(cyclesOn("cortex-m55", {load, sum, load, sum, loopEnd}), ElementsAre(1, 1, 1, 1, 0));
  EXPECT_THAT(cyclesOn("cortex-m55", {sum, sum, load, load}), ElementsAre(1, 2, 1, 2));
}

/// Of the second trip through wide instructions that take a cycle each.
int64_t waitsOfLoop(const FlashInterface& interface, uint32_t bytes) {
  Flash flash(interface, 3);
  int64_t now = 0;
  int64_t start = 0;
  for (int trip = 0; trip < 2; ++trip) {
    start = now += 100;
    for (uint32_t at = 0; at < bytes; at += 4) now = flash.fetch({.address = at, .bytes = 4}, at == 0, now) + 1;
  }
  return now - start - bytes / 4;
}

TEST(Flash, ALoopWaitsOnlyIfItOutgrowsTheCache) {
  FlashInterface interface{.waitStates = 5, .width = 16, .codeCacheBytes = 1024};
  EXPECT_EQ(waitsOfLoop(interface, 960), 0);
  // A line holds four cycles of work, and takes six to read.
  EXPECT_NEAR(waitsOfLoop(interface, 1600), 200, 10);
  interface.prefetch = false;
  EXPECT_GT(waitsOfLoop(interface, 1600), 290);
}

TEST(Flash, ALoadWaitsForEachLineThatIsNotCached) {
  Flash flash({.waitStates = 5, .width = 16, .dataCacheBytes = 32}, 3);
  EXPECT_EQ(flash.load(0, 4, 0), 5);
  EXPECT_EQ(flash.load(4, 4, 100), 100);
  EXPECT_EQ(flash.load(30, 4, 200), 211);
  EXPECT_EQ(flash.load(0, 4, 300), 305);
}

}  // namespace
}  // namespace ingot::cycles
