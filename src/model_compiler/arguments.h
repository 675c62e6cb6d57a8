// What Glow's command line says, and the flags that fill it in.
#pragma once

#include <string>
#include <vector>

#include "ingot/options.h"
#include "model_compiler/flag_set.h"

namespace ingot::model_compiler {

/// What needs the other flags to be understood. The rest goes straight into `CompileOptions::target`.
struct TargetArguments {
  std::vector<std::string> features;
  TargetOptions::FloatAbi floatAbi = TargetOptions::FloatAbi::Default;
};

struct CodeArguments {
  bool saveAssembly = false;
  std::string compiler;
  std::vector<std::string> compilerOptions;
  std::string optimizer;
  std::vector<std::string> objects;
};

struct DumpArguments {
  /// Graphviz files.
  std::string importedGraph;
  std::string tfliteGraph;
  std::string finalGraph;
  /// To standard output.
  bool graph = false;
  bool program = false;
  bool llvmIr = false;
  bool assembly = false;
};

struct QuantizationArguments {
  enum class Schema : uint8_t { Asymmetric, Symmetric, SymmetricWithUint8, PowerOfTwo };

  std::string profile;
  bool convertPlaceholders = false;
  Quantize precision = Quantize::Int8;
  Schema schema = Schema::Asymmetric;
  std::vector<std::string> keptKinds;
  bool assertsAll = false;
  bool calibrates = false;
  bool calibratesConstants = false;
  bool narrowsBias = false;

  bool operator==(const QuantizationArguments&) const = default;
};

struct Arguments {
  std::vector<std::string> models;
  std::string folder;
  std::string backend;
  std::string networkName;
  std::string entryName;
  bool verbose = false;
  bool help = false;
  bool version = false;
  CompileOptions options;
  TargetArguments target;
  CodeArguments code;
  DumpArguments dumps;
  QuantizationArguments quantization;
};

inline constexpr const char* onnxGroup = "ONNX models";
inline constexpr const char* tfliteGroup = "TFLite models";
inline constexpr const char* needlessGroup = "Accepted with a note, since they would not change a bundle's results";

/// Also gives the arguments Glow's defaults.
void addHonouredFlags(FlagSet& flags, Arguments& arguments);
void addUnhonouredFlags(FlagSet& flags);

}  // namespace ingot::model_compiler
