#include <cmath>

#include <fmt/core.h>

#include "kernels/harness.h"

namespace ingot {
namespace {

using Transforms = OnEveryTarget;
using FourierKind = op::Fourier::Kind;

void addTransform(Problems& problems, FourierKind kind, int64_t length, DType dtype) {
  Random& random = problems.random();
  op::Fourier transform{kind, length, length, random.integer(1, length + 3)};
  const bool takesBins = kind == FourierKind::InverseHalf;
  if (takesBins) transform.size = length / 2 + 1;
  if (!takesBins && problems.chance(0.4)) transform.size = random.integer(1, length);
  const bool hasWindow = isFloat(dtype) && !takesBins && problems.chance(0.6);
  const DType samples = hasWindow && problems.chance(0.3) ? DType::I16 : dtype;
  const int64_t parts = takesBins || (!transform.isReal() && problems.chance(0.6)) ? 2 : 1;
  const TensorType type{samples,
                        {problems.oneOf({1, 1, 2}), transform.size + random.integer(0, 2 * transform.step), parts}};

  if (!takesBins && problems.chance(0.4)) {
    transform.mirrors = problems.chance(0.5);
    const int64_t most = transform.mirrors ? std::min(type.shape[1] - 1, 2 * transform.step) : 2 * transform.step;
    transform.before = random.integer(0, most);
    transform.after = random.integer(0, most);
  }

  // The limits make integers wrap.
  GraphBuilder::Values operands{
      problems.viewedInput(isFloat(dtype) || problems.chance(0.5) ? problems.ordinary(type) : problems.special(type))};
  if (hasWindow) {
    const Tensor window = random.tensor({dtype, {transform.size}}, 0, samples == dtype ? 1 : 0x1p-13);
    operands.push_back(problems.chance(0.6) ? problems.graph().constant(window) : problems.viewedInput(window));
  }
  // A bin's error is a share of the frame's size, and a power's is that times twice the bin's.
  const double typical = 4 * std::sqrt(length);
  const double share = dtype == DType::F64 ? 1e-15 : 5e-7;
  const Tolerance tolerance =
      kind == FourierKind::Power ? Tolerance{share, share * typical * typical} : Tolerance{0, share * typical};
  problems.expectThroughView(
      fmt::format("kind {}, length {}, size {} of {}", static_cast<int>(kind), length, transform.size, toString(type)),
      problems.graph().add(transform, operands).result(), tolerance);
}

TEST_P(Transforms, FloatsMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(5); ++i) {
    const auto kind = static_cast<FourierKind>(i % 5);
    const int64_t points = all.oneOf({1, 2, 3, 4, 6, 8, 14, 15, 16, 22, 26, 32, 45, 64, 80, 128, 200, 240, 256});
    addTransform(all, kind, kind >= FourierKind::Half ? 2 * points : points, all.chance(0.1) ? DType::F64 : DType::F32);
  }
  const Goal goal = all.oneOf({Goal::Speed, Goal::Speed, Goal::Ram, Goal::Size});
  std::move(all).check({goal});
}

TEST_P(Transforms, IntegersMatchTheInterpreter) {
  Problems all = problems();
  for (int i = 0; i < scaled(2); ++i) {
    addTransform(all, i % 2 == 0 ? FourierKind::Half : FourierKind::InverseHalf,
                 all.oneOf({4, 6, 10, 16, 60, 64, 100, 240, 512}), all.oneOf({DType::I16, DType::I16, DType::I32}));
  }
  std::move(all).check();
}

TEST_P(Transforms, ReadFramesFromARingOfSamples) {
  Problems all = problems();
  GraphBuilder& graph = all.graph();
  const Value bytes = all.input(all.ordinary({DType::I8, {1, 1600, 1}}));
  const Value samples = graph.map([](const Expr& x) { return cast(DType::F32, x) * 0.01; }, bytes);
  const Value powers =
      graph.add(op::Fourier{FourierKind::Power, 32, 24, 16, 12, 12, all.chance(0.5)}, {samples}).result();
  all.expect("levels", graph.sliceAxis(powers, 2, 3, 2), {1e-5, 1e-4});
  std::move(all).check({Goal::Ram});
}

INSTANTIATE_TEST_SUITE_P(, Transforms, everyTarget(), targetLabel);

}  // namespace
}  // namespace ingot
