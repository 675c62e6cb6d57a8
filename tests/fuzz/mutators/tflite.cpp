#include <algorithm>
#include <array>

#include "fuzz/mutators/editable_generated.h"
#include "fuzz/mutators/mutators.h"

namespace ingot::fuzz {
namespace {

using editable::ElementType;

/// By `ElementType`; 0 where the size of the data does not follow from the shape.
constexpr std::array<size_t, 17> typeWidths = {4, 2, 4, 1, 8, 0, 1, 2, 8, 1, 8, 0, 8, 0, 0, 4, 2};

size_t widthOf(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return index < typeWidths.size() ? typeWidths[index] : 0;
}

/// Changes one subgraph, which has tensors and operators.
class TfliteMutator {
 public:
  TfliteMutator(editable::ModelT& model, editable::SubgraphT& graph, Dice& dice)
      : model_(model),
        graph_(graph),
        dice_(dice),
        tensor_(*dice.pick(graph.tensors)),
        op_(*dice.pick(graph.operators)) {}

  void mutate() {
    switch (dice_.below(13)) {
      case 0:
      case 1: replaceExtent(); break;
      case 2: changeType(); break;
      case 3: changeOperator(); break;
      case 4:
      case 5: changeOperands(); break;
      case 6:
      case 7: changeData(); break;
      case 8:
      case 9: changeQuantization(); break;
      case 10: changeRarity(); break;
      default: dice_.changeList(tensor_.shape);
    }
    if (!dice_.oneIn(20)) fitData();
  }

 private:
  std::vector<uint8_t>* dataOf(const editable::TensorT& tensor) {
    return tensor.buffer > 0 && tensor.buffer < model_.buffers.size() ? &model_.buffers[tensor.buffer]->data : nullptr;
  }

  /// Operands must agree on extents, so all that were equal change together.
  void replaceExtent() {
    if (tensor_.shape.empty()) return;
    const int32_t old = dice_.pick(tensor_.shape);
    const auto extent = static_cast<int32_t>(dice_.integer(old));
    for (auto& tensor : graph_.tensors) std::ranges::replace(tensor->shape, old, extent);
  }

  void changeType() {
    const ElementType old = tensor_.type;
    tensor_.type = static_cast<ElementType>(dice_.below(static_cast<size_t>(ElementType::MAX) + 1));
    if (dice_.oneIn(2)) return;
    for (auto& tensor : graph_.tensors) tensor->type = tensor->type == old ? tensor_.type : tensor->type;
  }

  void changeOperator() {
    if (op_.code >= model_.codes.size()) return;
    editable::OperatorCodeT& code = *model_.codes[op_.code];
    code.small_builtin = 0;
    code.builtin = static_cast<editable::Builtin>(dice_.below(static_cast<size_t>(editable::Builtin::RIGHT_SHIFT) + 1));
  }

  void changeOperands() {
    const std::array lists = {&op_.inputs,  &op_.inputs,        &op_.inputs,    &op_.inputs,
                              &op_.outputs, &op_.intermediates, &graph_.inputs, &graph_.outputs};
    std::vector<int32_t>& list = *dice_.pick(lists);
    if (list.empty() || dice_.oneIn(3)) return dice_.changeLength(list);
    dice_.pick(list) = static_cast<int32_t>(dice_.below(graph_.tensors.size() + 1)) - 1;
  }

  void changeData() {
    std::vector<uint8_t>* data = op_.custom_options.empty() || dice_.oneIn(2) ? dataOf(tensor_) : &op_.custom_options;
    if (!data) return;
    const size_t width =
        data == &op_.custom_options ? size_t{1} << dice_.below(3) : std::max<size_t>(widthOf(tensor_.type), 1);
    dice_.changeElement(std::as_writable_bytes(std::span(*data)), width, tensor_.type == ElementType::FLOAT32);
  }

  void changeQuantization() {
    if (!tensor_.quantization) {
      tensor_.quantization = std::make_unique<editable::QuantizationT>();
      tensor_.quantization->scales = {0.5};
      tensor_.quantization->zero_points = {0};
      return;
    }
    editable::QuantizationT& quantization = *tensor_.quantization;
    switch (quantization.scales.empty() ? 0 : dice_.below(8)) {
      case 0: dice_.changeLength(quantization.scales); break;
      case 1: tensor_.quantization.reset(); break;
      case 2: quantization.axis = static_cast<int32_t>(dice_.integer(quantization.axis)); break;
      case 3:
      case 4: dice_.changeList(quantization.zero_points); break;
      default: dice_.pick(quantization.scales) = dice_.real();
    }
  }

  void changeRarity() {
    if (tensor_.sparsity)
      return dice_.changeList(dice_.oneIn(2) ? tensor_.sparsity->traversal_order : tensor_.sparsity->blocked_axes);
    switch (dice_.below(4)) {
      case 0: tensor_.is_variable = !tensor_.is_variable; break;
      case 1: dice_.changeList(tensor_.shape_signature); break;
      case 2: std::swap(dice_.pick(graph_.operators), dice_.pick(graph_.operators)); break;
      default: swapInputAndConstant();
    }
  }

  void swapInputAndConstant() {
    const auto input = static_cast<int32_t>(dice_.below(graph_.tensors.size()));
    if (std::erase(graph_.inputs, input) == 0) return graph_.inputs.push_back(input);
    graph_.tensors[input]->buffer = static_cast<uint32_t>(model_.buffers.size());
    model_.buffers.emplace_back(std::make_unique<editable::BufferT>())->data = {1, 0, 0, 0};
  }

  void fitData() {
    for (auto& tensor : graph_.tensors) {
      std::vector<uint8_t>* data = dataOf(*tensor);
      const size_t width = widthOf(tensor->type);
      if (data && width > 0 && !tensor->sparsity) stretch(*data, dataBytes(tensor->shape, width));
    }
  }

  editable::ModelT& model_;
  editable::SubgraphT& graph_;
  Dice& dice_;
  editable::TensorT& tensor_;
  editable::OperatorT& op_;
};

/// The verifier lets a union have a type but no value, which cannot be written back.
void dropEmptyUnions(editable::SubgraphT& graph) {
  const auto drop = [](auto& choice) {
    if (!choice.value) choice.Reset();
  };
  for (auto& op : graph.operators) {
    drop(op->options);
    drop(op->more_options);
  }
  for (auto& tensor : graph.tensors) {
    if (tensor->quantization) drop(tensor->quantization->details);
    for (size_t i = 0; tensor->sparsity && i < tensor->sparsity->levels.size(); ++i) {
      drop(tensor->sparsity->levels[i]->segments);
      drop(tensor->sparsity->levels[i]->indices);
    }
  }
}

/// There are too many kinds of options to name, so this changes a field where it lies in a newly written file.
void changeOption(std::span<uint8_t> file, Dice& dice) {
  const auto& graphs = *editable::GetModel(file.data())->subgraphs();
  const auto* operators = graphs.Get(dice.below(graphs.size()))->operators();
  if (!operators || operators->size() == 0) return;
  const auto* options =
      static_cast<const flatbuffers::Table*>(operators->Get(dice.below(operators->size()))->options());
  if (!options) return;
  const size_t fields = flatbuffers::ReadScalar<flatbuffers::voffset_t>(options->GetVTable()) / 2 - 2;
  const uint8_t* field = fields == 0 ? nullptr : options->GetAddressOf(4 + 2 * dice.below(fields));
  if (!field) return;
  const size_t position = field - file.data();
  const size_t width = position % 4 == 0 && position + 4 <= file.size() ? 4 : 1;
  dice.changeElement(std::as_writable_bytes(file.subspan(position, width)), width, dice.oneIn(4));
}

}  // namespace

std::optional<std::string> mutateTflite(std::string_view file, Dice& dice) {
  const std::vector<uint8_t> aligned(file.begin(), file.end());
  flatbuffers::Verifier verifier(aligned.data(), aligned.size(), 64, 10'000);
  if (!editable::VerifyModelBuffer(verifier)) return std::nullopt;
  const std::unique_ptr<editable::ModelT> model = editable::UnPackModel(aligned.data());
  if (model->subgraphs.empty()) return std::nullopt;
  for (auto& subgraph : model->subgraphs) dropEmptyUnions(*subgraph);
  editable::SubgraphT& graph = *dice.pick(model->subgraphs);
  if (graph.tensors.empty() || graph.operators.empty()) return std::nullopt;

  const bool changesOption = dice.oneIn(5);
  if (!changesOption) TfliteMutator(*model, graph, dice).mutate();
  flatbuffers::FlatBufferBuilder builder;
  builder.ForceDefaults(true);
  editable::FinishModelBuffer(builder, editable::Model::Pack(builder, model.get()));
  const std::span<uint8_t> written(builder.GetBufferPointer(), builder.GetSize());
  if (changesOption) changeOption(written, dice);
  return std::string(written.begin(), written.end());
}

}  // namespace ingot::fuzz
