// The kernels lean on LLVM to pick certain instructions. Results would stay right if it stopped, so these tests look.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "graph/text.h"
#include "kernels/harness.h"

namespace ingot {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Case {
  const char* target;
  const char* input;
  const char* node;
  std::vector<const char*> present;
  std::vector<const char*> absent;
};

constexpr const char* relu = "float32[64] = map(x) { max(x, 0) }";
constexpr const char* narrow = "int8[64] = map(x) { int8(clamp((x >> 3) + 5, -128, 127)) }";
constexpr const char* highProduct = "int32[64] = map(x) { mul_high(x, 1518500250) }";
constexpr const char* pool = "int8[4, 16] = reduce_window(x, combiner=max, size=[2, 1], stride=[2, 1])";

TEST(Instructions, AreTheIntendedOnes) {
  const Case cases[] = {
      {"x86-64-v3", "float32[64]", relu, {"vmaxps"}, {"vcmp", "vblend"}},
      {"aarch64", "float32[64]", relu, {"fmax"}, {"fcm"}},
      {"x86-64-v3", "int32[64]", narrow, {"vpackssdw", "vpacksswb"}, {"vpminsd"}},
      {"aarch64", "int32[64]", "int16[64] = map(x) { int16(clamp(x + 5, -32768, 32767)) }", {"sqxtn"}, {"smin"}},
      {"cortex-m4", "int32[64]", narrow, {"ssat"}, {}},
      {"x86-64-v3", "int32[64]", highProduct, {"vpmuldq"}, {"vpmuludq", "vpmovsxdq", "vpcmpeqd"}},
      {"aarch64", "int32[64]", highProduct, {"sqrdmulh"}, {}},
      {"cortex-m55", "int32[64]", highProduct, {"vqrdmulh"}, {}},
      {"cortex-m0plus", "int32[64]", highProduct, {"muls"}, {"__aeabi"}},
      {"cortex-m4", "int8[8, 16]", pool, {"ssub8", "sel"}, {"ldrsb"}},
      {"cortex-m55", "int8[8, 16]", pool, {"vmax.s8"}, {}},
      {"x86-64-v3",
       "float32[16, 16]",
       "float32[16, 16] = transpose(x, permutation=[1, 0])",
       {"unpck"},
       {"vmovss", "insertps"}},
      {"x86-64-v3", "float32[64, 2]", "float32[64, 2] = softmax(x, axis=1)", {"vdivps"}, {"vdivss", "vextractps"}},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(fmt::format("{}: {}", test.target, test.node));
    const Target& target = targetNamed(test.target);
    const Graph graph = parseGraph(fmt::format("input x: {}\ny: {}\noutput y\n", test.input, test.node));
    const std::string assembly = generateAssembly(schedule(graph, target), target);
    for (const char* instruction : test.present) EXPECT_THAT(assembly, HasSubstr(instruction));
    for (const char* instruction : test.absent) EXPECT_THAT(assembly, Not(HasSubstr(instruction)));
  }
}

}  // namespace
}  // namespace ingot
