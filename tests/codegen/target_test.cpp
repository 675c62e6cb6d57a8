#include <gmock/gmock.h>

#include "codegen/handmade_program.h"
#include "ingot/error.h"

namespace ingot {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

/// out = in * in + in, on one vector or scalar.
HandmadeProgram squarePlusItself(DType dtype, int lanes, bool mayFuse = true) {
  HandmadeProgram program;
  const auto body = [=](CodeBuilder&, const KernelArguments& arguments) {
    const Val x = load(arguments.inputs[0].base, lanes);
    store(arguments.outputs[0].base, mayFuse ? multiplyAdd(x, x, x) : x * x + x);
  };
  program.add(body, {program.input({dtype, {lanes}})}, {program.output({dtype, {lanes}})});
  return program;
}

TEST(Target, PresetsOfferWhatTheirProcessorsHave) {
  struct Facts {
    const char* preset;
    int floatLanes, byteLanes;
    bool floatUnit, doubleUnit, unaligned, microcontroller;
    const char* instruction;
  };
  const Facts table[] = {
      {"x86-64-v2", 4, 16, true, true, true, false, "mulps"},
      {"x86-64-v3", 8, 32, true, true, true, false, "vfmadd...ps.*ymm"},
      {"x86-64-v4", 16, 64, true, true, true, false, "vfmadd...ps.*zmm"},
      {"aarch64", 4, 16, true, true, true, false, "fmla"},
      {"armv7-a", 4, 16, true, true, true, false, "vm(ul|la).f32.q"},
      {"cortex-m0plus", 1, 1, false, false, false, true, "__aeabi_fmul"},
      {"cortex-m3", 1, 1, false, false, true, true, "__aeabi_fmul"},
      {"cortex-m4", 1, 1, true, false, true, true, "v(mul|fma).f32.s"},
      {"cortex-m4-soft", 1, 1, false, false, true, true, "__aeabi_fmul"},
      {"cortex-m7", 1, 1, true, false, true, true, "v(mul|fma).f32.s"},
      {"cortex-m55", 4, 16, true, true, true, true, "vfmas?.f32.q"},
      {"cortex-m85-soft", 1, 1, false, false, true, true, "__aeabi_fmul"},
      {"rv32imc", 1, 1, false, false, false, true, "__mulsf3"},
      {"rv32imafc", 1, 1, true, false, false, true, "fmadd.s"},
      {"wasm32", 4, 16, true, true, true, false, "f32x4.mul"},
  };
  for (const Facts& facts : table) {
    SCOPED_TRACE(facts.preset);
    const Target target = targetNamed(facts.preset);
    EXPECT_EQ(target.lanes(DType::F32), facts.floatLanes);
    EXPECT_EQ(target.lanes(DType::I8), facts.byteLanes);
    EXPECT_EQ(target.hasFloatUnit(DType::F32), facts.floatUnit);
    EXPECT_EQ(target.hasFloatUnit(DType::F64), facts.doubleUnit);
    EXPECT_EQ(target.allowsUnalignedAccess(), facts.unaligned);
    EXPECT_EQ(target.core().runsFromFlash, facts.microcontroller);
    EXPECT_THAT(generateAssembly(squarePlusItself(DType::F32, facts.floatLanes), target),
                ContainsRegex(facts.instruction));
  }
}

TEST(Target, NoBackEndFusesOnItsOwn) {
  std::vector<TargetSpec> specs;
  for (const char* preset : {"x86-64-v3", "x86-64-v4", "aarch64", "armv7-a", "cortex-m4", "cortex-m7", "cortex-m55",
                             "rv32imafc", "wasm32"}) {
    specs.push_back(presetNamed(preset));
  }
  specs.push_back({.triple = "arm64-apple-macos", .cpu = "apple-m1"});
  specs.push_back({.triple = "powerpc64le-linux-gnu", .cpu = "pwr9"});
  specs.push_back({.triple = "s390x-linux-gnu", .cpu = "z15"});
  specs.push_back({.triple = "loongarch64-linux-gnu", .features = "+d"});
  for (const TargetSpec& spec : specs) {
    const Target target = describeTarget(spec);
    for (const DType dtype : {DType::F32, DType::F64}) {
      for (const int lanes : {1, target.lanes(dtype)}) {
        EXPECT_THAT(generateAssembly(squarePlusItself(dtype, lanes, /*mayFuse=*/false), target),
                    Not(ContainsRegex("\t(v?fma|fmla|x[sv]madd|[wv]fma|ma[ed]b|.*relaxed_madd)")))
            << spec.triple;
      }
    }
  }
}

TEST(Target, AProcessorMayGoByAnyOfItsNames) {
  const auto featuresOf = [](const char* cpu) {
    return describeTarget({.triple = "arm64-apple-macos12", .cpu = cpu}).features;
  };
  EXPECT_EQ(featuresOf("apple-m1"), featuresOf("apple-a14"));
  EXPECT_EQ(featuresOf("apple-m2"), featuresOf("apple-a15"));
  EXPECT_TRUE(featuresOf("apple-m1").contains("dotprod"));
}

TEST(Target, UnknownNamesAreRefusedWithASuggestion) {
  const auto describing = [](const TargetSpec& spec) { return [spec] { describeTarget(spec); }; };
  EXPECT_THAT([] { presetNamed("cortex-m5"); }, ThrowsMessage<Error>(HasSubstr("did you mean")));
  EXPECT_THAT(describing({.triple = "pdp11"}), ThrowsMessage<Error>(HasSubstr("pdp11")));
  EXPECT_THAT(describing({.triple = "aarch64", .cpu = "cortex-a5e"}), ThrowsMessage<Error>(HasSubstr("did you mean")));
  EXPECT_THAT(describing({.triple = "aarch64", .features = "+dotprd"}), ThrowsMessage<Error>(HasSubstr("'dotprod'")));
  EXPECT_THAT(describing({.triple = "aarch64", .features = "dotprod"}), ThrowsMessage<Error>(HasSubstr("+ or -")));
  EXPECT_THAT(describing({.triple = "thumbv6m-none-eabi", .floatAbi = FloatAbi::Hard}),
              ThrowsMessage<Error>(HasSubstr("float unit")));
}

TEST(Target, WidthsAndByteOrderComeFromTheTriple) {
  const Target msp430 = describeTarget({.name = "msp430", .triple = "msp430"});
  EXPECT_EQ(msp430.indexType, DType::I16);
  EXPECT_EQ(msp430.intType, DType::I16);
  EXPECT_TRUE(describeTarget({.triple = "powerpc64-linux-gnu"}).bigEndian);

  HandmadeProgram program = squarePlusItself(DType::I16, 1);
  EXPECT_GT(generateObject(program, msp430).codeBytes, 0);
  program.temporary({DType::I8, {40000}});
  EXPECT_THAT([&] { generateObject(program, msp430); }, ThrowsMessage<Error>(HasSubstr("16-bit address space")));
}

TEST(Target, WordsAreLoadedUnalignedOnlyWhereTheCoreCan) {
  HandmadeProgram program;
  const auto body = [](CodeBuilder&, const KernelArguments& arguments) {
    store(arguments.outputs[0].base, load(reinterpret(arguments.inputs[0].base, DType::I32), 1, /*alignment=*/1));
  };
  program.add(body, {program.input({DType::I8, {4}})}, {program.output({DType::I32, {1}})});
  EXPECT_THAT(generateAssembly(program, targetNamed("cortex-m4")), Not(HasSubstr("ldrb")));
  EXPECT_THAT(generateAssembly(program, targetNamed("cortex-m0")), HasSubstr("ldrb"));
}

TEST(Target, LoopsThatFillOrCopyCallNoLibrary) {
  HandmadeProgram program;
  const auto body = [](CodeBuilder& code, const KernelArguments& arguments) {
    const Val out = arguments.outputs[0].base;
    repeat(code, 500, [&](Val i) { store(out + i, constant(code, Scalar::ofInteger(DType::I32, 0))); });
    repeat(code, 500, [&](Val i) { store(out + 500 + i, load(arguments.inputs[0].base + i)); });
  };
  program.add(body, {program.constant(integers(DType::I32, std::vector<int64_t>(500)))},
              {program.output({DType::I32, {1000}})});
  for (const Preset& preset : presets()) {
    if (describeTarget(preset.spec).architecture == Architecture::Xtensa) continue;
    const ObjectCode code = generateObject(program, describeTarget(preset.spec));
    EXPECT_THAT(code.helpers, IsEmpty()) << preset.spec.name;
    EXPECT_THAT(code.libmFunctions, IsEmpty()) << preset.spec.name;
  }
}

TEST(Target, ImportsAreListed) {
  HandmadeProgram program;
  const auto body = [](CodeBuilder& code, const KernelArguments& arguments) {
    const Val x = load(arguments.inputs[0].base);
    store(arguments.outputs[0].base, code.callLibm("tanf", DType::F32, Vals{x / (x + 1)}));
  };
  program.add(body, {program.input({DType::F32, {1}})}, {program.output({DType::F32, {1}})});
  const ObjectCode code = generateObject(program, targetNamed("cortex-m3"));
  EXPECT_THAT(code.helpers, ElementsAre("__aeabi_fadd", "__aeabi_fdiv"));
  EXPECT_THAT(code.libmFunctions, ElementsAre("tanf"));
}

}  // namespace
}  // namespace ingot
