#include "kernels/hooks.h"

#include <array>

#include "target/cost_model.h"

namespace ingot {
namespace {

constexpr auto allHookFacts = std::to_array<HookFacts>({
    {Hook::ReadRows, "_read_rows", "int input, int first, int count, void *rows",
     "Puts count rows of an input at rows, one after the other, beginning with row first.\n"
     " * An inference asks for each row once, in rising order."},
    {Hook::WriteRows, "_write_rows", "int output, int first, int count, const void *rows",
     "Takes count rows of an output, beginning with row first. They are gone once it returns.\n"
     " * An inference gives each row once, in rising order."},
    {Hook::Yield, "_yield", "void", "An inference calls it now and then, so that other work can be done."},
    {Hook::StartCopy, "_start_copy", "void *to, const void *from, int bytes",
     "Copies weights into working memory, or only starts to. The inference goes on meanwhile."},
    {Hook::FinishCopy, "_finish_copy", "void",
     "Returns once that copy is complete. An inference calls it before it starts another."},
});

class PortRowsKernel final : public Kernel {
 public:
  PortRowsKernel(Hook hook, int index, const TensorType& type, int64_t together, const KernelOptions& options)
      : Kernel(KernelKind::Copy, type, options),
        index_(index),
        together_(together),
        cyclesOfHook_(cyclesOfCall(options.target.core())) {
    ownFacts().hook = hook;
    if (hook == Hook::WriteRows) addInput(Value{}, LayoutNeed::DenseLastAxis);
  }

  std::string description() const override { return facts().hook == Hook::ReadRows ? "read rows" : "write rows"; }
  /// What the application does with them takes as long however they are divided.
  double cycles(int64_t) const override { return cyclesOfHook_; }
  LayoutNeed outputNeed() const override { return LayoutNeed::DenseLastAxis; }
  std::optional<int> rowAxis() const override { return 0; }
  std::optional<RowRange> rowsNeeded(size_t, Range outputRows) const override { return RowRange{0, outputRows}; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& rows = arguments.outputs[0];
    const DType integer = code.target().intType;
    const auto handOver = [&](Val first, Val count) {
      callHook(code, arguments.entry, *facts().hook,
               {constant(code, Scalar::ofInteger(integer, index_)), convert(first * together_, integer),
                convert(count * together_, integer), reinterpret(rows.at({first}), DType::U8)});
    };
    const Val first = arguments.firstRow;
    const Val count = indexConstant(code, arguments.rowCount);
    const std::optional<Ring>& ring = rows.layout.ring;
    if (!ring || ring->rows % arguments.rowCount == 0) return handOver(first, count);
    const Val beforeEnd = min(count, indexConstant(code, ring->rows) - remainder(first, ring->rows));
    handOver(first, beforeEnd);
    when(beforeEnd < count, [&] { handOver(first + beforeEnd, count - beforeEnd); });
  }

 private:
  int index_;
  int64_t together_;
  double cyclesOfHook_;
};

class StagingKernel final : public Kernel {
 public:
  StagingKernel(Hook hook, const TensorType& bytes, const KernelOptions& options)
      : Kernel(KernelKind::Copy, bytes, options), cyclesOfHook_(cyclesOfCall(options.target.core())) {
    ownFacts().hook = hook;
    addInput(Value{}, LayoutNeed::Dense);
  }

  std::string description() const override {
    return facts().hook == Hook::StartCopy ? "stage weights" : "await weights";
  }
  double cycles(int64_t) const override { return cyclesOfHook_; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    if (facts().hook == Hook::FinishCopy) return callHook(code, arguments.entry, Hook::FinishCopy);
    const Operand& to = arguments.outputs[0];
    const Val bytes = constant(code, Scalar::ofInteger(code.target().intType, to.layout.type.bytes()));
    callHook(code, arguments.entry, Hook::StartCopy, {to.base, arguments.inputs[0].base, bytes});
  }

 private:
  double cyclesOfHook_;
};

}  // namespace

std::span<const HookFacts> hookTable() { return allHookFacts; }

const HookFacts& factsOf(Hook hook) { return allHookFacts.at(static_cast<size_t>(hook)); }

std::string hookSymbol(std::string_view entry, Hook hook) { return std::string(entry).append(factsOf(hook).suffix); }

void callHook(CodeBuilder& code, std::string_view entry, Hook hook, const Vals& operands) {
  code.failWith(code.callApplication(hookSymbol(entry, hook), code.target().intType, operands));
}

std::unique_ptr<Kernel> makePortRowsKernel(Hook hook, int index, const TensorType& type, int64_t together,
                                           const KernelOptions& options) {
  return std::make_unique<PortRowsKernel>(hook, index, type, together, options);
}

std::unique_ptr<Kernel> makeStagingKernel(Hook hook, const TensorType& bytes, const KernelOptions& options) {
  return std::make_unique<StagingKernel>(hook, bytes, options);
}

}  // namespace ingot
