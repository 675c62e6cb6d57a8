#include "fuzz/mutators/onnx_tree.h"

#include <algorithm>
#include <map>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace ingot::fuzz {
namespace {

using enum Field::Kind;

Field::Kind kindOfDelimited(Field::Kind parent, uint32_t number) {
  static const std::map<std::pair<Field::Kind, uint32_t>, Field::Kind> messages = {
      {{Model, 7}, Graph},      {{Model, 8}, Plain},         {{Model, 25}, Function},   {{Function, 7}, Node},
      {{Function, 9}, Plain},   {{Function, 11}, Attribute}, {{Graph, 1}, Node},        {{Graph, 5}, Tensor},
      {{Graph, 11}, Port},      {{Graph, 12}, Port},         {{Graph, 15}, Sparse},     {{Node, 5}, Attribute},
      {{Attribute, 5}, Tensor}, {{Attribute, 6}, Graph},     {{Attribute, 22}, Sparse}, {{Tensor, 13}, Plain},
      {{Sparse, 1}, Tensor},    {{Sparse, 2}, Tensor},       {{Port, 2}, Type},         {{Type, 1}, TensorType},
      {{TensorType, 2}, Shape}, {{Shape, 1}, Dimension}};
  const auto found = messages.find({parent, number});
  return found == messages.end() ? Bytes : found->second;
}

void parseInto(Field& message, protozero::pbf_reader reader) {
  while (reader.next()) {
    Field& field = message.fields.emplace_back(Field{reader.tag()});
    switch (reader.wire_type()) {
      case protozero::pbf_wire_type::varint: field.bits = reader.get_int64(); break;
      case protozero::pbf_wire_type::fixed32: field = {field.number, Float, reader.get_fixed32()}; break;
      case protozero::pbf_wire_type::fixed64: field = {field.number, Double, reader.get_sfixed64()}; break;
      default:
        field.kind = kindOfDelimited(message.kind, field.number);
        if (field.isMessage()) {
          parseInto(field, reader.get_message());
        } else {
          field.bytes = reader.get_string();
        }
    }
  }
}

}  // namespace

Field* Field::find(uint32_t wanted) {
  const auto found = std::ranges::find(fields, wanted, &Field::number);
  return found == fields.end() ? nullptr : &*found;
}

std::optional<Field> parseOnnx(std::string_view file) {
  Field model{.kind = Model};
  try {
    parseInto(model, {file.data(), file.size()});
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return model.find(7) ? std::optional(std::move(model)) : std::nullopt;
}

std::string serialize(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    switch (field.kind) {
      case Integer: writer.add_int64(field.number, field.bits); break;
      case Float: writer.add_fixed32(field.number, static_cast<uint32_t>(field.bits)); break;
      case Double: writer.add_sfixed64(field.number, field.bits); break;
      case Bytes: writer.add_string(field.number, field.bytes); break;
      default: writer.add_string(field.number, serialize(field));
    }
  }
  return bytes;
}

}  // namespace ingot::fuzz
