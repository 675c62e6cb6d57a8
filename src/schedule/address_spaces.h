// The memory that a bundle's caller owns, and how an entry is told where it is.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

/// A position in `Regions::spaces`. Every program has these three, and may have more.
enum class Region : uint8_t { Constants, Mutable, Activations };

struct AddressSpace {
  /// What lasts from one call to the next.
  enum class Keeps : uint8_t {
    Constants,  ///< It is only read. Entries store equal contents once.
    Values,     ///< Each entry has a range of its own.
    Nothing,    ///< Entries take turns in it.
  };

  Region region;
  Keeps keeps;
  std::string name;       ///< In the listing and the manifest.
  std::string parameter;  ///< In C and in a debugger.
  std::string sizeMacro;  ///< After the bundle's prefix.
  int64_t bytes = 0;

  bool isConstant() const { return keeps == Keeps::Constants; }
};

std::vector<AddressSpace> defaultAddressSpaces();

struct Regions {
  std::vector<AddressSpace> spaces = defaultAddressSpaces();
  int64_t alignment = 1;  ///< Of each one's start.

  AddressSpace& operator[](Region region) { return spaces[static_cast<size_t>(region)]; }
  const AddressSpace& operator[](Region region) const { return spaces[static_cast<size_t>(region)]; }

  /// The bytes of those that are constant, and of the others.
  int64_t flash() const;
  int64_t ram() const;
};

/// An entry's parameters are all pointers, and its result is an `int`.
struct Parameter {
  enum class Kind : uint8_t { Region, ParallelFor, Pool };

  Kind kind;
  std::string name;
  std::string declaration;  ///< In C.
};

/// The regions come first, in their order.
using Signature = std::vector<Parameter>;

Signature signatureOf(const Regions& regions, bool isParallel);

}  // namespace ingot
