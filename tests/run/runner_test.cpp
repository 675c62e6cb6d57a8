#include "run/runner.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "codegen/handmade_program.h"
#include "kernels/tiles/machine_builder.h"
#include "run/emulated.h"
#include "support/tool.h"

namespace ingot {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::ThrowsMessage;

const TensorType fourFloats{DType::F32, {4}};
constexpr int stackArrayBytes = 400;

/// state += in * weights; out = state. On the way the values pass through the stack, a float64 and an int64 division.
HandmadeProgram accumulator() {
  HandmadeProgram program;
  const View state = program.state(fourFloats);
  const auto accumulate = [](CodeBuilder& code, const KernelArguments& arguments) {
    const Val onStack = code.opaque(code.stackArray(DType::F32, stackArrayBytes / 4));
    store(onStack, code.opaque(load(arguments.inputs[0].base, 4)) * load(arguments.inputs[1].base, 4));
    repeat(code, 4, [&](Val i) {
      const Val three = code.opaque(constant(code, Scalar::ofInteger(DType::I64, 3)));
      const Val product = convert(convert(load(onStack + i), DType::F64) * 3, DType::I64) / three;
      const Val sum = load(arguments.outputs[0].base + i) + code.opaque(convert(product, DType::F32));
      for (const Operand& output : arguments.outputs) store(output.base + i, sum);
    });
  };
  const auto clear = [](CodeBuilder& code, const KernelArguments& arguments) {
    store(arguments.outputs[0].base, constant(code, Scalar::ofReal(DType::F32, 0.5), 4));
  };
  program.add(accumulate, {program.input(fourFloats), program.constant(floats({1, 2, 3, -4}))},
              {state, program.output(fourFloats)});
  program.reset = {{callOf(clear, {}, {state})}};
  return program;
}

std::vector<std::string> emulatedPresets() {
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    const std::string& name = preset.spec.name;
    if (!name.starts_with("windows") && !name.starts_with("macos")) names.push_back(name);
  }
  std::erase(names, "esp32");  // It has no object.
  std::erase(names, "host");
  std::erase(names, "x86-64-v4");  // QEMU has no AVX-512.
  return names;
}

class Emulated : public testing::TestWithParam<std::string> {};

TEST_P(Emulated, LinksKeepsStateAndStaysWithinItsStackBound) {
  const Program program = accumulator();
  const Target target = targetNamed(GetParam());
  const auto runner = makeEmulatedRunner(generateObject(program, target), program, target);
  const std::vector inputs = {floats({10, 20, 30, 40})};
  EXPECT_THAT(runner->run(inputs)[0].reals(), ElementsAre(10.5, 40.5, 90.5, -159.5));
  EXPECT_THAT(runner->run(inputs)[0].reals(), ElementsAre(20.5, 80.5, 180.5, -319.5));
  const int64_t bound = runner->code().stackBytes;
  EXPECT_THAT(runner->measurements().stackBytes.value(), AllOf(Ge(stackArrayBytes), Le(bound), Ge(bound / 2)));
}

INSTANTIATE_TEST_SUITE_P(Presets, Emulated, testing::ValuesIn(emulatedPresets()), [](const auto& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Runner, ResetRestoresTheState) {
  const auto runner = makeRunner(accumulator(), targetNamed("host"));
  const std::vector inputs = {floats({1, 1, 1, 1})};
  const std::vector<Tensor> first = runner->run(inputs);
  EXPECT_NE(runner->run(inputs), first);
  runner->reset();
  EXPECT_EQ(runner->run(inputs), first);
}

TEST(Runner, RefusesInputsOfAnotherTypeOrNumber) {
  const auto runner = makeRunner(accumulator(), targetNamed("host"));
  EXPECT_THAT([&] { runner->run({}); }, ThrowsMessage<Error>(HasSubstr("takes 1 inputs")));
  EXPECT_THAT([&] { runner->run(std::vector{floats({1})}); }, ThrowsMessage<Error>(HasSubstr("must be float32[4]")));
}

TEST(Runner, AProgramMayHaveMoreRegions) {
  HandmadeProgram program;
  const auto fast = static_cast<Region>(program.regions.spaces.size());
  program.regions.spaces.push_back({fast, AddressSpace::Keeps::Nothing, "fast", "fastMemory", "FAST_MEM_SIZE"});
  const auto twice = [](CodeBuilder&, const KernelArguments& arguments) {
    store(arguments.outputs[0].base, load(arguments.inputs[0].base) * 2);
  };
  const TensorType word{DType::I32, {1}};
  const View between = program.temporary(word, fast);
  program.add(twice, {program.input(word)}, {between});
  program.add(twice, {between}, {program.output(word)});
  for (const char* preset : {"host", "cortex-m4", "wasm32"}) {
    const auto runner = makeRunner(program, targetNamed(preset));
    EXPECT_THAT(runner->run(std::vector{integers(DType::I32, {5})})[0].integers(), ElementsAre(20)) << preset;
  }
}

/// Stores a word at some bytes from the start of an input, a constant or the output.
std::function<void()> storing(const char* preset, int operand, int bytes) {
  return [=] {
    HandmadeProgram program;
    const View views[] = {program.input(fourFloats), program.constant(floats({1})), program.output(fourFloats)};
    const auto body = [=](CodeBuilder& code, const KernelArguments& arguments) {
      const Val address = code.opaque(reinterpret(arguments.outputs[0].base, DType::U8) + bytes);
      const Val laundered =
          code.reinterpret(code.reinterpret(address, {code.target().indexType}), {DType::I32, 1, true});
      store(laundered, constant(code, Scalar::ofInteger(DType::I32, 7)));
    };
    program.add(body, {}, {views[operand]});
    makeRunner(program, targetNamed(preset))->run(std::vector{floats({1, 2, 3, 4})});
  };
}

TEST(Runner, NoticesStrayStores) {
  EXPECT_NO_THROW(storing("host", 2, 12)());
  EXPECT_THAT(storing("host", 2, 16), ThrowsMessage<Error>(HasSubstr("outside its regions")));
  EXPECT_THAT(storing("host", 0, 0), ThrowsMessage<Error>(HasSubstr("overwrote an input")));
  EXPECT_THAT(storing("cortex-m4", 0, -4), ThrowsMessage<Error>(HasSubstr("outside its regions")));
  EXPECT_THAT(storing("cortex-m4", 1, 0), ThrowsMessage<Error>(HasSubstr("wrote to its constants")));
}

TEST(Runner, UnalignedAccessFaultsOnArmv6M) {
  EXPECT_NO_THROW(storing("cortex-m3", 2, 1)());
  EXPECT_THAT(storing("cortex-m0plus", 2, 1), ThrowsMessage<Error>(HasSubstr("faulted")));
}

TEST(Runner, AssemblyMayUseEveryRegisterAndTheStack) {
  HandmadeProgram program;
  const auto body = [](CodeBuilder& code, const KernelArguments& arguments) {
    MachineBuilder::of(code).assembly(
        "sub sp, #200\n str r0, [sp]\n add sp, #200\n movs r7, #0\n mov r11, r7\n mov lr, #9\n str lr, [r0]",
        "{r0},~{r1},~{r2},~{r3},~{r4},~{r5},~{r6},~{r7},~{r8},~{r9},~{r10},~{r11},~{r12},~{lr},~{cc},~{memory}", {},
        Vals{arguments.outputs[0].base}, /*stackBytes=*/200);
  };
  program.add(body, {}, {program.output({DType::I32, {1}})});
  const auto runner = makeRunner(program, targetNamed("cortex-m4"));
  EXPECT_THAT(runner->run({})[0].integers(), ElementsAre(9));
  EXPECT_EQ(runner->measurements().stackBytes, runner->code().stackBytes);
}

TEST(Runner, ProfilesCountInstructions) {
  const auto spinning = [](int trips) {
    return [trips](CodeBuilder& code, const KernelArguments&) {
      const bool arm = code.target().architecture == Architecture::Arm;
      const ValType counter{DType::I32};
      MachineBuilder::of(code).assembly(arm ? "0: subs $0, #1\n bne 0b" : "0: addi $0, $0, -1\n bnez $0, 0b",
                                        arm ? "=l,0,~{cc}" : "=r,0", {&counter, 1}, Vals{indexConstant(code, trips)},
                                        0);
    };
  };
  HandmadeProgram program;
  program.add(spinning(500), {}, {});
  program.add(spinning(6'000'000), {}, {});  // Long enough for SysTick to wrap.
  for (const char* preset : {"cortex-m0plus", "cortex-m33", "cortex-m55", "rv32imc"}) {
    const auto runner = makeRunner(program, targetNamed(preset), {.profile = true});
    runner->run({});
    EXPECT_NEAR(runner->measurements().calls[0].cost, 1000, 10) << preset;
    EXPECT_NEAR(runner->measurements().calls[1].cost, 12'000'000, 200) << preset;
  }
}

TEST(Tool, ErrorsNameThePackageOrHoldTheOutput) {
  EXPECT_THAT([&] { runTool({"no-such-program", "its-package"}); },
              ThrowsMessage<Error>(HasSubstr("install the Debian package its-package")));
  EXPECT_THAT([&] { runTool({"ls", "coreutils", {"$HOME; true"}}); }, ThrowsMessage<Error>(HasSubstr("$HOME; true")));
}

}  // namespace
}  // namespace ingot
