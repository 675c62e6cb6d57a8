// The integer tile of RISC-V's vector extension. For floats, the portable tile is VFMACC.VF.
#include "kernels/tiles/outer_product.h"

namespace ingot {

/// VWMACC.VX, which the back end makes of 16-bit factors. Its sums take two registers, and its input is a scalar.
void addRiscVVectorTiles(const ProductProblem& problem, const KernelOptions& options, Tiles& tiles) {
  const Target& target = options.target;
  const int lanes = target.lanes(DType::I16);
  if (target.architecture != Architecture::RiscV || lanes == 1) return;
  if (!isByteProduct(problem, DType::I16) && !isWordProduct(problem, DType::I16)) return;
  addOuterProductTiles(problem,
                       {.name = "vwmacc",
                        .input = {problem.input},
                        .stored = problem.weightsFit(DType::I8) ? DType::I8 : DType::I16,
                        .factor = DType::I16,
                        .lanes = lanes,
                        .temporaries = (target.registers(DType::I32) + 1) / 2},
                       options, tiles);
}

}  // namespace ingot
