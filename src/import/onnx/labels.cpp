#include "import/onnx/labels.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "import/onnx/tensor_reader.h"
#include "import/onnx/wire.h"

namespace ingot::onnx {
namespace {

bool movesElements(const NodeProto& node) {
  static const std::set<std::string_view> types = {"ArrayFeatureExtractor",
                                                   "Concat",
                                                   "Expand",
                                                   "Flatten",
                                                   "Gather",
                                                   "GatherElements",
                                                   "Identity",
                                                   "Reshape",
                                                   "Slice",
                                                   "Split",
                                                   "Squeeze",
                                                   "Transpose",
                                                   "Unsqueeze"};
  return types.contains(node.type);
}

bool encodesStrings(const NodeProto& node) {
  return node.type == "CategoryMapper" || node.type == "LabelEncoder" || node.type == "OneHotEncoder";
}

/// Appends the strings that are new to `labels`, and gives every one's index.
Dims numberStrings(std::span<const std::string_view> strings, std::vector<std::string>& labels) {
  std::unordered_map<std::string_view, int64_t> numbers;
  Dims indices;
  for (const std::string_view text : strings) {
    const auto [entry, isNew] = numbers.try_emplace(text, std::ssize(labels));
    if (isNew) labels.emplace_back(text);
    indices.push_back(entry->second);
  }
  return indices;
}

}  // namespace

Operand constantStrings(GraphBuilder& builder, std::span<const std::string_view> strings, Shape shape) {
  if (elementCount(shape) != std::ssize(strings))
    invalid("{} strings do not fill the shape {}", strings.size(), toString(shape));
  const auto labels = std::make_shared<std::vector<std::string>>();
  Operand operand =
      builder.constant(Tensor::ofIntegers({DType::I64, std::move(shape)}, numberStrings(strings, *labels)));
  operand.labels = labels;
  return operand;
}

std::optional<Operand> readStrings(GraphBuilder& builder, const TensorProto& tensor) {
  if (tensor.sparse) return std::nullopt;
  Shape shape;
  int64_t code = 0;
  std::vector<std::string_view> strings;
  refusingCorruption([&] {
    for (Message message = messageOf(tensor.message); message.next();) {
      switch (message.tag_and_type()) {
        case varint(1):
        case delimited(1): appendIntegers(message, shape); break;
        case varint(2): code = message.get_int64(); break;
        case delimited(6): strings.push_back(readBytes(message)); break;
        default: message.skip();
      }
    }
  });
  if (code != stringTypeCode) return std::nullopt;
  return withContext(fmt::format("tensor '{}'", tensor.name), [&] { return constantStrings(builder, strings, shape); });
}

SharedLabels labelsMovedBy(const NodeProto& node, const Operands& inputs) {
  const auto hasLabels = [](const Operand& input) { return input.labels != nullptr; };
  if (std::ranges::none_of(inputs, hasLabels) || encodesStrings(node) || node.type == "Shape") return nullptr;
  const SharedLabels& labels = inputs[0].labels;
  const auto suits = [&](const Operand& other) {
    return node.type == "Concat" ? other.labels && *other.labels == *labels : !other.labels;
  };
  if (!movesElements(node) || !labels || !std::all_of(inputs.begin() + 1, inputs.end(), suits))
    unsupported("strings can only be moved, encoded, or given out as labels");
  return labels;
}

SharedLabels categoriesOf(const GraphProto& graph, std::string_view input) {
  std::set<std::string_view> carriers = {input};
  std::vector<std::string_view> categories;
  for (const NodeProto& node : graph.nodes) {
    if (node.inputs.empty() || !carriers.contains(node.inputs[0])) continue;
    if (movesElements(node)) carriers.insert(node.outputs.begin(), node.outputs.end());
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.name == "cats_strings" || attribute.name == "classes_strings" || attribute.name == "keys_strings")
        categories.insert(categories.end(), attribute.texts.begin(), attribute.texts.end());
    }
  }
  if (categories.empty()) unsupported("it holds strings, and no encoder lists those that it may hold");
  const auto labels = std::make_shared<std::vector<std::string>>();
  numberStrings(categories, *labels);
  return labels;
}

}  // namespace ingot::onnx
