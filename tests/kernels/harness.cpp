#include "kernels/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "codegen/c/source.h"
#include "graph/interpreter.h"
#include "kernels/guarded_run.h"
#include "kernels/tiles/expansion.h"
#include "target/presets.h"

namespace ingot {
namespace {

int64_t numberFromEnvironment(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoll(text) : otherwise;
}

Target withoutVectors() {
  Target target = describeTarget(presetNamed("host"));
  std::erase_if(target.features, [](const std::string& feature) {
    return feature.starts_with("sse") || feature.starts_with("ssse") || feature.starts_with("avx") || feature == "neon";
  });
  return target;
}

Target withExpandedAvx512() {
  Target target = describeTarget(presetNamed("host"));
  target.features.insert({"avx512f", "avx512bw", std::string(expandTilesFeature)});
  return target;
}

Target describeNamed(const std::string& name) {
  if (name.ends_with("-in-c")) {
    Target target = targetOfC(describeNamed(name.substr(0, name.rfind("-in-c"))));
    target.spec.name = name;
    return target;
  }
  if (name == "no-vectors") return withoutVectors();
  return name == "expanded-avx512" ? withExpandedAvx512() : describeTarget(presetNamed(name));
}

bool isClose(Scalar actual, Scalar expected, Tolerance tolerance) {
  if (actual == expected || !isFloat(expected.dtype())) return actual == expected;
  if (std::isnan(expected.real())) return std::isnan(actual.real());
  if (std::isinf(expected.real())) return false;
  return std::abs(actual.real() - expected.real()) <=
         tolerance.absolute + tolerance.relative * std::abs(expected.real());
}

Scalar specialValue(DType dtype, Random& random) {
  static constexpr double reals[] = {0,       -0.0,    1,      -1,      0.5,      -0.5,      1.5,
                                     2.5,     -2.5,    127.5,  -128.5,  255,      256,       65504,
                                     65520,   0x1p23,  0x1p31, -0x1p31, 0x1p32,   0x1p63,    1e-40,
                                     0x1p-24, 0x1p-25, 1e-310, 3e38,    INFINITY, -INFINITY, NAN};
  const int64_t kind = random.integer(0, 3);
  if (dtype == DType::Bool) return Scalar::ofInteger(dtype, kind % 2);
  if (kind == 0) return Scalar::ofBits(dtype, random.bits() >> (64 - 8 * sizeOf(dtype))).to(dtype);
  if (isFloat(dtype)) {
    return Scalar::ofReal(dtype, kind == 1 ? random.real(-9, 9) : reals[random.integer(0, std::ssize(reals) - 1)]);
  }
  if (kind == 1) return random.bits() % 2 ? Scalar::lowest(dtype) : Scalar::highest(dtype);
  return Scalar::ofInteger(dtype, kind == 2 ? random.integer(-2, 2) : random.integer(-33, 8 * sizeOf(dtype) + 1));
}

Dims randomPermutation(int rank, Random& random) {
  Dims permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  for (int i = rank - 1; i > 0; --i) std::swap(permutation[i], permutation[random.integer(0, i)]);
  return permutation;
}

void checkImports(const ObjectCode& code, bool mayCallLibm) {
  if (!mayCallLibm) {
    EXPECT_EQ(code.libmFunctions, std::vector<std::string>());
  }
  for (const std::string& helper : code.helpers) {
    EXPECT_TRUE(helper.starts_with("__") && helper.find("mem") == std::string::npos) << helper;
  }
}

}  // namespace

const Target& targetNamed(const std::string& name) {
  static std::map<std::string, Target> targets;
  if (!targets.contains(name)) targets[name] = describeNamed(name);
  return targets.at(name);
}

bool flushesDenormals(const Target& target) {
  return target.architecture == Architecture::Arm && target.lanes(DType::F32) > 1;
}

testing::AssertionResult areClose(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.type() != expected.type()) {
    return testing::AssertionFailure() << toString(actual.type()) << " instead of " << toString(expected.type());
  }
  if (actual == expected) return testing::AssertionSuccess();
  for (int64_t i = 0, count = expected.elements(); i < count; ++i) {
    if (isClose(actual.at(i), expected.at(i), tolerance)) continue;
    return testing::AssertionFailure() << fmt::format("element {} of {} is {} instead of {}", i,
                                                      toString(actual.type()), toString(actual.at(i)),
                                                      toString(expected.at(i)));
  }
  return testing::AssertionSuccess();
}

Shape Problems::awkwardShape(int rank, int64_t mostElements) {
  Shape shape(rank);
  do {
    for (int64_t& extent : shape) extent = oneOf({1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 12, 16, 17, 31, 32, 37, 70, 133});
  } while (elementCount(shape) > mostElements);
  return shape;
}

Tensor Problems::ordinary(const TensorType& type) {
  if (isFloat(type.dtype) || type.dtype == DType::Bool) return random_.tensor(type, -4, 4);
  return Tensor::generate(type,
                          [&](int64_t) { return Scalar::ofInteger(type.dtype, static_cast<int64_t>(random_.bits())); });
}

Tensor Problems::special(const TensorType& type) {
  return Tensor::generate(type, [&](int64_t) {
    const Scalar value = specialValue(type.dtype, random_);
    const bool isFlushed = type.dtype == DType::F32 && flushesDenormals(target_) && std::abs(value.real()) < 0x1p-126;
    return isFlushed ? Scalar::ofReal(type.dtype, 0) : value;
  });
}

Value Problems::input(Tensor contents) {
  inputs_.push_back(std::move(contents));
  return builder_.addInput(fmt::format("x{}", inputs_.size()), inputs_.back().type());
}

Value Problems::viewedInput(const Tensor& contents) {
  const int rank = contents.type().rank();
  if (contents.elements() == 0 || chance(0.35)) return input(contents);
  Dims starts(rank, 0);
  Dims steps(rank, 1);
  Shape whole = contents.shape();
  for (int axis = 0; axis < rank; ++axis) {
    if (chance(0.6)) continue;
    const int64_t margin = random_.integer(0, 1);
    steps[axis] = oneOf({1, 1, -1, -1, 2, 3, -2, 5});
    whole[axis] = (whole[axis] - 1) * std::abs(steps[axis]) + 1 + margin;
    starts[axis] = steps[axis] > 0 ? margin : whole[axis] - 1;
  }
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (chance(0.5)) order = randomPermutation(rank, random_);

  const Dims strides = permute(denseStrides(permute(whole, order)), invertPermutation(order));
  const int size = sizeOf(contents.dtype());
  std::vector<std::byte> bytes(elementCount(whole) * size, std::byte{1});
  for (int64_t i = 0, count = contents.elements(); i < count; ++i) {
    int64_t position = 0;
    for (int64_t axis = rank - 1, rest = i; axis >= 0; rest /= contents.shape()[axis--]) {
      position += (starts[axis] + rest % contents.shape()[axis] * steps[axis]) * strides[axis];
    }
    std::copy_n(contents.data().data() + i * size, size, bytes.begin() + position * size);
  }
  const Value stored = input({{contents.dtype(), permute(whole, order)}, SharedBytes(std::move(bytes))});
  return builder_.slice(builder_.transpose(stored, invertPermutation(order)), starts, steps, contents.shape());
}

void Problems::expect(std::string name, Value result, Tolerance tolerance) {
  if (flushesDenormals(target_)) tolerance.absolute = std::max(tolerance.absolute, 0x1p-126);
  tolerances_.push_back(tolerance);
  builder_.addOutput(fmt::format("#{} {}", tolerances_.size(), name), result);
}

void Problems::expectThroughView(std::string name, Value result, Tolerance tolerance) {
  const int rank = result.rank();
  if (rank > 0 && chance(0.25)) {
    const int axis = static_cast<int>(random_.integer(0, rank - 1));
    TensorType neighbour = result.type();
    neighbour.shape[axis] = random_.integer(1, 3);
    result = builder_.concat({input(ordinary(neighbour)), result}, axis);
  }
  if (chance(0.15)) result = builder_.transpose(result, randomPermutation(rank, random_));
  expect(std::move(name), result, tolerance);
}

void Problems::check(const ScheduleOptions& options, bool mayCallLibm) && {
  const Graph graph = std::move(builder_).finish();
  const Program program = schedule(graph, target_, options);
  const bool canGuard = !isForC(target_) && target_.architecture != Architecture::WebAssembly;
  std::vector<Tensor> actual;
  if (canGuard && (numberFromEnvironment("INGOT_TEST_GUARDED", 0) != 0 || chance(0.5))) {
    const GuardedRun guarded(program, target_, random_);
    checkImports(guarded.code(), mayCallLibm);
    actual = guarded.run(inputs_).value();
  } else {
    const std::unique_ptr<Runner> runner = makeRunner(program, target_);
    checkImports(runner->code(), mayCallLibm);
    actual = runner->run(inputs_);
  }
  const std::vector<Tensor> expected = Interpreter(graph).run(inputs_);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(areClose(actual[i], expected[i], tolerances_[i])) << graph.outputs[i].name;
  }
}

void OnEveryTarget::SetUp() {
  if (GetParam().starts_with("x86") && !runsOnHost(target())) GTEST_SKIP() << "this machine cannot run " << GetParam();
}

Problems OnEveryTarget::problems() const {
  uint64_t seed = numberFromEnvironment("INGOT_TEST_SEED", 0);
  for (const char c : std::string_view(testing::UnitTest::GetInstance()->current_test_info()->name())) {
    seed = seed * 131 + c;
  }
  return {target(), seed};
}

int OnEveryTarget::scaled(int usual) { return usual * static_cast<int>(numberFromEnvironment("INGOT_TEST_SCALE", 1)); }

testing::internal::ParamGenerator<std::string> everyTarget() {
  if (const char* chosen = std::getenv("INGOT_TEST_TARGET")) return testing::Values(chosen);
  return testing::Values("host", "x86-64-v2", "no-vectors", "aarch64", "cortex-m0plus", "cortex-m4", "cortex-m55",
                         "rv32imc");
}

std::string targetLabel(const testing::TestParamInfo<std::string>& info) {
  std::string label = info.param;
  std::ranges::replace(label, '-', '_');
  return label;
}

}  // namespace ingot
