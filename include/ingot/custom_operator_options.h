// Operators that Ingot does not know, and the application's C functions that compute them.
#pragma once

#include <map>
#include <string>

namespace ingot {

struct CustomOperatorOptions {
  /// Function names, by TFLite's custom code or ONNX's operator type. The latter may follow its domain and a dot.
  std::map<std::string, std::string> functions;
  /// Where the model does not declare them rightly: the type of one result by its tensor's name, or those of all an
  /// operator's results by its type, with commas between. Each is like "float32:1x4", or "input0" for that input's.
  std::map<std::string, std::string> results;
  /// Every other unknown TFLite custom operator calls `glow_tflite_custom_operator`, as in a bundle of Glow's.
  bool glowCallback = false;
};

}  // namespace ingot
