#include "lower/debugger.h"

#include <algorithm>
#include <utility>

#include "schedule/views.h"

namespace ingot {

void FunctionDebugger::surround(const Call& call, const Vals& addresses, const std::function<void()>& run) {
  const auto found = debugger_.plan.probes.find(&call);
  if (found == debugger_.plan.probes.end()) return run();
  std::function<void()> whole = run;
  for (const Probe& probe : found->second) whole = [&, inner = whole] { probe(*this, addresses, inner); };
  whole();
}

void FunctionDebugger::describe(const Export& exported) {
  lines_ = debugger_.baseline.module().describe(code_, exported);
}

void FunctionDebugger::writeLine(std::span<const Step> steps, const std::function<void()>& write) {
  if (!lines_) return write();
  const Step* outer = std::exchange(line_, &steps.front());
  lines_->begin(steps.front());
  write();
  for (const Step& step : steps) lines_->end(step);
  line_ = outer;
}

void FunctionDebugger::resumeLine() {
  if (lines_) lines_->resume(*line_);
}

void FunctionDebugger::finish() {
  if (lines_) lines_->finish();
}

Val FunctionDebugger::text(std::string_view text) {
  std::vector<int64_t> characters(text.begin(), text.end());
  characters.push_back(0);
  return code_.constantArray(Tensor::ofIntegers({DType::U8, {std::ssize(characters)}}, characters));
}

Val FunctionDebugger::shape(const Shape& shape) {
  const Shape extents = shape.empty() ? Shape{1} : shape;
  const TensorType type{code_.target().indexType, {std::ssize(extents)}};
  return reinterpret(code_.constantArray(Tensor::ofIntegers(type, extents)), DType::U8);
}

Val FunctionDebugger::stackArray(const std::string& name, DType dtype, int64_t fixed, int64_t perOperand) {
  Val& array = arrays_[name];
  if (array) return array;
  size_t most = 0;
  for (const auto& [call, probes] : debugger_.plan.probes) most = std::max(most, operandCount(*call));
  return array = code_.stackArray(dtype, fixed + perOperand * static_cast<int64_t>(most));
}

ProbeWriter::Helper FunctionDebugger::helper(const std::string& name, size_t parameters,
                                             const std::function<void(ProbeWriter&, const Vals&)>& body) {
  Function& function = debugger_.helpers[name];
  if (!function) {
    function = debugger_.baseline.declareInternal("_" + name, parameters);
    const auto code = debugger_.baseline.define(function);
    FunctionDebugger writer(debugger_, *code);
    Vals pointers;
    for (unsigned i = 0; i < parameters; ++i) pointers.push_back(code->argument(i, pointerTo(DType::U8)));
    body(writer, pointers);
    code->finish(/*withStatus=*/false);
  }
  return [this, function](const Vals& pointers) { code_.call(function, pointers); };
}

}  // namespace ingot
