#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ingot/bundle_options.h"
#include "ingot/custom_operator_options.h"
#include "ingot/debug_options.h"
#include "ingot/glow_options.h"
#include "ingot/lengths.h"
#include "ingot/memory_options.h"
#include "ingot/model_source.h"
#include "ingot/object_options.h"
#include "ingot/port_options.h"
#include "ingot/quantize.h"
#include "ingot/streams.h"

namespace ingot {

struct ChainedModel;

/// Fixes what a model leaves open.
struct ModelOptions {
  std::map<std::string, int64_t> dimensions;                ///< By symbol.
  std::map<std::string, std::vector<int64_t>> inputShapes;  ///< By input name.
  /// Inputs that become constants, by name: one value for all elements, or one each.
  std::map<std::string, std::vector<double>> inputValues;
  /// An input and the output that feeds it next time. The pair becomes state inside the bundle. With one `*` in each,
  /// it stands for all the pairs that match.
  std::vector<std::pair<std::string, std::string>> states;
  CustomOperatorOptions customOperators;
  PortOptions ports;
  GlowModelOptions glow;
  std::string signature;  ///< Of a TFLite model; by default the first.
  /// Models that follow this one, in order, within the same entry.
  std::vector<ChainedModel> then;
  QuantizeOptions quantize;
  /// Tensors that become inputs, in place of what computes them. Each is NAME, or NAME=TYPE such as "x=float32:1x4".
  std::vector<std::string> cutInputs;
  /// Tensors that take the place of the model's outputs.
  std::vector<std::string> cutOutputs;
  /// The object depends on the model's architecture alone, so that another training of it needs only new weights.
  bool updatable = false;
  /// By symbol: the dimensions whose extents are given at run time.
  std::map<std::string, LengthRange> dimensionRanges;
  /// Inputs that each call takes the next block of.
  std::vector<StreamedInput> streams;
};

/// A model that takes outputs of those before it. The chain's inputs are those that nothing feeds, and its outputs are
/// those that feed nothing.
struct ChainedModel {
  ModelSource model;
  ModelOptions options;
  /// An input of this model, and the output that feeds it. Without any, an output feeds the input of the same name, or
  /// else the only output feeds the only input.
  std::vector<std::pair<std::string, std::string>> feeds;
};

/// A preset, or else a triple; with neither, this machine. The other fields adjust it, in LLVM's terms.
struct TargetOptions {
  /// As GCC's -mfloat-abi.
  enum class FloatAbi : uint8_t { Default, Soft, SoftFp, Hard };
  /// By default, code for an operating system is position independent, and code for a bare machine is not.
  enum class Relocation : uint8_t { Default, Static, Pic };
  /// As GCC's -mcmodel.
  enum class CodeModel : uint8_t { Default, Tiny, Small, Kernel, Medium, Large };

  std::string preset;
  std::string triple;
  std::string cpu;
  std::string features;  ///< Such as "+dotprod,-fp16".
  FloatAbi floatAbi = FloatAbi::Default;
  Relocation relocation = Relocation::Default;
  CodeModel codeModel = CodeModel::Default;
  std::string abi;           ///< As GCC's -mabi, such as "lp64d".
  std::string architecture;  ///< As llc's -march, such as "thumb": it replaces the triple's first part.
};

enum class Optimize : uint8_t { Speed, Ram, Size };

struct CompileOptions {
  ModelOptions model;
  TargetOptions target;
  Optimize optimize = Optimize::Speed;
  /// Asks for the fastest schedule whose mutable region, activations and stack fit this many bytes.
  std::optional<int64_t> ramLimit;
  /// Lets an inference reuse its inputs' memory, as `Optimize::Ram` and `ramLimit` also do.
  bool overwriteInputs = false;
  /// From 1 to 64 adds the entry NAME_parallel, which divides each large layer into at most this many tasks.
  int threads = 0;
  bool removeDeadChannels = true;
  /// Off, every intermediate result keeps its own memory, for a debugger to see.
  bool reuseMemory = true;
  BundleOptions bundle;
  ObjectOptions object;
  DebugOptions debug;
  /// Hears, on the calling thread, of each stage as it begins, in words for people such as "generating code".
  std::function<void(std::string_view stage)> progress;
  /// Asks for the fastest code that fits this many bytes together with its constants.
  std::optional<int64_t> flashLimit;
  /// The inputs that an inference asks ENTRY_read_rows for, and the outputs that it gives to ENTRY_write_rows, a few
  /// rows at a time.
  std::vector<std::string> inputRows;
  std::vector<std::string> outputRows;
  /// An inference calls ENTRY_yield after at most this many modelled cycles, again and again.
  std::optional<int64_t> yieldCycles;
  MemoryOptions memory;
  /// A state that the model concatenates and slices becomes a ring, and loses its dense layout.
  bool ringStates = false;
  /// Entries keep the states of these names in one place. A name may have one `*`.
  std::vector<std::string> sharedStates;
};

}  // namespace ingot
