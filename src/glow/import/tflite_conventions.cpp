#include <algorithm>
#include <cmath>

#include "glow/import/dialect.h"
#include "import/tflite/calls.h"
#include "import/tflite/constants.h"
#include "import/tflite/custom.h"
#include "import/tflite/model.h"
#include "support/error.h"

namespace ingot::glow {
namespace {

using tflite::Encoding;
using tflite::Operator;
using tflite::Subgraph;
using tflite::TensorInfo;

constexpr double usualSampleRate = 16000;

void renameTensor(TensorInfo& tensor, const std::string& name) {
  tensor.name = name;
  if (tensor.supportedEncoding) tensor.supportedEncoding->tensor = name;
}

/// Turns one operator into those that stand for it.
class OperatorAdapter {
 public:
  OperatorAdapter(Subgraph& graph, bool isMain, Operator op, std::vector<std::string>& notes)
      : graph_(graph), isMain_(isMain), op_(std::move(op)), notes_(notes) {}

  void adapt(const GlowModelOptions& glow, const ImportOptions& options) && {
    if (op_.name == "CONV_2D" || op_.name == "DEPTHWISE_CONV_2D" || op_.name == "FULLY_CONNECTED") checkBias(glow);
    if (op_.name == "SOFTMAX" && glow.floatSoftmax) computeInFloat();
    if (op_.name == "CUSTOM:TFLite_Detection_PostProcess") countInIntegers();
    if (op_.name == "CUSTOM:Mfcc") chooseSampleRate(glow.mfccSampleRate);
    if (options.ports.uint8AsInt8 && tflite::isBoundToFunction(options.customOperators, op_)) passAsInt8();
    graph_.operators.push_back(op_);
    graph_.operators.insert(graph_.operators.end(), after_.begin(), after_.end());
  }

 private:
  /// Null unless the operand is there, and is an integer with scales.
  const Encoding* scaled(const std::vector<int>& operands, size_t index) const {
    if (index >= operands.size() || operands[index] < 0) return nullptr;
    const std::optional<Encoding>& encoding = graph_.tensors[operands[index]].supportedEncoding;
    return encoding && !encoding->scales.empty() ? &*encoding : nullptr;
  }

  /// A new tensor without contents, of the same shape as `like`.
  int addTensor(int like, std::string_view role, Encoding encoding) {
    TensorInfo tensor = graph_.tensors[like];
    tensor.data = {};
    tensor.supportedEncoding = std::move(encoding);
    renameTensor(tensor, fmt::format("{}.{}", tensor.name, role));
    graph_.tensors.push_back(std::move(tensor));
    return static_cast<int>(graph_.tensors.size()) - 1;
  }

  void convertInput(size_t index, const char* conversion, const Encoding& encoding) {
    const int original = op_.inputs[index];
    op_.inputs[index] = addTensor(original, conversion, encoding);
    graph_.operators.push_back({conversion, {original}, {op_.inputs[index]}, {}, op_.stored});
  }

  void quantizeOutput(size_t index, const Encoding& computedAs) {
    const int original = op_.outputs[index];
    op_.outputs[index] = addTensor(original, "unconverted", computedAs);
    after_.push_back({"QUANTIZE", {op_.outputs[index]}, {original}, {}, op_.stored});
  }

  /// If `old` is an output of the model, the other takes its place and its name.
  void replaceGraphOutput(int old, int other) {
    if (!isMain_ || std::ranges::count(graph_.outputs, old) == 0) return;
    std::swap(graph_.tensors[old].name, graph_.tensors[other].name);
    std::ranges::replace(graph_.outputs, old, other);
  }

  void computeInFloat() {
    if (!scaled(op_.inputs, 0) || !scaled(op_.outputs, 0)) return;
    const int quantized = op_.outputs[0];
    convertInput(0, "DEQUANTIZE", {});
    quantizeOutput(0, {});
    replaceGraphOutput(quantized, op_.outputs[0]);
  }

  /// Glow gives the classes and the count as int32, where TFLite has floats.
  void countInIntegers() {
    if (op_.outputs.size() != 4) return;
    for (const int real : {op_.outputs[1], op_.outputs[3]}) {
      const int whole = addTensor(real, "CAST", {.dtype = DType::I32});
      after_.push_back({"CAST", {real}, {whole}, {}, op_.stored});
      replaceGraphOutput(real, whole);
    }
  }

  /// Glow has no uint8 tensors left, so a callback that was written for it reads and writes int8.
  void passAsInt8() {
    const auto asInt8 = [](const Encoding* encoding) -> std::optional<Encoding> {
      if (!encoding || encoding->dtype != DType::U8 || encoding->perChannel()) return {};
      return Encoding{{}, DType::I8, encoding->scales, {encoding->zeroPoint() + INT8_MIN}};
    };
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      if (const auto encoding = asInt8(scaled(op_.inputs, i))) convertInput(i, "QUANTIZE", *encoding);
    }
    for (size_t i = 0; i < op_.outputs.size(); ++i) {
      if (const auto encoding = asInt8(scaled(op_.outputs, i))) quantizeOutput(i, *encoding);
    }
  }

  void replaceByConstant(size_t input, int like, const Tensor& contents) {
    op_.inputs.resize(std::max(op_.inputs.size(), input + 1));
    op_.inputs[input] = addTensor(like, "constant", {.dtype = contents.dtype()});
    graph_.tensors.back().shape = contents.shape();
    graph_.tensors.back().data = contents.data();
  }

  void chooseSampleRate(std::optional<double> given) {
    if (op_.inputs.empty() || op_.inputs[0] < 0) return;
    const bool isStored = op_.inputs.size() > 1 && op_.inputs[1] >= 0 && graph_.tensors[op_.inputs[1]].data.size() > 0;
    if (isStored && !given) return;
    const Scalar rate = Scalar::ofReal(DType::F32, given.value_or(usualSampleRate));
    replaceByConstant(1, op_.inputs[0], Tensor::filled({}, rate));
  }

  /// For each channel, the bias's scale divided by that of the sums. Empty unless the layer is quantised.
  std::vector<double> biasRatios() const {
    const Encoding* input = scaled(op_.inputs, 0);
    const Encoding* filter = scaled(op_.inputs, 1);
    const Encoding* bias = scaled(op_.inputs, 2);
    if (!input || !filter || !bias) return {};
    std::vector<double> ratios;
    for (size_t i = 0; i < std::max(filter->scales.size(), bias->scales.size()); ++i) {
      const float wanted = input->scales[0] * filter->scales[i % filter->scales.size()];
      const float found = bias->scales[i % bias->scales.size()];
      ratios.push_back(found == wanted ? 1 : double{found} / wanted);
    }
    return ratios;
  }

  /// TFLite's kernels add the bias as it is stored, whatever its scale says.
  void checkBias(const GlowModelOptions& options) {
    const std::vector<double> ratios = biasRatios();
    const auto isOff = [&](double ratio) { return ratio != 1 && !(std::abs(ratio - 1) < options.biasScaleError); };
    const auto off = std::ranges::find_if(ratios, isOff);
    if (off == ratios.end()) return;

    const TensorInfo& bias = graph_.tensors[op_.inputs[2]];
    const std::string finding = fmt::format(
        "the scale of the bias '{}' has a relative error of {:.3g} against its layer's "
        "input scale times its filter scale",
        bias.name, std::abs(*off - 1));
    if (options.biasScaleErrorIsFatal) {
      invalid("{}; raise -tflite-bias-scale-check-max-error, or give -tflite-bias-scale-check-throw-error=false",
              finding);
    }
    if (bias.data.size() == 0) unsupported("{}, and only a constant bias can be rescaled", finding);
    notes_.push_back(finding + ", so the bias is rescaled");
    const Tensor stored = tflite::readConstant(bias);
    replaceByConstant(2, op_.inputs[2], Tensor::generate(stored.type(), [&](int64_t i) {
                        const double ratio = ratios[i % ratios.size()];
                        return Scalar::ofReal(DType::F64, std::round(stored.at(i).to(DType::F64).real() * ratio));
                      }));
  }

  Subgraph& graph_;
  bool isMain_;
  Operator op_;
  std::vector<Operator> after_;
  std::vector<std::string>& notes_;
};

}  // namespace

void adaptModel(tflite::Model& model, const GlowModelOptions& glow, const ImportOptions& options,
                std::vector<std::string>& notes) {
  Subgraph& main = model.subgraphs[model.chosen.subgraph];
  for (size_t index = 0; TensorInfo& tensor : main.tensors) {
    // Glow takes an open dimension as it was when the model was saved.
    tensor.signature.clear();
    tensor.rankIsOpen = false;
    if (!tensor.stored->name() || tensor.stored->name()->size() == 0) renameTensor(tensor, "A");
    if (glow.renameTensors) renameTensor(tensor, fmt::format("tensor{}", index++));
  }
  for (const int index : tflite::subgraphsReachedFrom(model, model.chosen.subgraph)) {
    Subgraph& graph = model.subgraphs[index];
    for (Operator& op : std::exchange(graph.operators, {}))
      OperatorAdapter(graph, &graph == &main, std::move(op), notes).adapt(glow, options);
  }
}

}  // namespace ingot::glow
