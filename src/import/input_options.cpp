#include "import/input_options.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "import/ports/conversion.h"
#include "support/error.h"
#include "support/suggestion.h"

namespace ingot {
namespace {

void requireName(std::string_view flag, const std::string& name, std::string_view kind,
                 const std::set<std::string>& names) {
  if (!names.contains(name)) refuseName(flag, name, kind, names);
}

/// Such as "--input-shape image=1x3xNxN".
std::string shapeFlagFor(const DeclaredInput& input) {
  std::string extents;
  for (const DeclaredDimension& dimension : *input.dimensions) {
    const std::string open = extents.empty() ? "1" : "xN";
    extents += dimension.extent ? fmt::format("{}{}", extents.empty() ? "" : "x", *dimension.extent) : open;
  }
  return fmt::format("--input-shape {}={}", input.name, extents);
}

}  // namespace

Tensor givenValue(const std::string& name, const TensorType& type, const std::vector<double>& values) {
  for (const double value : values) {
    if (!isFloat(type.dtype) && Scalar::ofReal(type.dtype, value).real() != value) {
      invalid("--input-value gives {} for '{}', which {} cannot hold", value, name, nameOf(type.dtype));
    }
  }
  if (values.size() == 1) return Tensor::filled(type.shape, Scalar::ofReal(type.dtype, values[0]));
  if (std::ssize(values) != type.elements()) {
    invalid("--input-value gives {} values for '{}', which is {}", values.size(), name, toString(type));
  }
  return Tensor::ofReals(type, values);
}

void refuseName(std::string_view flag, const std::string& name, std::string_view kind,
                const std::set<std::string>& names) {
  std::string list;
  for (const std::string& known : names) list += fmt::format("{}'{}'", list.empty() ? "" : ", ", known);
  invalid("{} names '{}', but the model has no such {}{}; it has {}", flag, name, kind,
          suggestion(name, std::vector(names.begin(), names.end())), list.empty() ? "none" : list);
}

InputOptions::InputOptions(const ImportOptions& options, std::vector<DeclaredInput> inputs,
                           const std::vector<std::string>& outputNames)
    : options_(options), inputs_(std::move(inputs)) {
  std::set<std::string> names;
  std::set<std::string> symbols;
  for (const DeclaredInput& input : inputs_) {
    names.insert(input.name);
    if (!input.dimensions) continue;
    for (const DeclaredDimension& dimension : *input.dimensions) {
      if (!dimension.extent && !dimension.symbol.empty()) symbols.insert(dimension.symbol);
    }
  }
  for (const auto& [symbol, extent] : options.dimensions) requireName("--dim", symbol, "open dimension", symbols);
  for (const auto& [symbol, range] : options.dimensionRanges) {
    requireName("--dim", symbol, "open dimension", symbols);
    if (options.dimensions.contains(symbol)) usageError("the dimension '{}' has both an extent and a range", symbol);
    if (range.least < 0 || range.most <= range.least)
      usageError("--dim {}={}..{} is no range: it must rise, from 0 or more", symbol, range.least, range.most);
  }
  for (const auto& [name, shape] : options.inputShapes) requireName("--input-shape", name, "input", names);
  for (const auto& [name, values] : options.inputValues) requireName("--input-value", name, "input", names);
  const std::set<std::string> outputs(outputNames.begin(), outputNames.end());
  for (const auto& [input, output] : options.states) {
    requireName("--state", input, "input", names);
    requireName("--state", output, "output", outputs);
    if (!states_.emplace(input, Value()).second) usageError("--state names the input '{}' twice", input);
  }
  chooseSymbols();
}

/// A symbol takes its extent from `--dim`, or else from an `--input-shape` that covers it.
void InputOptions::chooseSymbols() {
  symbols_ = options_.dimensions;
  for (const auto& [symbol, range] : options_.dimensionRanges) symbols_[symbol] = range.most;
  for (const DeclaredInput& input : inputs_) {
    const auto given = options_.inputShapes.find(input.name);
    if (given == options_.inputShapes.end() || !input.dimensions) continue;
    const Shape& shape = given->second;
    if (shape.size() != input.dimensions->size()) {
      invalid("--input-shape gives {} for '{}', which has rank {}", toString(shape), input.name,
              input.dimensions->size());
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const DeclaredDimension& dimension = (*input.dimensions)[axis];
      if (!dimension.extent && !dimension.symbol.empty()) symbols_.emplace(dimension.symbol, shape[axis]);
    }
  }
}

Shape InputOptions::shapeOf(const DeclaredInput& input, std::vector<std::string>& notes) const {
  if (const auto given = options_.inputShapes.find(input.name); given != options_.inputShapes.end()) {
    return given->second;
  }
  if (!input.dimensions) invalid("input '{0}' has no shape; add --input-shape {0}=NxN...", input.name);

  const auto leadsAnInput = [&](const std::string& symbol) {
    return !symbol.empty() && std::ranges::any_of(inputs_, [&](const DeclaredInput& other) {
      return other.dimensions && !other.dimensions->empty() && other.dimensions->front().symbol == symbol;
    });
  };
  Shape shape;
  for (const auto& [extent, symbol] : *input.dimensions) {
    if (extent || symbols_.contains(symbol)) {
      shape.push_back(extent ? *extent : symbols_.at(symbol));
    } else if (shape.empty()) {
      notes.push_back(fmt::format("the open leading dimension of '{}' is taken as 1; change it with {}", input.name,
                                  symbol.empty() ? "--input-shape" : fmt::format("--dim {}=N", symbol)));
      shape.push_back(1);
    } else if (leadsAnInput(symbol)) {
      shape.push_back(1);
    } else {
      invalid("dimension {} of input '{}' is open; add {}{}", shape.size(), input.name,
              symbol.empty() ? "" : fmt::format("--dim {0}=N, --dim {0}=1..N or ", symbol), shapeFlagFor(input));
    }
  }
  return shape;
}

Value InputOptions::addInput(GraphBuilder& builder, const DeclaredInput& input, const Shape& shape) {
  const TensorType type{input.dtype, shape};
  std::optional<Tensor> value;
  if (const auto given = options_.inputValues.find(input.name); given != options_.inputValues.end()) {
    value = givenValue(input.name, type, given->second);
  }
  if (const auto state = states_.find(input.name); state != states_.end()) {
    const Scalar zero = Scalar::ofInteger(type.dtype, input.quantization ? input.quantization->zeroPoint : 0);
    return state->second = builder.addState(input.name, value ? *value : Tensor::filled(shape, zero));
  }
  return value ? builder.constant(*value) : addConvertedInput(builder, input.name, type, input.quantization, options_);
}

std::vector<Value> InputOptions::addInputs(GraphBuilder& builder, std::vector<std::string>& notes) {
  std::vector<Value> values;
  for (const DeclaredInput& input : inputs_) {
    const Shape shape = shapeOf(input, notes);
    builder.setSources({input.name});
    values.push_back(addInput(builder, input, shape));
  }
  return values;
}

void InputOptions::addOutput(GraphBuilder& builder, const std::string& name, Value value,
                             std::optional<Quantization> quantization) const {
  bool feedsState = false;
  for (const auto& [input, output] : options_.states) {
    if (output != name) continue;
    const Value current = states_.at(input);
    if (current.type() != value.type()) {
      invalid("--state {}={} pairs an input of {} with an output of {}", input, output, toString(current.type()),
              toString(value.type()));
    }
    const DeclaredInput& declared = *std::ranges::find(inputs_, input, &DeclaredInput::name);
    builder.setSources({name});
    builder.updateState(
        current, convertPort(builder, value, {value.dtype(), quantization}, {value.dtype(), declared.quantization}));
    feedsState = true;
  }
  if (!feedsState) addConvertedOutput(builder, {name, value, quantization}, options_.ports);
}

}  // namespace ingot
