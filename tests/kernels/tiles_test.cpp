// The tiles of one instruction set or processor, each on a target that has it.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "codegen/codegen.h"
#include "kernels/random_products.h"
#include "target/presets.h"

namespace ingot {
namespace {

Target variant(const char* preset, const char* features) {
  TargetSpec spec = presetNamed(preset);
  spec.features += features;
  return describeTarget(spec);
}

void checkBytesAndFloats(const Target& target) {
  Problems all(target, 2);
  for (int i = 0; i < 3; ++i) {
    addOneOfEach(all, [&] { return all.oneOf<Numbers>({floats, bytes, bytes, {DType::U8, DType::I8, DType::I32}}); });
  }
  // Weights whose centred values are no int8, as constants and at run time, for many rows and for one.
  for (const Numbers& numbers : {legacyBytes, Numbers{DType::I8, DType::I8, DType::I32, -100}}) {
    for (const Shape& shape : {Shape{19, 36}, Shape{1, 520}}) {
      const Tensor weights = all.ordinary({numbers.filter, {shape[1], 37}});
      for (const Value filter : {all.graph().constant(weights), all.input(weights)}) {
        expectProduct(all, "zero point", op::MatMul{productOf(all, numbers), Expr::argument(0, DType::I32)},
                      {all.input(all.ordinary({numbers.input, shape})), filter});
      }
    }
  }
  std::move(all).check();
}

TEST(Tiles, RunWithTheDotProductExtension) { checkBytesAndFloats(variant("aarch64", ",+dotprod")); }

TEST(Tiles, RunOnOtherArmCores) {
  for (const char* preset : {"armv7-a", "raspberry-pi-4", "cortex-m3"}) checkBytesAndFloats(targetNamed(preset));
}

TEST(Tiles, RunWithTheMatrixExtension) {
  for (const Goal goal : {Goal::Speed, Goal::Size}) checkIntegers(variant("aarch64", ",+i8mm"), goal, 3);
  checkBytesAndFloats(variant("aarch64", ",+dotprod,+i8mm"));
}

TEST(Tiles, RunWithoutUnalignedAccessOrR9) {
  for (const char* features : {"+strict-align", "+reserve-r9"})
    checkIntegers(variant("cortex-m4", features), Goal::Speed, 8);
  for (const char* preset : {"cortex-m0plus", "cortex-m3"})
    checkIntegers(variant(preset, "+strict-align,+reserve-r9"), Goal::Speed, 8);
}

TEST(Tiles, WidenByteWeightsOnAScalarFloatUnit) {
  const Target target = variant("cortex-m4", "+reserve-r9");
  Problems all(target, 3);
  for (int i = 0; i < 2; ++i) addOneOfEach(all, [] { return Numbers{DType::F32, DType::I8, DType::F32}; });
  std::move(all).check();
}

TEST(Tiles, LeaveAReservedRegisterAlone) {
  for (const char* preset : {"cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55"}) {
    const Target target = variant(preset, "+reserve-r9");
    Problems all(target, 9);
    GraphBuilder& graph = all.graph();
    for (const Numbers& numbers : {floats, symmetricBytes, legacyBytes}) {
      const WindowAxis same{3, 1, 1, 1, 1};
      const Value x = all.input(all.ordinary({numbers.input, {1, 8, 8, 16}}));
      for (const int64_t groups : {1, 16}) {
        const Value filter = graph.constant(all.random().tensor({numbers.filter, {3, 3, 16 / groups, 16}}, 0, 99));
        graph.addOutput(fmt::format("{} {}", nameOf(numbers.input), groups),
                        graph.conv(x, filter, {same, same}, groups, productOf(all, numbers)));
      }
    }
    const std::string assembly = generateAssembly(schedule(std::move(graph).finish(), target), target);
    // A function may save it with its neighbours, but must not write it.
    EXPECT_FALSE(testing::Value(assembly, testing::ContainsRegex("\tr9, |ldm[^\n]*r9"))) << preset;
  }
}

TEST(Tiles, SumAtTheLimitsOfPairedPixels) {
  for (const char* preset : {"cortex-m0plus", "cortex-m3"}) {
    Problems all(targetNamed(preset), 11);
    GraphBuilder& graph = all.graph();
    for (const int64_t depth : {63, 68}) {
      // Two neighbouring pixels, and two neighbouring weights, meet in every combination of extremes.
      const Value x = all.input(Tensor::generate({DType::I8, {67, depth}}, [&](int64_t i) {
        return Scalar::ofInteger(DType::I8, (i / depth / 2 >> i / depth % 2) % 2 == 0 ? -128 : 127);
      }));
      const Value weights = graph.constant(Tensor::generate({DType::I8, {depth, 64}}, [](int64_t i) {
        const bool isFirst = i / 64 % 2 == 0;
        return Scalar::ofInteger(DType::I8, (i % 4 >> (isFirst ? 0 : 1)) % 2 == 0 ? 127 : isFirst ? -128 : -127);
      }));
      const Value sums = graph.matmul(x, weights, {DType::I32, -128});
      EXPECT_THAT(selectKernel(*sums.node, {all.target()})->description(), testing::HasSubstr("paired")) << preset;
      all.expect(fmt::format("{} {}", preset, depth), sums);
      for (const int64_t extreme : {-128, 127}) {
        const Value row = all.input(Tensor::filled({1, depth}, Scalar::ofInteger(DType::I8, extreme)));
        all.expect("one pixel", graph.matmul(row, weights, {DType::I32, -128}));
      }
    }
    const Scalar lowest = Scalar::lowest(DType::I8);
    for (const int64_t rows : {1, 6}) {
      all.expect("lowest", graph.matmul(all.input(Tensor::filled({rows, 64}, lowest)),
                                        graph.constant(Tensor::filled({64, 64}, lowest)), {DType::I32}));
    }
    std::move(all).check();
  }
}

TEST(Tiles, KeepBytesWithAZeroPointNarrowOnHelium) {
  Problems all(targetNamed("cortex-m55"), 11);
  GraphBuilder graph;
  const Value weights = graph.constant(all.random().tensor({DType::U8, {256, 60}}, 0, 255));
  graph.addOutput("y", graph.matmul(graph.addInput("x", {DType::U8, {6, 256}}), weights, {DType::I32, 3, 200}));
  EXPECT_EQ(schedule(std::move(graph).finish(), all.target()).regions[Region::Constants].bytes, 256 * 60 + 60 * 4);
}

/// Each `step` weights of a channel have one sign and sum to 255, but for a few that sum to one more, or to much more.
Tensor weightsAtTheBound(const Shape& shape, int64_t step) {
  const int64_t channels = shape.back();
  return Tensor::generate({DType::I8, shape}, [&](int64_t i) {
    const int64_t k = i / channels;
    const int64_t channel = i % channels;
    const int64_t kind = (k / step + 7 * channel) % 97;
    const int64_t size = kind == 0 && k % step < 4 ? 127 - (step > 4 ? 40 : 0)
                                                   : 256 / step - (kind != 1 && k % step == channel % step ? 1 : 0);
    return Scalar::ofInteger(DType::I8, channel % 2 == 0 ? size : -size);
  });
}

TEST(Tiles, SumAtTheLimitsOfBoundedWeights) {
  for (const Target& target :
       {targetNamed("cortex-m3"), variant("cortex-m3", ",+reserve-r9,+strict-align"), targetNamed("rv32imc")}) {
    Problems all(target, 12);
    GraphBuilder& graph = all.graph();
    for (const auto [step, depth] : {std::pair{4, 61}, {4, 144}, {8, 126}, {16, 128}, {8, 1024}}) {
      const Value weights = graph.constant(weightsAtTheBound({depth, 67}, step));
      // The deepest would take too much scratch, and RISC-V has better tiles for many rows.
      for (const int64_t rows : depth < 1024 && target.has("mclass") ? std::vector{1, 47} : std::vector{1}) {
        for (const bool isRandom : {false, true}) {
          const TensorType type{DType::I8, {rows, depth}};
          const auto extreme = [&](int64_t i) { return Scalar::ofInteger(DType::I8, i / depth % 3 < 2 ? -128 : 127); };
          const Value x = all.input(isRandom ? all.ordinary(type) : Tensor::generate(type, extreme));
          const Value sums = graph.matmul(x, weights, {DType::I32, -128});
          EXPECT_THAT(selectKernel(*sums.node, {all.target()})->description(), testing::HasSubstr("deep"));
          all.expect(fmt::format("{} {} {} {}", step, depth, rows, isRandom), sums);
        }
      }
    }
    std::move(all).check();
  }
}

TEST(Tiles, SumAtTheLimitOfJoinedWeights) {
  Problems all(targetNamed("cortex-m4"), 10);
  GraphBuilder& graph = all.graph();
  for (const int64_t depth : {256, 260}) {
    for (const int64_t rows : {1, 6}) {
      const Value x = all.input(Tensor::filled({rows, depth}, Scalar::ofInteger(DType::I8, 127)));
      const Tensor weights = Tensor::generate({DType::I8, {depth, 8}}, [](int64_t i) {
        return Scalar::ofInteger(DType::I8, (i % 8 / 2 >> i % 2) % 2 == 0 ? 127 : -127);
      });
      all.expect(fmt::format("{} {}", rows, depth), graph.matmul(x, graph.constant(weights), {DType::I32, -128}));
    }
  }
  std::move(all).check();
}

TEST(Tiles, CountMoreTripsThanAHalfwordHolds) {
  Problems all(targetNamed("cortex-m3"), 13);
  constexpr int64_t depth = 140'000;
  const Value x = all.input(all.ordinary({DType::I8, {1, depth}}));
  const Value sums = all.graph().matmul(x, all.graph().constant(all.ordinary({DType::I8, {depth, 2}})), {DType::I32});
  EXPECT_THAT(selectKernel(*sums.node, {all.target(), Goal::Size})->description(), testing::HasSubstr("mls"));
  all.expect("deep", sums);
  std::move(all).check({.goal = Goal::Size});
}

/// QEMU lacks these instructions, and so may the host.
TEST(Tiles, RunExpandedForAvx512AndVnni) {
  if (targetNamed("host").architecture != Architecture::X86) GTEST_SKIP() << "this is not an x86 machine";
  Target target = targetNamed("expanded-avx512");
  checkBytesAndFloats(target);
  target.features.insert("avx512vnni");
  checkBytesAndFloats(target);
}

std::string assemblyOfLayer(const Target& target, const Numbers& numbers) {
  Problems layer(target, 3);
  GraphBuilder& graph = layer.graph();
  const Value x = layer.input(layer.ordinary({numbers.input, {24, 64}}));
  graph.addOutput("y", graph.matmul(x, graph.constant(layer.ordinary({numbers.filter, {64, 64}})),
                                    {numbers.accumulator, 0, numbers.filterZero}));
  return generateAssembly(schedule(std::move(graph).finish(), target), target);
}

TEST(Tiles, EmitTheirInstruction) {
  const struct {
    const char* preset;
    const char* features;
    Numbers numbers;
    const char* instruction;
  } cases[] = {
      {"x86-64-v2", "", bytes, "pmaddwd"},
      {"x86-64-v3", "", bytes, "vpmaddwd[^\n]*ymm"},
      {"x86-64-v3", "", floats, "vfmadd[^\n]*ymm"},
      {"x86-64-v3", "+avxvnni", bytes, "vpdpbusd[^\n]*ymm"},
      {"x86-64-v4", "", bytes, "vpmaddwd[^\n]*zmm"},
      {"x86-64-v4", "", floats, "vfmadd[^\n]*zmm"},
      {"x86-64-v4", "+avxvnni", words, "vpmaddwd[^\n]*zmm"},
      {"x86-64-v4", "+avx512vnni", bytes, "vpdpbusd[^\n]*zmm"},
      {"aarch64", "", bytes, "smlal"},
      {"raspberry-pi-4", "", bytes, "sadalp"},
      {"aarch64", "", floats, "fmla"},
      {"aarch64", ",+dotprod", bytes, "sdot"},
      {"aarch64", ",+dotprod,+i8mm", bytes, "smmla"},
      {"armv7-a", "", bytes, "vmlal"},
      {"aarch64", ",+dotprod", legacyBytes, "sdot"},
      {"x86-64-v3", "+avxvnni", legacyBytes, "vpdpbusd"},
      {"cortex-m4", "", bytes, "smlad"},
      {"cortex-m4", "", floats, "vldmia"},
      {"cortex-m55", "", bytes, "vmladava|vmlava"},
      {"cortex-m55", "", floats, "vfma.f32\tq"},
  };
  for (const auto& [preset, features, numbers, instruction] : cases) {
    const std::string assembly = assemblyOfLayer(variant(preset, features), numbers);
    EXPECT_TRUE(testing::Value(assembly, testing::ContainsRegex(instruction)))
        << preset << features << " " << instruction;
  }
}

}  // namespace
}  // namespace ingot
