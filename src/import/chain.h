// Several models as one graph, in which outputs of the earlier feed inputs of the later.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/builder.h"
#include "import/import.h"

namespace ingot {

/// An input, and the output that feeds it.
using Feeds = std::vector<std::pair<std::string, std::string>>;

class ModelChain {
 public:
  /// Of the options, those about ports apply to the chain's own inputs and outputs.
  explicit ModelChain(ImportOptions options);

  /// For the next model, the shapes of those among `inputs` that are open and will be fed.
  std::map<std::string, Shape> shapesFor(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const;
  /// `name` goes before those of its ports and states that are taken. Without `feeds`, an output feeds the input of
  /// its name, or else the last model's only output feeds the only input.
  void append(const std::string& name, ImportedModel model, const Feeds& feeds);
  /// The outputs are those that feed nothing, and their lengths.
  ImportedModel finish() &&;

 private:
  struct Output {
    Port port;
    std::string signatureName;
    std::string model;
    std::vector<std::string> labels;
    bool feeds = false;
  };

  /// For each input, the position of its output. It stays silent about mistakes.
  std::vector<std::optional<size_t>> match(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const;
  std::optional<size_t> outputNamed(const std::string& name) const;
  void checkFeeds(std::span<const DeclaredTensor> inputs, const Feeds& feeds) const;
  Value fed(const Port& input, const std::vector<std::string>& labels, Output& output);
  void describe(const std::string& name, ImportedModel& model);

  ImportOptions options_;
  GraphBuilder builder_;
  /// All but the graph.
  ImportedModel whole_;
  std::vector<std::string> names_;
  std::vector<Output> outputs_;
  /// Only the ports and states that have an axis that varies.
  Graph varying_;
  /// The models draw from one generator in turn, or their random numbers would be the same.
  Value seed_;
  Value nextSeed_;
  bool renames_ = false;
  size_t firstOutputOfLast_ = 0;
};

}  // namespace ingot
