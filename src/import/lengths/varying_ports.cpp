#include "import/lengths/varying_ports.h"

#include <algorithm>

#include "graph/lengths.h"
#include "import/lengths/caches.h"
#include "support/error.h"

namespace ingot {

bool VaryingPorts::isState(const std::string& input) const {
  return std::ranges::any_of(options_.states, [&](const auto& pair) { return pair.first == input; });
}

VaryingPorts::Symbol VaryingPorts::addSymbol(const std::string& name, LengthRange range, bool isOfCache) {
  GraphBuilder& builder = lengths_.builder();
  if (!isOfCache) return {lengths_.quantities().addLength(addLengthInput(builder, name, range), range)};
  range.least = 0;
  builder.setSources({name});
  const Value state = builder.addState(name, Tensor::filled({}, Scalar::ofInteger(DType::I32, 0)));
  return {lengths_.quantities().addLength(checkedLength(builder, state, range), range), state};
}

void VaryingPorts::declareInputs(const std::vector<DeclaredInput>& declared, std::vector<Value>& values) {
  const auto has = [](const DeclaredInput& input, const std::string& symbol) {
    return input.dimensions && std::ranges::count(*input.dimensions, symbol, &DeclaredDimension::symbol) > 0;
  };
  for (size_t i = 0; i < declared.size(); ++i) {
    const std::string& name = declared[i].name;
    Extents extents = lengths_.extentsOf(values[i]);
    for (int axis = 0; declared[i].dimensions && axis < values[i].rank(); ++axis) {
      const std::string& symbol = (*declared[i].dimensions)[axis].symbol;
      const auto range = options_.dimensionRanges.find(symbol);
      if (range == options_.dimensionRanges.end()) continue;
      if (values[i].constant() || values[i].shape()[axis] != range->second.most) {
        usageError("the dimension '{}' of '{}' has a range, so --input-shape and --input-value cannot fix it", symbol,
                   name);
      }
      if (!symbols_.contains(symbol)) {
        if (std::ranges::count(declared, symbol, &DeclaredInput::name) > 0) {
          invalid("the length '{0}' would be an input, but the model has an input '{0}' already", symbol);
        }
        const auto isGiven = [&](const DeclaredInput& input) { return has(input, symbol) && !isState(input.name); };
        symbols_.emplace(symbol, addSymbol(symbol, range->second, std::ranges::none_of(declared, isGiven)));
      }
      extents[axis] = symbols_.at(symbol).length;
      axesOfInputs_[name].push_back({axis, symbol, extents[axis].least()});
    }
    if (isState(name)) states_.emplace(name, StatePort{values[i], extents});
    lengths_.builder().setSources({name});
    values[i] = lengths_.fitted(lengths_.withExtents(values[i], extents));
  }
}

Value VaryingPorts::nextOfState(const std::string& name, Value value) {
  StatePort& state = states_.at(name);
  if (!axesOfInputs_.contains(name) && !lengths_.varies(value)) return value;
  if (value.rank() != state.current.rank()) return value;
  std::vector<bool> hasRange(value.rank());
  for (const auto& [axis, symbol, least] : axesOfInputs_[name]) {
    hasRange[axis] = true;
    const Quantity extent = lengths_.extentOf(value, axis);
    Symbol& own = symbols_.at(symbol);
    if (own.state && own.next.value_or(extent) != extent)
      unsupported("the states with the dimension '{}' do not grow alike", symbol);
    own.next = extent;
    // Rows that the next inference adds to a batch start from zero.
    if (!own.state && extent == own.length) value = lengths_.masked(value, axis, Scalar::ofInteger(value.dtype(), 0));
  }
  Shape shape = value.shape();
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (!hasRange[axis] && lengths_.varies(value, axis)) {
      invalid("the length of its axis {} varies, but that of the state '{}' does not; give it a range with --dim", axis,
              name);
    }
    if (!hasRange[axis]) continue;
    shape[axis] = state.current.shape()[axis];
    if (lengths_.extentOf(value, axis) == state.extents[axis])
      value = lengths_.withExtent(value, axis, lengths_.fixed(value.shape()[axis]));
  }
  state.next = lengths_.stored(value);
  return lengths_.resized(state.next, shape);
}

Value VaryingPorts::prepareOutput(const std::string& name, Value value) {
  lengths_.builder().setSources({name});
  Value next;
  for (const auto& [input, output] : options_.states) {
    if (output == name) next = nextOfState(input, value);
  }
  if (next) return next;

  const size_t first = outputLengths_.size();
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (!lengths_.varies(value, axis)) continue;
    const Quantity extent = lengths_.extentOf(value, axis);
    auto port = std::find_if(outputLengths_.begin() + first, outputLengths_.end(),
                             [&](const auto& known) { return known.second == extent; });
    if (port == outputLengths_.end()) {
      port = outputLengths_.emplace(
          port, name + "_length" + (outputLengths_.size() == first ? "" : std::to_string(axis)), extent);
    }
    axesOfOutputs_[name].push_back({axis, port->first, extent.least()});
  }
  return value;
}

void VaryingPorts::addOutputLengths() {
  GraphBuilder& builder = lengths_.builder();
  for (const auto& [name, extent] : outputLengths_) {
    builder.setSources({name});
    builder.addOutput(name, lengths_.valueOf(extent));
  }
  for (const auto& [name, symbol] : symbols_) {
    builder.setSources({name});
    if (symbol.state && symbol.next) builder.updateState(symbol.state, lengths_.valueOf(*symbol.next));
  }
}

Graph VaryingPorts::finish(Graph graph) const {
  for (const auto& [name, extent] : outputLengths_) {
    if (std::ranges::count(graph.outputs, name, &Port::name) > 1) {
      invalid("the length '{0}' would be an output, but the model has an output '{0}' already", name);
    }
  }
  const auto describe = [](auto& ports, const auto& axes) {
    for (auto& port : ports) {
      if (axes.contains(port.name)) port.varying = axes.at(port.name);
    }
  };
  describe(graph.inputs, axesOfInputs_);
  describe(graph.states, axesOfInputs_);
  describe(graph.outputs, axesOfOutputs_);

  std::map<std::string, Value> grown;
  for (const auto& [name, state] : states_) {
    const bool grows = state.next && state.next.type() != state.current.type() &&
                       std::ranges::equal(state.next.shape(), state.current.shape(), std::greater_equal());
    if (grows) grown.emplace(name, state.next);
  }
  return grown.empty() ? std::move(graph) : withRoomInCaches(graph, grown);
}

}  // namespace ingot
