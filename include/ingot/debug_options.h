// Ways to see inside a bundle as it runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

struct LayerChoice {
  bool enabled = false;
  /// Each is a layer's id, a kind of layer, or a name of the model's; none stands for all layers.
  std::vector<std::string> only;
};

/// What an instrumented bundle calls before and after a layer.
enum class Callbacks : uint8_t {
  Ingot,  ///< NAME_before_layer and NAME_after_layer, which NAME.layers.jsonl explains.
  Glow,   ///< glow_instrument_before and glow_instrument_after, which `BundleInfo::glowInstrumentInfo` explains.
};

/// Glow's -instrument-debug: the object itself prints or saves its layers' operands, and so needs the C library.
struct GlowDumpOptions {
  enum class Format : uint8_t { Console, Bin, Txt, RawBin, RawTxt };

  LayerChoice layers;
  Format format = Format::Console;
  /// The object holds it as it is given. It must exist when the bundle runs.
  std::string folder = "debug";
};

struct DebugOptions {
  /// Writes the program's text beside the bundle, and DWARF that refers to it.
  bool debugInfo = false;
  LayerChoice instrument;
  Callbacks callbacks = Callbacks::Ingot;
  /// Each of these two enables `instrument`, and adds NAME_observer.c with callbacks that do the job: to print a line
  /// for each layer, and to save its operands in this folder as .npy files.
  bool trace = false;
  std::string tensorFolder;
  GlowDumpOptions glowDumps;
};

}  // namespace ingot
