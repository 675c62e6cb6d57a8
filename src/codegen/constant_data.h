#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/scalar.h"
#include "support/bytes.h"

namespace ingot {

/// A constant of C: an integer, an array of bytes, a struct, or a pointer to another that has no name.
struct Datum {
  using Fields = std::vector<Datum>;
  using Pointer = std::shared_ptr<const Datum>;

  std::variant<Scalar, SharedBytes, Fields, Pointer> value;
  /// Of `Fields` that are an array of structs: their name in the header.
  std::string itemType;

  static Datum pointerTo(Datum target) { return {std::make_shared<const Datum>(std::move(target))}; }
  /// A `const char*`.
  static Datum text(std::string_view characters);
};

/// A constant that the object exports.
struct DataSymbol {
  std::string name;
  Datum value;
  int64_t alignment = 1;  ///< If more than its type's.
  std::string section;    ///< Empty for the read-only data.
  /// In C, without the initialiser.
  std::string declaration;
};

}  // namespace ingot
