#include <gmock/gmock.h>

#include "codegen/handmade_program.h"
#include "run/runner.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const TensorType oneInteger{DType::I32, {1}};

KernelBody adding(int amount) {
  return [amount](CodeBuilder&, const KernelArguments& arguments) {
    store(arguments.outputs[0].base, load(arguments.inputs[0].base) + amount);
  };
}

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::vector<int64_t> run(const Program& program, const Tensor& input) {
  return makeRunner(program, targetNamed("host"))->run({&input, 1})[0].integers();
}

TEST(Lower, EqualKernelsAreEmittedOnce) {
  HandmadeProgram program;
  const View between = program.temporary(oneInteger);
  program.add(adding(1), {program.input(oneInteger)}, {between});
  program.add(adding(20), {between}, {between});
  program.add(adding(1), {between}, {program.output(oneInteger)});
  EXPECT_EQ(occurrences(generateLlvmIr(program, targetNamed("host")), "define internal"), 2);
  EXPECT_THAT(run(program, integers(DType::I32, {100})), ElementsAre(122));
}

TEST(Lower, ViewsRowsAndCountersFollowNestedLoops) {
  HandmadeProgram program;
  View in = program.input({DType::I32, {2}});
  View out = program.output({DType::I32, {6}});
  const View counter = program.temporary(oneInteger);
  in.advance = {4};
  out.advance = {4, 8};
  const auto body = [](CodeBuilder&, const KernelArguments& arguments) {
    const Val digits = load(arguments.inputs[0].base) * 1000 + load(arguments.inputs[1].base) * 100 +
                       convert(arguments.firstRow, DType::I32) * 10 + arguments.rowCount;
    store(arguments.outputs[0].base, digits);
  };
  Call call = callOf(body, {in, counter}, {out});
  program.layers.emplace_back();
  call.rows = {1, 3};
  call.pace = Pace{.runs = 3, .rowAdvance = 2};
  const Repeat inner{.trips = 3, .counter = counter, .body = {{call}}};
  program.inference = {{Repeat{.trips = 2, .body = {{inner}}}}};
  EXPECT_THAT(run(program, integers(DType::I32, {7, 8})), ElementsAre(7012, 8012, 7132, 8132, 7252, 8252));
}

TEST(Lower, ConditionsEndLoopsAndChooseBranches) {
  HandmadeProgram program;
  const View out = program.output(oneInteger);
  const View small = program.temporary({DType::Bool, {1}});
  const auto isSmall = [](CodeBuilder&, const KernelArguments& arguments) {
    store(arguments.outputs[0].base, load(arguments.inputs[0].base) < 10);
  };
  const Step test{callOf(isSmall, {out}, {small})};
  program.add(adding(0), {program.input(oneInteger)}, {out});
  program.inference.push_back(test);
  program.inference.push_back(
      {Repeat{.trips = 4, .condition = small, .body = {{callOf(adding(1), {out}, {out})}, test}}});
  program.inference.push_back(
      {Branch{small, {{callOf(adding(100), {out}, {out})}}, {{callOf(adding(200), {out}, {out})}}}});
  EXPECT_THAT(run(program, integers(DType::I32, {1})), ElementsAre(105));
  EXPECT_THAT(run(program, integers(DType::I32, {8})), ElementsAre(210));
  EXPECT_THAT(run(program, integers(DType::I32, {50})), ElementsAre(250));
}

TEST(Lower, AFailingKernelEndsTheInference) {
  HandmadeProgram program;
  const View in = program.input(oneInteger);
  program.add([](CodeBuilder& code, const KernelArguments& a) { code.failIf(load(a.inputs[0].base) < 0); }, {in}, {});
  program.add(adding(1), {in}, {program.output(oneInteger)});
  EXPECT_THAT(run(program, integers(DType::I32, {1})), ElementsAre(2));
  EXPECT_THAT([&] { run(program, integers(DType::I32, {-1})); }, ThrowsMessage<Error>(HasSubstr("status 1")));
}

}  // namespace
}  // namespace ingot
