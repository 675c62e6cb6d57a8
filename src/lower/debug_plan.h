// What the code generator adds so that one can see inside a bundle. The pointers are into the
// programs, and only for looking up.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernels/code_builder.h"
#include "schedule/observation/visibility.h"

namespace ingot {

struct DebugVariable {
  std::string name;
  Region region = Region::Activations;
  int64_t offset = 0;
  Layout layout;
};

struct StepSource {
  int line = 0;
  std::vector<std::string> labels;
  /// Positions in the function's variables.
  VisibilityChange change;
};

struct FunctionSource {
  int firstLine = 0;
  int lastLine = 0;
  std::vector<DebugVariable> variables;
  /// So many of the first variables have their values from the start.
  size_t placeholders = 0;
};

struct SourceMap {
  std::string file;
  std::unordered_map<const Block*, FunctionSource> functions;
  std::unordered_map<const Step*, StepSource> steps;
};

/// What a probe may use in the function that is being written.
class ProbeWriter {
 public:
  using Helper = std::function<void(const Vals& pointers)>;

  virtual ~ProbeWriter() = default;

  virtual CodeBuilder& code() = 0;
  virtual Val text(std::string_view text) = 0;
  /// An array of `size_t`.
  virtual Val shape(const Shape& shape) = 0;
  /// The function's one array of this name, with room for `perOperand` elements for each operand of any probed call.
  /// Tables of pointers belong here: constant ones would need a writable section in position-independent code.
  virtual Val stackArray(const std::string& name, DType dtype, int64_t fixed, int64_t perOperand) = 0;
  /// Gives a way to call the object's one function of this name, which takes pointers to bytes.
  virtual Helper helper(const std::string& name, size_t parameters,
                        const std::function<void(ProbeWriter&, const Vals& pointers)>& body) = 0;
  /// A function of the C library, which is variadic if `more` is given.
  virtual Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) = 0;
};

/// Writes code around a call, which `run` writes. `addresses` begins with those of its inputs and outputs, unless the
/// call stands for tasks that run at once.
using Probe = std::function<void(ProbeWriter& writer, const Vals& addresses, const std::function<void()>& run)>;

struct DebugPlan {
  std::optional<SourceMap> source;
  /// The innermost first.
  std::unordered_map<const Call*, std::vector<Probe>> probes;
};

}  // namespace ingot
