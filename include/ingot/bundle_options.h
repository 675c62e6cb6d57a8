// What a bundle's header declares, and where its weights go.
#pragma once

#include <cstdint>
#include <string>

namespace ingot {

enum class BundleApi : uint8_t {
  Static,   ///< Sizes and offsets are macros.
  Dynamic,  ///< They are in the object, as NAME_config.
};

/// A build system that takes the bundle's folder as a library.
enum class Package : uint8_t { None, Zephyr, EspIdf, Arduino, PlatformIo };

struct WeightsOptions {
  bool binary = true;  ///< NAME.weights.bin
  bool text = true;    ///< NAME.weights.txt, with the static API.
  bool embed = false;  ///< In the object, as the array NAME_weights.
  /// Of the embedded array, if not one among the read-only data.
  std::string section;
};

struct BundleOptions {
  BundleApi api = BundleApi::Static;
  WeightsOptions weights;
  /// Of the code, if not the usual one.
  std::string codeSection;
  /// Raises the alignment of the regions and of each input and output to this power of two.
  int64_t alignment = 1;
  /// The header lists the constants too.
  bool verboseHeader = false;
  /// Appended to the header, inside its guard.
  std::string headerText;
  /// Adds NAME_instance.h and NAME_instance.c: one instance of the model in static memory.
  bool wrapper = false;
  /// Adds NAME.html.
  bool report = false;
  /// Follows Glow where Ingot otherwise differs: the prototype, the header's macros and comments, and
  /// the set of files and exported symbols.
  bool glowConventions = false;
  /// Off, there is no NAME_reset: states count among the inputs, and the caller gives them their first values.
  bool resetEntry = true;
  /// Adds what that system needs. The code is then assembly, unless it is C, and there is a wrapper.
  Package package = Package::None;
};

}  // namespace ingot
