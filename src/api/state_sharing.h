#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "ingot/compile.h"
#include "schedule/schedule.h"

namespace ingot {

/// Finds the states that a bundle's entries share: the variables of one TFLite model's signatures, and those that the
/// user names.
class StateSharing {
 public:
  /// Once for each entry. Those of one model have the same `source`.
  void add(size_t source, const ModelInfo& model);

  /// Gives each shared ring room for the blocks of all its entries, and refuses states that differ in more than that.
  std::vector<SharedState> settle(std::span<Graph> graphs, std::span<const std::string> entryNames,
                                  std::span<const std::string> patterns) const;

 private:
  std::vector<SharedState> find(std::span<const Graph> graphs, std::span<const std::string> patterns) const;
  /// Two entries of one model continue one stream only if they keep the same history.
  void checkStreams(std::span<const Graph> graphs, std::span<const std::string> entryNames, size_t a, size_t b,
                    std::span<const std::string> patterns) const;
  /// Why the integers of a state may stand for other numbers in two entries; empty if they cannot.
  std::string differenceInScale(const State& state, size_t a, size_t b) const;

  struct Origin {
    /// A stream's states are not the model's.
    bool hasVariable(const std::string& state) const {
      return !signature.empty() && !streams && !ports.contains(state);
    }

    size_t source = 0;
    /// Empty unless it is a TFLite model's.
    std::string signature;
    /// The states that --state has made of the signature's inputs.
    std::set<std::string> ports;
    bool streams = false;
    /// By state, the scale and the zero point that the file gives it.
    std::map<std::string, std::pair<double, int64_t>> scales;
    /// Empty unless Ingot has quantised it.
    std::vector<QuantizationInfo::Layer> quantizedLayers;
  };

  std::vector<Origin> origins_;
};

/// For a bundle whose caller gives the states their first values: refuses those that are rings, or shared.
void refuseWithoutReset(std::span<const Graph> graphs, std::span<const SharedState> shared);

}  // namespace ingot
