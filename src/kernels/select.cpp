#include "kernels/select.h"

#include "kernels/conv/product_kernel.h"
#include "kernels/generators.h"
#include "support/error.h"

namespace ingot {

std::unique_ptr<Kernel> selectKernel(const Node& node, const KernelOptions& options) {
  if (node.as<op::Iota>()) return makeIotaKernel(node, options);
  if (node.as<op::Gather>()) return makeGatherKernel(node, options);
  if (node.as<op::Scatter>()) return makeScatterKernel(node, options);
  if (node.as<op::Map>()) return makeMapKernel(node, options);
  if (node.as<op::Reduce>()) return makeReduceKernel(node, options);
  if (node.as<op::ReduceWindow>()) return makeReduceWindowKernel(node, options);
  if (node.as<op::Cumulate>()) return makeCumulateKernel(node, options);
  if (node.as<op::Conv>() || node.as<op::MatMul>()) return makeProductKernel(node, options);
  if (node.as<op::BlockMatMul>()) return makeBlockProductKernel(node, options);
  if (node.as<op::TopK>()) return makeTopKKernel(node, options);
  if (node.as<op::Softmax>()) return makeSoftmaxKernel(node, options);
  if (node.as<op::Normalize>()) return makeNormalizeKernel(node, options);
  if (node.as<op::Fourier>()) return makeFourierKernel(node, options);
  if (node.as<op::Trees>()) return makeTreesKernel(node, options);
  if (node.as<op::Custom>()) return makeCustomKernel(node, options);
  internalError("this primitive has no kernel");
}

}  // namespace ingot
