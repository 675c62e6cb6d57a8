// Model files to bundles. Every function here throws `Error`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingot/error.h"
#include "ingot/model_source.h"
#include "ingot/options.h"

namespace ingot {

struct TensorInfo {
  std::string name;
  std::string dtype;  ///< NumPy's name, such as "int8".
  std::vector<int64_t> shape;
  int64_t bytes = 0;
  /// Of a quantised tensor: real = scale * (stored - zeroPoint).
  std::optional<double> scale;
  int64_t zeroPoint = 0;
  std::string signatureName;  ///< Its other name in a TFLite model's signature, if it has one.
  /// Of int64, the strings whose indices they are. Of scores, the classes along the last axis.
  std::vector<std::string> labels;
  /// The axes that may be shorter than `shape` says.
  std::vector<VaryingAxis> varying;
  /// Of the streamed inputs, and of the outputs of a model that has some.
  std::optional<Streaming> streaming;
};

/// Such as "[1, 1..128, 32]".
std::string shapeText(const TensorInfo& tensor);

/// The scalars in which a bundle takes and gives run-time lengths are not among the tensors here.
struct ModelInfo {
  std::string format;  ///< Such as "ONNX, opset 17".
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<TensorInfo> states;
  std::map<std::string, int> operatorCounts;
  int64_t weightBytes = 0;
  int64_t macs = 0;
  std::vector<std::string> notes;  ///< Choices made for the user, such as a batch size of 1.
  std::string signature;           ///< The one that was read, if it is a TFLite model that has any.
  std::vector<std::string> signatures;
  std::optional<QuantizationInfo> quantization;  ///< If Ingot has quantised it.
};

struct EntryInfo {
  std::string name;
  ModelInfo model;
  int64_t macs = 0;  ///< Those left after optimisation.
};

struct BankInfo {
  std::string name;
  int64_t bytes = 0;  ///< Those that the bundle takes.
  int64_t capacity = 0;
};

struct BundleInfo {
  ModelInfo model;  ///< The first entry's, as is `macs`.
  std::string name;
  std::string target;
  int64_t constantBytes = 0;
  int64_t mutableBytes = 0;
  int64_t activationBytes = 0;
  int64_t codeBytes = 0;
  int64_t stackBytes = 0;
  int64_t macs = 0;  ///< Those left after optimisation.
  std::vector<std::string> libmFunctions;
  std::vector<EntryInfo> entries;
  /// The text of instrument-ir.info, with Glow's callbacks. Under Glow's conventions it is not among the files.
  std::string glowInstrumentInfo;
  /// The text of instrument-debug.info, which belongs in the folder of Glow's dumps unless they go to the console.
  std::string glowDumpInfo;
  /// Those that hold an input, an output or a state count among `mutableBytes`, and the others among `activationBytes`.
  std::vector<BankInfo> banks;
  /// Of an updatable bundle. Its weights suit every object that has the same.
  std::optional<int64_t> layoutId;
};

struct Graph;

/// A model that has been read, and quantised if asked, so that its inputs can be prepared before the wait for the
/// compiler. Cheap to copy.
class ParsedModel {
 public:
  explicit ParsedModel(const ModelSource& model, const ModelOptions& options = {});
  /// Quantising runs the model. For that, `context` gives its custom operators, and hears of the progress.
  ParsedModel(const ModelSource& model, const ModelOptions& options, const CompileOptions& context);

  const ModelInfo& info() const { return info_; }

 private:
  friend class Build;

  std::filesystem::path path_;
  /// Those that it was read from.
  std::vector<std::filesystem::path> files_;
  ModelInfo info_;
  std::shared_ptr<const Graph> graph_;
  bool updatable_ = false;
};

ModelInfo inspect(const ModelSource& model, const ModelOptions& options = {});

/// Runs the samples of `options.model.quantize`. The names are those that `QuantizeOptions::ranges` is asked for.
std::vector<TensorRange> measureRanges(const ModelSource& model, const CompileOptions& options);

/// Writes a bundle into `folder`, or leaves that as it was. The name, by default the model file's, is made legal in C.
BundleInfo compile(const ModelSource& model, const std::filesystem::path& folder, const CompileOptions& options = {},
                   const std::string& name = {});

/// One of a bundle's functions.
struct Entry {
  /// Its symbol, made legal in C; by default the model file's name.
  std::string name;
  ModelSource model;
  ModelOptions options;
};

/// As `compile`, for a bundle whose entries share their weights and one activation region. `options.model` is not used.
/// With one entry, its name need not be the bundle's.
BundleInfo compileEntries(const std::vector<Entry>& entries, const std::filesystem::path& folder,
                          const CompileOptions& options = {}, const std::string& name = {});

enum class Stage : uint8_t { Imported, Graph, Program, Llvm, Assembly };

/// The model as text at one stage of its compilation. The text's form may change with any release.
std::string dump(const ModelSource& model, Stage stage, const CompileOptions& options = {});
/// As `dump`, of what `compileEntries` would make. Only the code can be shown for several entries at once.
std::string dumpEntries(const std::vector<Entry>& entries, Stage stage, const CompileOptions& options = {},
                        const std::string& name = {});

struct TargetInfo {
  std::string name;
  std::string description;
};

std::vector<TargetInfo> targets();

}  // namespace ingot
