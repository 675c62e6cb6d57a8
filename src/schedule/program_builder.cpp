#include "schedule/program_builder.h"

#include <algorithm>
#include <bit>

#include "kernels/bounded/bounded.h"
#include "kernels/conv/product_kernel.h"
#include "kernels/conv/shared_filters.h"
#include "schedule/regions.h"
#include "schedule/views.h"

namespace ingot {

Layer layerOf(const Kernel& kernel, const TensorType& result, std::vector<std::string> sources) {
  return {std::move(sources), kernel.description(), kernel.facts().kind, result, kernel.facts().macs};
}

void ProgramBuilder::noteOrder(std::span<const Node* const> order) {
  if (!allowances_) allowances_ = allowancesOf(order, options_);
}

std::unique_ptr<Kernel> ProgramBuilder::kernelFor(const Node& node, const Workload* workload) const {
  const auto found = allowances_->find(&node);
  const Allowance allowance = found == allowances_->end() ? Allowance{} : found->second;
  KernelOptions options = options_;
  options.spareBytes = allowance.ramBytes;
  options.spareFlashBytes = allowance.flashBytes;
  const std::optional<FilterSharing> sharing = sharedFilters_ ? sharedFilters_->sharingOf(node) : std::nullopt;
  if (workload) return makeBoundedKernel(node, *workload, options, sharing.value_or(FilterSharing()));
  return sharing ? makeProductKernel(node, options, *sharing) : selectKernel(node, options);
}

View ProgramBuilder::activation(const std::vector<std::string>& sources, const TensorType& type) {
  const auto wholeSize = static_cast<int64_t>(std::bit_ceil<uint64_t>(type.bytes()));
  const int64_t alignment = std::max<int64_t>(std::min<int64_t>(options_.target.alignment(), wholeSize), 1);
  return addBuffer(program_, sources.empty() ? "" : sources.back(), workingRegion(program_), type, alignment);
}

View ProgramBuilder::constant(const Tensor& contents, int64_t alignment) {
  const auto next = static_cast<int>(program_.buffers.size());
  const int index = constants_.findOrAdd(contents, next);
  if (index == next) {
    addBuffer(program_, "", Region::Constants, contents.type(), alignment);
    program_.buffers.back().contents = contents;
  }
  Buffer& buffer = program_.buffers[index];
  buffer.alignment = std::max(buffer.alignment, alignment);
  return {.buffer = index, .layout = Layout::dense(contents.type())};
}

Call ProgramBuilder::call(std::shared_ptr<const Kernel> kernel, std::vector<View> inputs, std::vector<View> outputs,
                          const std::vector<std::string>& sources) {
  const auto layer = static_cast<int>(program_.layers.size());
  program_.layers.push_back(layerOf(*kernel, outputs.front().layout.type, sources));
  return partOfLayer(layer, std::move(kernel), std::move(inputs), std::move(outputs));
}

Call ProgramBuilder::partOfLayer(int layer, std::shared_ptr<const Kernel> kernel, std::vector<View> inputs,
                                 std::vector<View> outputs) {
  const TensorType& result = outputs.front().layout.type;
  const Range rows{0, kernel->rowAxis() ? result.shape[*kernel->rowAxis()] : 0};
  Call call{.kernel = std::move(kernel),
            .inputs = std::move(inputs),
            .outputs = std::move(outputs),
            .rows = rows,
            .layer = layer};
  giveScratch(call);
  return call;
}

void ProgramBuilder::giveScratch(Call& call) {
  call.scratch.reset();
  if (const int64_t bytes = call.kernel->scratchBytes(call.rows.size())) {
    call.scratch =
        addBuffer(program_, "scratch", workingRegion(program_), {DType::U8, {bytes}}, options_.target.alignment());
  }
}

void ProgramBuilder::copy(Block& block, const View& from, const View& to, const std::vector<std::string>& sources) {
  if (to.layout.type.elements() == 0 || coincide(from, to)) return;
  block.push_back({call(makeCopyKernel(to.layout.type, options_), {from}, {to}, sources)});
}

void ProgramBuilder::fill(Block& block, Scalar value, const View& to, const std::vector<std::string>& sources) {
  if (to.layout.type.elements() == 0) return;
  block.push_back({call(makeFillKernel(to.layout.type.shape, value, options_), {}, {to}, sources)});
}

}  // namespace ingot
