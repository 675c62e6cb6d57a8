// An ONNX file as a tree of fields that can be changed freely. Field numbers are those of onnx.proto.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::fuzz {

struct Field {
  enum class Kind : uint8_t {
    Integer,
    Float,
    Double,
    Bytes,
    // Messages.
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    Sparse,
    Port,
    Type,
    TensorType,
    Shape,
    Dimension,
    Plain,
  };

  uint32_t number = 0;
  Kind kind = Kind::Integer;
  int64_t bits = 0;
  std::string bytes;
  std::vector<Field> fields;

  bool isMessage() const { return kind >= Kind::Model; }
  /// Null if there is none.
  Field* find(uint32_t wanted);
};

std::optional<Field> parseOnnx(std::string_view file);
std::string serialize(const Field& message);

}  // namespace ingot::fuzz
