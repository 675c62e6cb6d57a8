#include <limits>

#include <gmock/gmock.h>

#include "codegen/handmade_program.h"
#include "kernels/tiles/machine_builder.h"
#include "run/runner.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Runs `body` on a pointer to the input, and gives the lanes of the values that it returns, as doubles.
std::vector<double> evaluate(const Tensor& input, int count, const std::function<Vals(CodeBuilder&, Val)>& body) {
  HandmadeProgram program;
  const auto kernel = [&](CodeBuilder& code, const KernelArguments& arguments) {
    int position = 0;
    for (const Val x : body(code, arguments.inputs[0].base)) {
      store(arguments.outputs[0].base + position, convert(x, DType::F64));
      position += x.lanes();
    }
  };
  program.add(kernel, {program.input(input.type())}, {program.output({DType::F64, {count}})});
  return makeRunner(program, targetNamed("host"))->run({&input, 1})[0].reals();
}

TEST(Builder, SignednessComesFromTheType) {
  const auto results = evaluate(integers(DType::I8, {-7}), 10, [](CodeBuilder&, Val in) {
    const Val x = load(in);
    const Val u = reinterpret(x, DType::U8);
    return Vals{x / 2, x % 2, x >> 1, x < 0, convert(x, DType::U16),
                u / 2, u % 2, u >> 1, u < 1, convert(u, DType::I16)};
  });
  EXPECT_THAT(results, ElementsAre(-3, -1, -4, 1, 65529, 124, 1, 124, 0, 249));
}

TEST(Builder, OnlyNotEqualHoldsForNan) {
  const auto results = evaluate(floats({std::numeric_limits<double>::quiet_NaN()}), 5, [](CodeBuilder&, Val in) {
    const Val x = load(in);
    return Vals{equal(x, x), notEqual(x, x), x < 0, x <= 0, convert(x, DType::Bool)};
  });
  EXPECT_THAT(results, ElementsAre(0, 1, 0, 0, 1));
}

TEST(Builder, ShufflesScalarsAndVectorsOfDifferentLengths) {
  const auto results = evaluate(floats({1, 2, 3, 4, 5, 6}), 13, [](CodeBuilder& code, Val in) {
    const Val three = load(in, 3);
    const Val two = load(in + 3, 2);
    const Val one = load(in + 5);
    return Vals{code.shuffle(three, two, std::vector{4, 0, 3}), code.shuffle(two, three, std::vector{4, 1}),
                code.shuffle(one, two, std::vector{2, 0}),      code.shuffle(one, load(in), std::vector{1, 0, 1}),
                code.shuffle(three, two, std::vector{3}),       splat(one, 2)};
  });
  EXPECT_THAT(results, ElementsAre(5, 1, 4, 3, 5, 5, 6, 1, 6, 1, 4, 6, 6));
}

TEST(Builder, AnUnpickedLaneTimesZeroIsZero) {
  const auto results = evaluate(integers(DType::I32, {1, 2, 3}), 1, [](CodeBuilder& code, Val in) {
    const Val mask = code.constant(std::vector{Scalar::ofInteger(DType::I32, 1), Scalar::ofInteger(DType::I32, 1),
                                               Scalar::ofInteger(DType::I32, 1), Scalar::ofInteger(DType::I32, 0)});
    return Vals{intrinsic("llvm.vector.reduce.add", {DType::I32}, {takeLanes(load(in, 3), 0, 4) * mask})};
  });
  EXPECT_THAT(results, ElementsAre(6));
}

TEST(Builder, BoolsAreBytesInMemory) {
  const auto results = evaluate(integers(DType::Bool, {1, 0, 1}), 6, [](CodeBuilder& code, Val in) {
    const Val bytes = code.stackArray(DType::Bool, 3);
    store(bytes, load(in, 3) ^ true);
    return Vals{load(in, 3), load(reinterpret(bytes, DType::U8), 3)};
  });
  EXPECT_THAT(results, ElementsAre(1, 0, 1, 0, 1, 0));
}

TEST(Builder, LoopsTakeKnownAndUnknownBounds) {
  const auto results = evaluate(integers(DType::I32, {2, 10}), 6, [](CodeBuilder& code, Val in) {
    const auto sum = [&](Val begin, Val end) {
      return code.loop(begin, end, 3, {indexConstant(code, 100)},
                       [](Val i, const Vals& s) { return Vals{s[0] + i}; })[0];
    };
    const auto known = [&](int64_t value) { return indexConstant(code, value); };
    const Val two = convert(load(in), code.target().indexType);
    const Val ten = convert(load(in + 1), code.target().indexType);
    return Vals{
        sum(known(2), known(10)), sum(known(2), known(3)), sum(known(2), known(2)), sum(two, ten), sum(ten, two),
        sum(known(-4), two)};
  });
  EXPECT_THAT(results, ElementsAre(115, 102, 100, 115, 100, 95));
}

TEST(Builder, BranchesNestInWhileLoops) {
  const auto results = evaluate(integers(DType::I32, {27}), 2, [](CodeBuilder& code, Val in) {
    const auto collatz = [&](const Vals& x) {
      const Vals next =
          code.branch(equal(x[0] & 1, 0), [&] { return Vals{x[0] >> 1}; }, [&] { return Vals{x[0] * 3 + 1}; });
      return Vals{next[0], x[1] + 1};
    };
    return code.loopWhile({load(in), indexConstant(code, 0)}, [](const Vals& x) { return x[0] > 1; }, collatz);
  });
  EXPECT_THAT(results, ElementsAre(1, 111));
}

TEST(Builder, CallsIntrinsicsAndLibm) {
  const auto results = evaluate(integers(DType::I8, {100}), 3, [](CodeBuilder& code, Val in) {
    const Val x = load(in);
    const ValType types[] = {{DType::I8}, {DType::Bool}};
    Vals values = MachineBuilder::of(code).namedIntrinsic("llvm.sadd.with.overflow", types, Vals{x, x});
    values.push_back(code.callLibm("log10", DType::F64, Vals{convert(x, DType::F64)}));
    return values;
  });
  EXPECT_THAT(results, ElementsAre(-56, 1, 2));
}

TEST(Builder, AGeneratorsMistakeIsAnErrorNotACrash) {
  const auto failureOf = [](const std::function<Val(Val)>& mistake) {
    return [=] { evaluate(floats({1}), 1, [&](CodeBuilder&, Val in) { return Vals{mistake(load(in))}; }); };
  };
  EXPECT_THAT(failureOf([](Val x) { return x + convert(x, DType::I32); }), ThrowsMessage<Error>(HasSubstr("int32")));
  EXPECT_THAT(failureOf([](Val x) { return intrinsic("llvm.smax", x.type, {x, x}); }),
              ThrowsMessage<Error>(HasSubstr("llvm.smax")));
  EXPECT_THAT(failureOf([](Val x) {
                MachineBuilder::of(*x.builder).assembly("nonsense", "", {}, {}, 0);
                return x;
              }),
              ThrowsMessage<Error>(HasSubstr("nonsense")));
}

}  // namespace
}  // namespace ingot
