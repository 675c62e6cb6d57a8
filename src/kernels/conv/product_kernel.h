#pragma once

#include <memory>

#include "kernels/conv/shared_filters.h"
#include "kernels/select.h"

namespace ingot {

/// For `Conv` and `MatMul`.
std::unique_ptr<Kernel> makeProductKernel(const Node& node, const KernelOptions& options,
                                          const FilterSharing& sharing = {});

/// What a faster kernel would save, and the flash that it would take.
struct FlashOffer {
  double cycles = 0;
  int64_t bytes = 0;
};

/// Nothing unless the node is a product whose best kernel within `options.spareFlashBytes` takes some of them.
std::optional<FlashOffer> flashOfferOf(const Node& node, const KernelOptions& options);

}  // namespace ingot
