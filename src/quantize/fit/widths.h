// How many bits each family of tensors gets.
#pragma once

#include <map>

#include "quantize/fit/demands.h"
#include "quantize/fit/families.h"

namespace ingot::quantizer {

class Widths {
 public:
  /// Adds the demands of the ports to those of the layers.
  Widths(const Graph& graph, const Statistics& statistics, const PortTypes& ports, Families& families, Plan& plan,
         std::vector<Demand>& demands);

  /// Float32 stands for the value's own float type.
  DType storedType(Value value) const;
  /// That of a copy for a reader that takes any integers.
  DType integerType(Value value) const;

 private:
  struct Facts {
    int64_t elements = 0;
    double magnitude = 0;
    /// The least magnitude of any of its tensors, and the least of their typical channels.
    double smallestTensor = INFINITY;
    double smallestChannels = INFINITY;
    int sources = 0;
    bool hasIntegerSource = false;
    bool hasIntegerReader = false;
    bool hasWideReader = false;
    bool wantsWide = false;
    bool recurs = false;
    bool isRaised = false;
    bool holdsScores = false;
    bool hasFillers = false;
    bool holdsCodes = false;
    bool isFloatState = false;
    /// Its values are whole numbers from 0 to 255, which any encoding of it holds exactly.
    bool isBytes = true;
    std::optional<DType> inputType;

    bool staysFloat() const { return isFloatState || hasFillers || (holdsCodes && !isBytes); }
  };

  Facts& factsOf(Value value) { return facts_[families_.familyOf(families_.storedSlot(value))]; }
  const Facts& factsOf(Value value) const { return facts_.at(families_.familyOf(families_.storedSlot(value))); }
  void addValue(Value value, const Graph& graph, const Extremes& extremes, const Plan& plan);
  void addDemand(const Demand& demand);
  DType portType(DType wanted, Value value, bool isInput) const;

  Families& families_;
  std::map<Families::Slot, Facts> facts_;
  int64_t largestNarrow_ = 0;
};

}  // namespace ingot::quantizer
