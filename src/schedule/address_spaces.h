// The memory that a bundle's caller owns, and how an entry is told where it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/types.h"

namespace ingot {

/// A position in `Regions::spaces`. Every program is scheduled in these three. Banks may then take the place of the
/// last two, and regions of ports follow.
enum class Region : uint8_t { Constants, Mutable, Activations };

struct AddressSpace {
  /// What lasts from one call to the next.
  enum class Keeps : uint8_t {
    Constants,  ///< It is only read. Entries store equal contents once.
    Values,     ///< Each entry has a range of its own.
    Nothing,    ///< Entries take turns in it.
    Input,      ///< It is one port of one entry, and may lie elsewhere in each call.
    Output,
  };

  Region region;
  Keeps keeps;
  std::string name;       ///< In the listing and the manifest.
  std::string parameter;  ///< In C and in a debugger.
  std::string sizeMacro;  ///< After the bundle's prefix.
  int64_t bytes = 0;
  /// Of a bank.
  std::optional<int64_t> capacity;
  /// A port is aligned only as its elements.
  DType element = DType::U8;

  bool isConstant() const { return keeps == Keeps::Constants; }
  bool isBank() const { return capacity.has_value(); }
  bool isPort() const { return keeps == Keeps::Input || keeps == Keeps::Output; }
  bool isRam() const { return keeps == Keeps::Values || keeps == Keeps::Nothing; }
};

std::vector<AddressSpace> defaultAddressSpaces();
AddressSpace bankSpace(Region region, const std::string& name, int64_t capacity);
AddressSpace portSpace(Region region, AddressSpace::Keeps direction, const std::string& parameter,
                       const TensorType& type);

struct Regions {
  std::vector<AddressSpace> spaces = defaultAddressSpaces();
  int64_t alignment = 1;  ///< Of each one's start.

  AddressSpace& operator[](Region region) { return spaces[static_cast<size_t>(region)]; }
  const AddressSpace& operator[](Region region) const { return spaces[static_cast<size_t>(region)]; }

  Region next() const { return static_cast<Region>(spaces.size()); }
  bool hasBanks() const { return (*this)[Region::Mutable].isBank(); }
  /// All but the ports: those that the entries of a bundle have in common.
  std::vector<AddressSpace> shared() const;

  int64_t bytesKeeping(AddressSpace::Keeps keeps) const;
  /// Ports count as neither.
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

Signature signatureOf(const std::vector<AddressSpace>& spaces, bool isParallel);

}  // namespace ingot
