#include <algorithm>
#include <array>
#include <bit>

#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/onnx_tree.h"
#include "import/onnx/import_onnx.h"

namespace ingot::fuzz {
namespace {

using Kind = Field::Kind;

constexpr int64_t float32Code = 1;
/// By the code of the element type.
constexpr std::array<size_t, 14> elementWidths = {1, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8};

size_t widthOf(const Field* code) {
  return code && code->bits >= 0 && code->bits < std::ssize(elementWidths) ? elementWidths[code->bits] : 1;
}

void collectMessages(Field& message, std::vector<Field*>& all) {
  all.push_back(&message);
  for (Field& field : message.fields) {
    if (field.isMessage()) collectMessages(field, all);
  }
}

std::vector<Field*> messagesOf(Field& model, std::initializer_list<Kind> kinds) {
  std::vector<Field*> all;
  collectMessages(model, all);
  std::erase_if(all, [&](const Field* message) { return std::ranges::count(kinds, message->kind) == 0; });
  return all;
}

void setField(Field& message, Field field) {
  std::erase_if(message.fields, [&](const Field& old) { return old.number == field.number; });
  message.fields.push_back(std::move(field));
}

class OnnxMutator {
 public:
  OnnxMutator(Field& model, Dice& dice) : model_(model), dice_(dice) {}

  void mutate() {
    switch (dice_.below(14)) {
      case 0:
      case 1: replaceEverywhere({{Kind::Tensor, 1}, {Kind::Dimension, 1}}, dice_.integer(2)); break;
      case 2: replaceEverywhere({{Kind::Tensor, 2}, {Kind::TensorType, 1}}, 1 + dice_.below(13)); break;
      case 3: changeOperator(); break;
      case 4:
      case 5: changeOperand(); break;
      case 6:
      case 7: changeData(); break;
      case 8: changeFieldOf({Kind::Node, Kind::Shape, Kind::Tensor}); break;
      case 9: changeFieldOf({Kind::Dimension, Kind::TensorType}); break;
      case 10: changeFieldOf({Kind::Graph, Kind::Function, Kind::Plain, Kind::Sparse, Kind::Port}); break;
      case 11: changeFieldOf({Kind::Shape}); break;
      default: changeFieldOf({Kind::Attribute});
    }
    if (!dice_.oneIn(20)) fitData();
  }

  /// Takes an attribute, an operand or a node of another model.
  void borrow(Field& donor) {
    Field* node = any(model_, {Kind::Node});
    Field* other = any(donor, {Kind::Node});
    if (!node || !other || other->fields.empty()) return;
    Field* tensor = any(model_, {Kind::Tensor});
    Field* otherTensor = any(donor, {Kind::Tensor});
    if (tensor && otherTensor && tensor->find(8) && dice_.oneIn(3)) {
      setField(*otherTensor, *tensor->find(8));
      tensor->fields = otherTensor->fields;
      return;
    }
    if (dice_.oneIn(2)) {
      if (const Field* attribute = any(donor, {Kind::Attribute})) node->fields.push_back(*attribute);
      return;
    }
    const auto isOperand = [](const Field& field) { return field.number <= 2; };
    std::erase_if(node->fields, std::not_fn(isOperand));
    std::ranges::remove_copy_if(other->fields, std::back_inserter(node->fields), isOperand);
  }

 private:
  Field* any(Field& model, std::initializer_list<Kind> kinds) {
    std::vector<Field*> all = messagesOf(model, kinds);
    return all.empty() ? nullptr : dice_.pick(all);
  }

  /// Operands must agree on extents and types, so all that were equal change together.
  void replaceEverywhere(std::initializer_list<std::pair<Kind, uint32_t>> places, int64_t value) {
    std::vector<int64_t*> numbers;
    for (const auto& [kind, number] : places) {
      for (Field* message : messagesOf(model_, {kind})) {
        for (Field& field : message->fields) {
          if (field.number == number) numbers.push_back(&field.bits);
        }
      }
    }
    if (numbers.empty()) return;
    const int64_t old = *dice_.pick(numbers);
    for (int64_t* number : numbers) *number = *number == old ? value : *number;
  }

  void changeOperator() {
    static const std::vector<OnnxOperatorInfo> operators = supportedOnnxOperators();
    Field* node = any(model_, {Kind::Node});
    if (!node) return;
    const OnnxOperatorInfo& chosen = dice_.pick(operators);
    setField(*node, {4, Kind::Bytes, 0, std::string(chosen.name)});
    setField(*node, {7, Kind::Bytes, 0, std::string(chosen.domain)});
  }

  void changeOperand() {
    std::vector<std::string> names = {""};
    for (Field* message : messagesOf(model_, {Kind::Node, Kind::Tensor, Kind::Port})) {
      const Field* name = message->find(message->kind == Kind::Node ? 2 : message->kind == Kind::Tensor ? 8 : 1);
      if (name) names.push_back(name->bytes);
    }
    Field* node = any(model_, {Kind::Node});
    if (!node || node->fields.empty()) return;
    if (Field& field = dice_.pick(node->fields); field.number == 1) {
      field.bytes = dice_.pick(names);
    } else {
      node->fields.push_back({1, Kind::Bytes, 0, dice_.pick(names)});
    }
  }

  void changeData() {
    Field* tensor = any(model_, {Kind::Tensor});
    if (!tensor || !tensor->find(2) || !tensor->find(9)) return;
    const Field* code = tensor->find(2);
    dice_.changeElement(std::as_writable_bytes(std::span(tensor->find(9)->bytes)), widthOf(code),
                        code->bits == float32Code);
  }

  void changeFieldOf(std::initializer_list<Kind> kinds) {
    Field* message = any(model_, kinds);
    if (!message || message->fields.empty()) return;
    Field& field = dice_.pick(message->fields);
    if (field.isMessage() || dice_.oneIn(4)) {
      dice_.changeLength(message->fields);
    } else if (field.kind == Kind::Bytes) {
      std::vector<char> letters(field.bytes.begin(), field.bytes.end());
      dice_.changeLength(letters);
      field.bytes.assign(letters.begin(), letters.end());
    } else {
      field.bits = field.kind == Kind::Float ? std::bit_cast<uint32_t>(dice_.real()) : dice_.integer(field.bits);
    }
  }

  void fitData() {
    for (Field* tensor : messagesOf(model_, {Kind::Tensor})) {
      std::vector<int64_t> shape;
      for (const Field& field : tensor->fields) {
        if (field.number == 1) shape.push_back(field.bits);
      }
      const Field* code = tensor->find(2);
      const bool packed = code && code->bits >= std::ssize(elementWidths);
      if (Field* data = tensor->find(9); data && !packed) stretch(data->bytes, dataBytes(shape, widthOf(code)));
    }
  }

  Field& model_;
  Dice& dice_;
};

}  // namespace

std::optional<std::string> mutateOnnx(std::string_view file, std::string_view donor, Dice& dice) {
  std::optional<Field> model = parseOnnx(file);
  if (!model) return std::nullopt;
  OnnxMutator mutator(*model, dice);
  if (std::optional<Field> other = parseOnnx(donor); other && dice.oneIn(3)) {
    mutator.borrow(*other);
  } else {
    mutator.mutate();
  }
  return serialize(*model);
}

}  // namespace ingot::fuzz
