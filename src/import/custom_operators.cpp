#include "import/custom_operators.h"

#include <algorithm>
#include <set>

#include "graph/text/syntax.h"
#include "graph/walks.h"
#include "support/error.h"
#include "support/number.h"

namespace ingot {
namespace {

/// A type, or the number of the input that has it.
using GivenType = std::variant<TensorType, size_t>;

std::vector<std::string_view> splitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(end + 1, text.size()))) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::optional<int64_t> parseCount(std::string_view digits) {
  const std::optional<int64_t> value = numberIn<int64_t>(digits);
  return value >= 0 ? value : std::nullopt;
}

GivenType parseGivenType(std::string_view text) {
  constexpr std::string_view input = "input";
  if (const std::optional<TensorType> type = parseTensorType(text)) return *type;
  if (const auto position = text.starts_with(input) ? parseCount(text.substr(input.size())) : std::nullopt)
    return static_cast<size_t>(*position);
  usageError("--custom-op-result: '{}' is not a type such as float32:1x4, int8 or input0", text);
}

std::vector<GivenType> parseGivenTypes(std::string_view text) {
  std::vector<GivenType> types;
  for (const std::string_view part : splitAt(text, ',')) types.push_back(parseGivenType(part));
  return types;
}

const std::string* entryFor(const std::map<std::string, std::string>& table, const OperatorNames& names) {
  for (const std::string& name : {names.qualified, names.plain}) {
    if (const auto found = table.find(name); found != table.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace

std::optional<TensorType> parseTensorType(std::string_view text) {
  const std::vector<std::string_view> parts = splitAt(text, ':');
  const std::optional<DType> dtype = dtypeNamed(parts[0]);
  if (!dtype || parts.size() > 2) return std::nullopt;
  TensorType type{*dtype};
  if (parts.size() == 1) return type;
  for (const std::string_view digits : splitAt(parts[1], 'x')) {
    const std::optional<int64_t> extent = parseCount(digits);
    if (!extent) return std::nullopt;
    type.shape.push_back(*extent);
  }
  return type;
}

void checkCustomOptions(const CustomBindings& options) {
  for (const auto& [type, function] : options.functions) {
    if (function.empty() || text::isDigit(function[0]) || !std::ranges::all_of(function, text::isWordCharacter)) {
      usageError("--custom-op: '{}' cannot name a C function", function);
    }
  }
  for (const auto& [name, types] : options.results) parseGivenTypes(types);
}

const std::string* boundFunction(const CustomBindings& options, const OperatorNames& names) {
  return entryFor(options.functions, names);
}

std::string bindingAdvice(std::string_view type) {
  return fmt::format("--custom-op {}=FUNCTION binds it to a C function", type);
}

std::optional<TensorType> givenResultType(const CustomBindings& options, const OperatorNames& names,
                                          std::span<const std::string> resultNames, size_t result,
                                          std::span<const Value> inputs) {
  const auto own = options.results.find(resultNames[result]);
  const bool isOwn = own != options.results.end();
  const std::string* text = isOwn ? &own->second : entryFor(options.results, names);
  if (!text) return std::nullopt;
  const std::vector<GivenType> types = parseGivenTypes(*text);
  const size_t wanted = isOwn ? 1 : resultNames.size();
  if (types.size() != wanted) invalid("--custom-op-result gives {} type(s) for {} result(s)", types.size(), wanted);

  const GivenType& given = types[isOwn ? 0 : result];
  const size_t* input = std::get_if<size_t>(&given);
  if (!input) return std::get<TensorType>(given);
  if (*input >= inputs.size() || !inputs[*input]) invalid("--custom-op-result names input {}, which it lacks", *input);
  return inputs[*input].type();
}

void refuseUntypedResult(std::string_view tensor, std::string_view why) {
  unsupported("the type of its result '{0}' is unknown, as {1}; add --custom-op-result {0}=float32:1x4 or the like",
              tensor, why);
}

void AttributeBudget::spend(size_t elements) {
  constexpr size_t mostAttributes = 1 << 10;
  constexpr size_t mostElements = 1 << 20;
  if (++attributes_ > mostAttributes) unsupported("it has more than {} attributes", mostAttributes);
  elements_ += elements;
  if (elements_ > mostElements) unsupported("its attributes have more than {} elements", mostElements);
}

GraphBuilder::Values addCustomCall(GraphBuilder& builder, CustomCall call, std::span<const Value> inputs) {
  GraphBuilder::Values operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    call.inputs[i].present = static_cast<bool>(inputs[i]);
    if (inputs[i]) operands.push_back(inputs[i]);
  }
  if (call.results.empty()) unsupported("a custom operator needs a result");
  return builder.add(op::Custom{std::make_shared<CustomCall>(std::move(call))}, operands).allResults();
}

std::vector<std::string> notesOnUnusedBindings(const CustomBindings& options, const Graph& graph) {
  std::set<std::string> used;
  forEachNode(graph, [&](const Node& node) {
    if (const auto* custom = node.as<op::Custom>()) used.insert(custom->call->function);
  });
  std::vector<std::string> notes;
  for (const auto& [type, function] : options.functions) {
    if (!used.contains(function)) notes.push_back(fmt::format("the model has no custom operator '{}' to bind", type));
  }
  return notes;
}

}  // namespace ingot
