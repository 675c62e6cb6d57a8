#include "lower/functions.h"

#include <numeric>

#include "support/error.h"

namespace ingot {

std::vector<const View*> viewsOf(const Call& call) {
  std::vector<const View*> views;
  for (const View& view : call.inputs) views.push_back(&view);
  for (const View& view : call.outputs) views.push_back(&view);
  if (call.scratch) views.push_back(&*call.scratch);
  return views;
}

bool takesFirstRow(const Call& call) {
  const std::optional<int> axis = call.kernel->rowAxis();
  const int64_t rows = call.stint ? call.stint->rows : call.rows.size();
  return call.pace || (axis && rows < call.outputs.front().layout.type.shape[*axis]);
}

std::string titleOfLayer(const Program& program, int layer) {
  const std::vector<std::string>& sources = program.layers.at(layer).sources;
  return fmt::format("Layer {}{}{}", layer, sources.empty() ? "" : ": ", sources.empty() ? "" : sources.front());
}

Function Functions::declareEntry(const std::string& symbol, const Signature& signature) {
  Prototype prototype{Prototype::Role::Entry, std::vector(signature.size(), pointerTo(DType::U8))};
  for (const Parameter& parameter : signature) {
    prototype.names.push_back(parameter.name);
    prototype.declarations.push_back(parameter.declaration);
  }
  return module_.declare(symbol, prototype, target_);
}

Function Functions::declareInternal(std::string_view suffix, size_t pointers) {
  const Prototype prototype{Prototype::Role::Internal, std::vector(pointers, pointerTo(DType::U8))};
  return module_.declare(prefix_ + std::string(suffix), prototype, target_);
}

Function Functions::declareTask(int layer) {
  const Prototype prototype{
      Prototype::Role::Task,         {pointerTo(DType::U8), {target_.intType}}, {}, {"context", "index"}, {},
      {"void *context", "int index"}};
  return module_.declare(fmt::format("{}_task{}", prefix_, layer), prototype, target_);
}

KernelFunction Functions::kernel(const Call& call, int64_t rows) {
  KernelFunction& known = kernelsByCall_[{&call, rows}];
  if (!known.function) known = generateKernel(call, rows);
  return known;
}

KernelFunction Functions::generateKernel(const Call& call, int64_t rows) {
  const std::unique_ptr<FunctionBuilder> code = define(declareKernel(call));
  withContext(call.kernel->description(), [&] { call.kernel->emit(*code, argumentsOf(call, rows, *code)); });
  const bool canFail = code->canFail();
  code->finish(canFail);
  return {module_.share(*code, fmt::format("{}_layer{}", prefix_, call.layer)), canFail};
}

Function Functions::declareKernel(const Call& call) {
  Prototype prototype{.role = Prototype::Role::Kernel,
                      .about = {titleOfLayer(*program_, call.layer), call.kernel->description()}};
  for (const View* view : viewsOf(call)) {
    const size_t position = prototype.parameters.size();
    const size_t inputs = call.inputs.size();
    prototype.names.push_back(position < inputs                         ? fmt::format("input{}", position)
                              : position < inputs + call.outputs.size() ? fmt::format("output{}", position - inputs)
                                                                        : "scratch");
    prototype.about.push_back(fmt::format("  {}: {}{}", prototype.names.back(), toString(view->layout.type),
                                          program_->isConstant(view->buffer) ? ", constant" : ""));
    // Any other tensor may lie on an output.
    if (program_->isConstant(view->buffer)) prototype.constants.push_back(position);
    prototype.parameters.push_back(pointerTo(view->layout.type.dtype));
  }
  if (takesFirstRow(call)) {
    prototype.parameters.push_back({target_.indexType});
    prototype.names.emplace_back("first_row");
  }
  return module_.declare("", prototype, target_);
}

KernelArguments Functions::argumentsOf(const Call& call, int64_t rows, FunctionBuilder& code) const {
  unsigned position = 0;
  const auto operand = [&](const View& view) {
    const Buffer& buffer = program_->buffers[view.buffer];
    const bool isUnknown = target_.allowsUnalignedAccess() || program_->regions[buffer.region].isPort();
    int64_t alignment = std::gcd(isUnknown ? 1 : 4, buffer.offset + view.offset);
    for (const int64_t bytes : view.advance) alignment = std::gcd(alignment, bytes);
    if (view.displacement) alignment = std::gcd(alignment, view.displacement->unit);
    return Operand{view.layout, code.argument(position++, pointerTo(view.layout.type.dtype)),
                   static_cast<int>(alignment)};
  };
  KernelArguments arguments;
  for (const View& view : call.inputs) arguments.inputs.push_back(operand(view));
  for (const View& view : call.outputs) arguments.outputs.push_back(operand(view));
  if (call.scratch) arguments.scratch = code.argument(position++, pointerTo(DType::U8));
  arguments.firstRow =
      takesFirstRow(call) ? code.argument(position, {target_.indexType}) : indexConstant(code, call.rows.begin);
  arguments.rowCount = rows;
  if (takesFirstRow(call)) arguments.firstRowStep = std::gcd(call.rows.begin, call.stint ? call.stint->rows : rows);
  arguments.entry = entry_;
  return arguments;
}

}  // namespace ingot
