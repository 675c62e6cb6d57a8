// Each intrinsic's expansion against the instructions that LLVM has for it.
#include <cmath>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "codegen/handmade_program.h"
#include "graph/random.h"
#include "kernels/scalar/expansions.h"
#include "run/runner.h"

namespace ingot {
namespace {

constexpr int64_t sampleCount = 512;

struct IntrinsicCase {
  Intrinsic op;
  DType dtype;
  /// From three samples to the operands.
  std::function<Vals(const Vals&)> operands;
  std::optional<DType> result;
};

/// Limits, ties and small numbers among arbitrary bits. Floats are never denormal, since some vector units flush those.
Tensor samplesOf(DType dtype, Random& random) {
  constexpr double special[] = {0,   1,     -1,    0.5,    -0.5,    2.5,    -3.5,   127.5, -129,      255,
                                256, 32767, 65536, 0x1p31, -0x1p31, 0x1p32, 0x1p63, 1e30,  -INFINITY, NAN};
  return Tensor::generate({dtype, {3, sampleCount}}, [&](int64_t) {
    if (random.bits() % 2) return Scalar::ofReal(DType::F64, special[random.bits() % std::size(special)]).to(dtype);
    if (isFloat(dtype))
      return Scalar::ofReal(dtype, std::ldexp(static_cast<int32_t>(random.bits()), -int(random.bits() % 40)));
    return Scalar::ofInteger(dtype, static_cast<int64_t>(random.bits() >> random.bits() % 64));
  });
}

std::vector<IntrinsicCase> intrinsicCases(const Target& target) {
  using enum DType;
  using enum Intrinsic;
  const auto first = [](int count) { return [=](const Vals& x) { return Vals(x.begin(), x.begin() + count); }; };
  const auto number = [](Val beside, int value) { return ValOrNumber(value).beside(beside); };
  std::vector<IntrinsicCase> cases;
  for (const DType dtype : {I8, U16, I32, U32, I64, F32, F64}) {
    for (const Intrinsic op : {Min, Max}) cases.push_back({op, dtype, first(2)});
    if (isFloat(dtype) || isSignedInteger(dtype)) cases.push_back({Abs, dtype, first(1)});
    if (isFloat(dtype)) continue;
    cases.push_back({CountLeadingZeros, dtype, first(1)});
    cases.push_back(
        {CountTrailingZeros, dtype, [](const Vals& x) { return Vals{select(notEqual(x[0], 0), x[0], 8)}; }});
  }
  for (const DType dtype : {F32, F64}) {
    for (const Intrinsic op : {Floor, Ceil, RoundEven}) cases.push_back({op, dtype, first(1)});
    for (const DType to : {I8, U16, I32, U32, I64, U64}) cases.push_back({SaturatingCast, dtype, first(1), to});
    cases.push_back({CopySign, dtype, [](const Vals& x) { return Vals{x[0], select(equal(x[1], x[1]), x[1], 1)}; }});
    // The product is exact, so fusing makes no difference.
    cases.push_back({MultiplyAdd, dtype, [](const Vals& x) { return Vals{x[0], like(x[0], -4), x[1]}; }});
  }
  cases.push_back({Sqrt, F32, first(1)});
  if (runsOnHost(target)) cases.push_back({Sqrt, F64, first(1)});
  cases.push_back({FunnelShiftLeft, U32, first(3)});
  cases.push_back({MulHigh, I32, first(2)});
  cases.push_back({MulHighInRange, I32, [](const Vals& x) { return Vals{x[0], max(x[1], -INT32_MAX)}; }});
  for (const auto& [low, high] : {std::pair{-128, 127}, {0, 255}, {-110, 145}, {3, 9}}) {
    cases.push_back(
        {Intrinsic::Clamp, I32, [=](const Vals& x) { return Vals{x[0], number(x[0], low), number(x[0], high)}; }});
  }
  cases.push_back({AnyLane, U8, [](const Vals& x) { return Vals{equal(x[0], 1)}; }, Bool});
  const auto inTable = [](const Vals& x) {
    CodeBuilder& code = *x[0].builder;
    return Vals{code.constantArray(integers(I16, {5, -300, 7, 32767})), x[0] & 3, indexConstant(code, 4)};
  };
  for (const DType to : {I16, I32, F32}) cases.push_back({Lookup, I32, inTable, to});
  return cases;
}

class Expansions : public testing::TestWithParam<const char*> {};

TEST_P(Expansions, EqualTheInstructions) {
  const Target target = targetNamed(GetParam());
  Random random(1);
  HandmadeProgram program;
  std::vector<Tensor> inputs;
  std::vector<std::string> names;
  for (const IntrinsicCase& each : intrinsicCases(target)) {
    const DType result = each.result.value_or(each.dtype);
    inputs.push_back(samplesOf(each.dtype, random));
    const View input = program.input(inputs.back().type(), fmt::format("x{}", inputs.size()));
    for (const int lanes : {1, 4}) {
      const auto body = [=](CodeBuilder& code, const KernelArguments& arguments) {
        forEachBlock(code, sampleCount, lanes, [&](Val i, int64_t) {
          Vals samples;
          for (int k = 0; k < 3; ++k) samples.push_back(load(arguments.inputs[0].base + k * sampleCount + i, lanes));
          const Vals operands = each.operands(samples);
          const bool isTrivial = each.op == Intrinsic::AnyLane && lanes == 1;
          const Val expanded = expand(each.op, result, operands);
          const Val native = isTrivial ? operands[0] : intrinsic(each.op, operands, result);
          store(arguments.outputs[0].base + i, splat(native, lanes));
          store(arguments.outputs[0].base + sampleCount + i, splat(expanded, lanes));
        });
      };
      names.push_back(fmt::format("intrinsic {}, {} x {} to {}", static_cast<int>(each.op), lanes, nameOf(each.dtype),
                                  nameOf(result)));
      program.add(body, {input}, {program.output({result, {2, sampleCount}}, fmt::format("y{}", names.size()))});
    }
  }
  const std::vector<Tensor> outputs = makeRunner(program, target)->run(inputs);
  for (size_t k = 0; k < outputs.size(); ++k) {
    for (int64_t i = 0; i < sampleCount; ++i) {
      const Scalar native = outputs[k].at(i);
      const Scalar expanded = outputs[k].at(sampleCount + i);
      const bool areNan = std::isnan(native.real()) && std::isnan(expanded.real());
      ASSERT_TRUE(areNan || native == expanded)
          << names[k] << " at " << i << " expands to " << toString(expanded) << ", not " << toString(native);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Expansions, testing::Values("host", "aarch64", "cortex-m4", "cortex-m55"));

}  // namespace
}  // namespace ingot
