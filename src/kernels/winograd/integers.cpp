// The points are 0, 1 and -1, and for m = 4 also 2 and -2. The filter's transform is scaled to whole numbers, so both
// factors fit int16, and a sum comes out 4 or 576 times too large. It may wrap on the way, since 576 is 9 times 64, and
// 9 has an inverse modulo 2^32: all that must fit 32 bits is 4 or 64 times the sum.
#include <algorithm>

#include "kernels/winograd/squares.h"
#include "kernels/winograd/vector_kernel.h"
#include "kernels/winograd/winograd.h"

namespace ingot {
namespace {

constexpr std::array<TapFactors, 6> tapsOfFour{
    {{6, 0, 0}, {-2, -2, -2}, {-2, 2, -2}, {1, 2, 4}, {1, -2, 4}, {0, 0, 6}}};

constexpr int placesLost(int m) { return m == 2 ? 2 : 6; }

/// Bytes are taken from -128 to 127, which halves the bounds of unsigned ones.
TileInput centredInput(const ProductProblem& problem) { return {DType::I16, problem.offsetToSigned()}; }

bool sumsFit(const ProductProblem& problem, int m) {
  std::vector<int64_t> totals(problem.outputChannels);
  for (size_t i = 0; const int64_t magnitude : problem.weightMagnitudes()) totals[i++ % totals.size()] += magnitude;
  return (128 * std::ranges::max(totals)) << placesLost(m) <= INT32_MAX;
}

class IntegerWinogradKernel final : public VectorWinogradKernel {
 public:
  IntegerWinogradKernel(const Node& node, const ProductProblem& original, int m, const KernelOptions& options)
      : VectorWinogradKernel(node, original, m, centredInput(original), options) {}

 private:
  std::vector<Tensor> transformedFilter() const override {
    return m() == 2 ? transformIntegerFilter(problem(), tapsOfTwo) : transformIntegerFilter(problem(), tapsOfFour);
  }

  Tensor bias() const override {
    const int64_t zero = problem().inputZero + centredInput(problem()).offset;
    return epilogue().bias(problem().zeroPointTerms(zero, 0, problem().patch().depth()));
  }

  Vals factorsOf(const Vals& inputs) const override {
    const Vals& d = inputs;
    if (m() == 2) return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
    const Val evenInner = d[4] - (d[2] << 2);
    const Val oddInner = d[3] - (d[1] << 2);
    const Val evenOuter = d[4] - d[2];
    const Val oddOuter = (d[3] - d[1]) << 1;
    return {((d[0] - d[2]) << 2) + evenOuter,
            evenInner + oddInner,
            evenInner - oddInner,
            evenOuter + oddOuter,
            evenOuter - oddOuter,
            d[5] - d[3] - (oddOuter << 1)};
  }

  Vals sumsOf(const Vals& products) const override {
    const Vals& p = products;
    if (m() == 2) return {p[0] + p[1] + p[2], p[1] - p[2] - p[3]};
    const Val evenInner = (p[1] + p[2]) << 1;
    const Val oddInner = (p[1] - p[2]) << 1;
    const Val evenOuter = p[3] + p[4];
    const Val oddOuter = (p[3] - p[4]) << 1;
    return {p[0] + evenInner + evenOuter, oddInner + oddOuter, evenInner + (evenOuter << 2),
            oddInner + ((oddOuter + p[5]) << 2)};
  }

  Val outputOf(Val sum) const override {
    constexpr int32_t inverseOfNine = 0x38e38e39;
    return (m() == 2 ? sum : sum * inverseOfNine) >> placesLost(m());
  }
};

}  // namespace

template <int m>
std::unique_ptr<ProductKernel> makeIntegerWinogradKernel(const Node& node, const ProductProblem& problem,
                                                         const KernelOptions& options) {
  if (!hasByteFactors(problem) || problem.sharesWeights || !suitsVectorWinograd(problem, options) ||
      !sumsFit(problem, m))
    return nullptr;
  auto kernel = std::make_unique<IntegerWinogradKernel>(node, problem, m, options);
  return kernel->hasTile() ? std::move(kernel) : nullptr;
}

template std::unique_ptr<ProductKernel> makeIntegerWinogradKernel<2>(const Node&, const ProductProblem&,
                                                                     const KernelOptions&);
template std::unique_ptr<ProductKernel> makeIntegerWinogradKernel<4>(const Node&, const ProductProblem&,
                                                                     const KernelOptions&);

}  // namespace ingot
