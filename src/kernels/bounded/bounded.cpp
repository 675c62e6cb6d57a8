#include "kernels/bounded/bounded.h"

#include "kernels/bounded/choices.h"

namespace ingot {

std::unique_ptr<Kernel> makeBoundedKernel(const Node& node, const Workload& workload, const KernelOptions& options,
                                          const FilterSharing& sharing) {
  if (node.as<op::Mask>()) return makeMaskKernel(node, workload.results, options);
  if (node.as<op::Append>()) return makeAppendKernel(node, workload.results, options);
  if (node.as<op::MatMul>() && (workload.results.back().varies(node.results[0].shape.back()) ||
                                anyVaries(workload.combined, node.operands[0].shape()))) {
    return makeOpenProductKernel(node, workload, options);
  }
  return makeBlockedKernel(node, workload, options, sharing);
}

}  // namespace ingot
