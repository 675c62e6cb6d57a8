// Protocol Buffers' wire format. A field of an unexpected wire type is skipped, like an unknown one.
#pragma once

#include <cstdint>
#include <string_view>

#include <protozero/pbf_reader.hpp>

#include "graph/types.h"
#include "support/error.h"

namespace ingot::onnx {

using Message = protozero::pbf_reader;

// Labels for a switch over `Message::tag_and_type`.
constexpr uint32_t varint(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::varint); }
constexpr uint32_t fixed32(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed32); }
constexpr uint32_t fixed64(uint32_t field) { return protozero::tag_and_type(field, protozero::pbf_wire_type::fixed64); }
constexpr uint32_t delimited(uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline Message messageOf(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

inline std::string_view readBytes(Message& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

/// The current field is a repeated integer, packed or not.
inline void appendIntegers(Message& message, Dims& values) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) {
    values.push_back(message.get_int64());
    return;
  }
  for (const int64_t value : message.get_packed_int64()) values.push_back(value);
}

template <typename Work>
auto refusingCorruption(const Work& work) {
  try {
    return work();
  } catch (const protozero::exception&) {
    invalid("the ONNX data is truncated or corrupt");
  }
}

}  // namespace ingot::onnx
