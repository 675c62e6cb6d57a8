// Compiles graphs for a target, runs them in this process or on an emulator, and holds them against the interpreter.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "codegen/one_program.h"
#include "graph/builder.h"
#include "graph/random.h"
#include "run/runner.h"
#include "schedule/schedule.h"

namespace ingot {

/// A preset, or this machine with kernels generated as if it had "no-vectors" or, on x86, "expanded-avx512".
const Target& targetNamed(const std::string& name);
/// Whether the target's vector unit takes float32 denormals for 0.
bool flushesDenormals(const Target& target);

/// A float may differ by absolute + relative * |expected|. Integers, NaN and the infinities must match.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

testing::AssertionResult areClose(const Tensor& actual, const Tensor& expected, Tolerance tolerance = {});

/// Many problems in one graph, so that one compilation and one start of the emulator serve them all.
class Problems {
 public:
  Problems(const Target& target, uint64_t seed) : target_(target), random_(seed) {}

  GraphBuilder& graph() { return builder_; }
  Random& random() { return random_; }
  const Target& target() const { return target_; }

  bool chance(double probability) { return random_.real(0, 1) < probability; }
  template <typename Choice>
  Choice oneOf(std::initializer_list<Choice> choices) {
    return choices.begin()[random_.integer(0, std::ssize(choices) - 1)];
  }
  /// Extents around the vector lengths, with at most that many elements.
  Shape awkwardShape(int rank, int64_t mostElements);
  /// Integers over their whole range, and floats in [-4, 4].
  Tensor ordinary(const TensorType& type);
  /// Limits, zeros, ties, infinities, NaN and denormals among ordinary and arbitrary values.
  Tensor special(const TensorType& type);

  Value input(Tensor contents);
  /// The same contents, most often as a transposed, reversed or strided view of a larger input.
  Value viewedInput(const Tensor& contents);

  void expect(std::string name, Value result, Tolerance tolerance = {});
  /// Sometimes has the result written into a part of a larger output, or transposed.
  void expectThroughView(std::string name, Value result, Tolerance tolerance = {});

  /// Also fails if the object imports anything but the compiler's helpers and, if allowed, libm.
  /// Half of the seeds run against guard pages, and the others in the planned regions.
  void check(const ScheduleOptions& options = {}, bool mayCallLibm = false) &&;

 private:
  const Target& target_;
  Random random_;
  GraphBuilder builder_;
  std::vector<Tensor> inputs_;
  std::vector<Tolerance> tolerances_;
};

/// A suite that runs on every kind of target:
///   using Pooling = OnEveryTarget;
///   INSTANTIATE_TEST_SUITE_P(, Pooling, everyTarget(), targetLabel);
class OnEveryTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  const Target& target() const { return targetNamed(GetParam()); }
  /// Seeded by the test's name and its target, and by INGOT_TEST_SEED if that is set.
  Problems problems() const;
  /// `usual`, or INGOT_TEST_SCALE times as many for a longer search.
  static int scaled(int usual);
};

/// One of each kind, or just the preset that INGOT_TEST_TARGET names.
testing::internal::ParamGenerator<std::string> everyTarget();
std::string targetLabel(const testing::TestParamInfo<std::string>& info);

}  // namespace ingot
