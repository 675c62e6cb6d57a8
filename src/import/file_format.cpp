#include "import/file_format.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "support/error.h"

namespace ingot {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view exportPyTorch = "export it with torch.onnx.export";
constexpr std::string_view exportKeras = "convert it with tf.lite.TFLiteConverter.from_keras_model";
constexpr std::string_view exportSavedModel = "convert it with tf.lite.TFLiteConverter.from_saved_model";

/// A kind of file that is easily mistaken for a model.
struct Impostor {
  size_t offset;
  std::string_view magic;
  std::string_view mention;  ///< Must also occur near the start.
  std::string_view what;
  std::string_view advice;
};

constexpr std::array impostors = {
    Impostor{0, "version https://git-lfs", "", "a Git LFS pointer", "fetch the model with 'git lfs pull'"},
    Impostor{0, "PK\3\4", ".pkl", "a PyTorch archive", exportPyTorch},
    Impostor{0, "PK\3\4", "/data/", "a PyTorch archive", exportPyTorch},
    Impostor{0, "PK\3\4", "config.json", "a Keras model", exportKeras},
    Impostor{0, "PK\3\4", "", "a ZIP archive", "unpack the model from it"},
    Impostor{0, "\x1f\x8b", "", "compressed with gzip", "unpack the model from it"},
    Impostor{0, "\x80\x02", "", "a Python pickle, such as a PyTorch checkpoint", exportPyTorch},
    Impostor{0, "\x80\x04", "", "a Python pickle, such as a PyTorch checkpoint", exportPyTorch},
    Impostor{0, "\x89HDF", "", "an HDF5 file, such as a Keras model", exportKeras},
    Impostor{0, "\x93NUMPY", "", "a NumPy array", "give an ONNX or TFLite model"},
    Impostor{0, "GGUF", "", "a GGUF file", "export the model to ONNX"},
    Impostor{4, "ORTM", "", "in ONNX Runtime's own format", "give the ONNX model that it was made from"},
    Impostor{4, "ET12", "", "an ExecuTorch program", exportPyTorch},
    Impostor{8, "{\"", "\"data_offsets\"", "a safetensors file, which holds only weights", exportPyTorch},
    // Schema version 1, then a meta graph; in ONNX that field is the producer's name.
    Impostor{0, "\x08\x01\x12",
             "\x0a\x05"
             "Const",
             "a TensorFlow SavedModel", exportSavedModel},
    Impostor{0, "\x0a",
             "\x12\x0b"
             "Placeholder",
             "a TensorFlow graph", "convert it with tf.lite.TFLiteConverter"},
};

bool hasAt(std::string_view head, size_t offset, std::string_view magic) {
  return head.size() >= offset && head.substr(offset).starts_with(magic);
}

void refuseImpostors(std::string_view head) {
  for (const Impostor& impostor : impostors) {
    if (hasAt(head, impostor.offset, impostor.magic) && head.find(impostor.mention) != std::string_view::npos) {
      invalid("the file is {}; {}", impostor.what, impostor.advice);
    }
  }
  const auto isControl = [](char c) { return c >= 0 && c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  if (std::ranges::any_of(head, isControl)) return;
  const size_t first = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first != std::string_view::npos && head[first] == '<') {
    invalid("the file is a web page, not a model; download the raw file instead");
  }
  invalid("the file is text, not an ONNX or TFLite model");
}

/// ONNX has no magic number, but its first byte must be the tag of one of a model's fields.
bool mayBeOnnx(std::string_view head) {
  return "\x08\x12\x1a\x22\x28\x32\x3a\x42\x72\xa2\xca"sv.find(head[0]) != std::string_view::npos;
}

}  // namespace

FileFormat formatOf(const SharedBytes& contents, const std::string& signature) {
  constexpr size_t headSize = 1 << 16;
  const std::string_view head = contents.text().substr(0, headSize);
  if (head.empty()) invalid("the file is empty");
  if (hasAt(head, 4, "TFL3")) return FileFormat::Tflite;
  refuseImpostors(head);
  if (!mayBeOnnx(head)) invalid("the file is neither an ONNX nor a TFLite model");
  if (!signature.empty()) invalid("--signature names '{}', but only a TFLite model has signatures", signature);
  return FileFormat::Onnx;
}

void refuseSavedModel(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path / "saved_model.pb", ignored)) {
    invalid("{}: the folder is a TensorFlow SavedModel; {}", path.string(), exportSavedModel);
  }
}

}  // namespace ingot
