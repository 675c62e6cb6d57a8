#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/select.h"
#include "schedule/allowances.h"
#include "schedule/constant_index.h"
#include "schedule/program.h"

namespace ingot {

class SharedFilters;
struct Workload;

Layer layerOf(const Kernel& kernel, const TensorType& result, std::vector<std::string> sources);

/// Adds buffers, layers and calls to a program whose memory is not planned yet.
class ProgramBuilder {
 public:
  ProgramBuilder(Program& program, KernelOptions options, const SharedFilters* sharedFilters = nullptr)
      : program_(program), options_(options), sharedFilters_(sharedFilters) {}

  const KernelOptions& options() const { return options_; }
  Program& program() { return program_; }

  /// Asks for kernels whose calls can be divided finely, as giving way needs.
  void preferShortCalls() { prefersShortCalls_ = true; }
  bool prefersShortCalls() const { return prefersShortCalls_; }

  /// The first block to be lowered is the model's, whose order settles what every kernel may spend.
  void noteOrder(std::span<const Node* const> order);
  std::unique_ptr<Kernel> kernelFor(const Node& node, const Workload* workload = nullptr) const;

  View activation(const std::vector<std::string>& sources, const TensorType& type);
  /// Equal constants share a buffer.
  View constant(const Tensor& contents, int64_t alignment);
  /// The view of an input that a kernel made itself.
  View kernelConstant(const Tensor& contents) { return constant(contents, options_.target.alignment()); }

  /// Computes all rows, as a new layer.
  Call call(std::shared_ptr<const Kernel> kernel, std::vector<View> inputs, std::vector<View> outputs,
            const std::vector<std::string>& sources);
  Call partOfLayer(int layer, std::shared_ptr<const Kernel> kernel, std::vector<View> inputs,
                   std::vector<View> outputs);
  /// These append nothing where there is nothing to do.
  void copy(Block& block, const View& from, const View& to, const std::vector<std::string>& sources);
  void fill(Block& block, Scalar value, const View& to, const std::vector<std::string>& sources);

  /// Sizes the call's scratch for its rows.
  void giveScratch(Call& call);

 private:
  Program& program_;
  KernelOptions options_;
  const SharedFilters* sharedFilters_;
  std::optional<Allowances> allowances_;
  ConstantIndex constants_;
  bool prefersShortCalls_ = false;
};

}  // namespace ingot
