#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kernels/harness.h"
#include "kernels/tiles/expansion.h"
#include "target/presets.h"

namespace ingot {
namespace {

/// The magnitudes of each channel's weights add up to `total`, and they have one sign.
Tensor weightsThatAddUpTo(int64_t total, int64_t depth, int64_t channels) {
  return Tensor::generate({DType::I8, {depth, channels}}, [&](int64_t i) {
    const int64_t size = total / depth + (i / channels < total % depth ? 1 : 0);
    return Scalar::ofInteger(DType::I8, i % channels % 3 == 0 ? size : -size);
  });
}

/// Each row is all lowest, all highest, or random.
Tensor rowsOfExtremes(Problems& problems, int64_t rows, int64_t depth) {
  const Tensor kinds = problems.random().tensor({DType::I8, {rows}}, 0, 4);
  const Tensor random = problems.ordinary({DType::I8, {rows, depth}});
  return Tensor::generate(random.type(), [&](int64_t i) {
    const int64_t kind = kinds.at(i / depth).integer();
    return kind == 0 ? random.at(i) : Scalar::ofInteger(DType::I8, kind < 3 ? -128 : 127);
  });
}

void checkSharedWords(const Target& target, int64_t spareFlashBytes, const std::string& side) {
  Problems all(target, 13);
  GraphBuilder& graph = all.graph();
  // The largest total of each number of bits, and the least of the next. The prime depths cannot be cut in parts.
  for (const auto [total, depth] : {std::pair{255, 11},
                                    {256, 11},
                                    {1023, 13},
                                    {2047, 23},
                                    {2048, 23},
                                    {4095, 37},
                                    {8191, 67},
                                    {16383, 131},
                                    {4 * 4095, 4 * 36}}) {
    const Value x = all.input(rowsOfExtremes(all, 59, depth));
    const Value sums = graph.matmul(x, graph.constant(weightsThatAddUpTo(total, depth, 23)), {DType::I32, -128});
    const std::string kernel =
        selectKernel(*sums.node, {.target = target, .spareFlashBytes = spareFlashBytes})->description();
    EXPECT_THAT(kernel, testing::HasSubstr(side)) << total;
    all.expect(fmt::format("{} {}", total, kernel), sums);
  }
  std::move(all).check({.spareFlashBytes = spareFlashBytes});
}

TEST(SharedWords, HoldTheExtremeSumsOfPixels) { checkSharedWords(targetNamed("rv32imc"), 0, "pixels in"); }

TEST(SharedWords, HoldTheExtremeSumsOfChannels) { checkSharedWords(targetNamed("rv32imc"), 1 << 20, "channels in"); }

TEST(SharedWords, AreSummedInPlainOperationsToo) {
  Target target = targetNamed("rv32imc");
  target.features.insert(std::string(expandTilesFeature));
  checkSharedWords(target, 1 << 20, " words");
}

TEST(SharedWords, LeaveAReservedRegisterAlone) {
  TargetSpec spec = presetNamed("rv32imc");
  spec.features += ",+reserve-x27";
  checkSharedWords(describeTarget(spec), 0, "pixels in");
}

}  // namespace
}  // namespace ingot
