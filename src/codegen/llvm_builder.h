#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <llvm/IR/IRBuilder.h>

#include "kernels/tiles/machine_builder.h"
#include "lower/module.h"

namespace ingot {

/// Marks the declaration of a function that `callApplication` names.
inline constexpr const char* applicationAttribute = "ingot-application";

/// A module's, by their contents. Kernels share a function only if they name the same arrays.
using ConstantArrays = std::map<llvm::Constant*, llvm::GlobalVariable*>;

inline llvm::Function& llvmFunction(Function function) { return *static_cast<llvm::Function*>(function.handle); }

/// Fills in a function that returns C's `int` or nothing. Values are in llvm_values.cpp; calls and control flow in
/// llvm_control.cpp; intrinsics in llvm_intrinsics.cpp; and calls out of the bundle in llvm_application.cpp.
class LlvmBuilder final : public FunctionBuilder, public MachineBuilder {
 public:
  LlvmBuilder(llvm::Function& function, const Target& target, ConstantArrays& arrays);

  llvm::Function& function() const { return function_; }
  Val addressOf(llvm::GlobalValue& global, DType dtype) { return wrap(&global, pointerTo(dtype)); }
  /// For what the builder has no word for, such as debug information.
  llvm::IRBuilder<>& ir() { return ir_; }
  /// The most that one piece of inline assembly pushes.
  int assemblyStackBytes() const { return assemblyStackBytes_; }

  Val argument(unsigned position, ValType type) override { return wrap(function_.getArg(position), type); }
  Val call(Function callee, const Vals& operands) override;
  void callParallelFor(Val parallelFor, Val pool, Function task, Val context, Val count) override;
  Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) override;
  bool canFail() const override { return failure_ != nullptr; }
  void finish(bool withStatus) override;
  void finishWith(Val result) override { ir_.CreateRet(unwrap(result)); }

  const Target& target() const override { return target_; }
  Val constant(std::span<const Scalar> lanes) override;
  std::optional<int64_t> knownInteger(Val x) override;
  Val binary(Binary op, Val a, Val b) override;
  Val compare(Comparison op, Val a, Val b) override;
  Val select(Val condition, Val ifTrue, Val ifFalse) override;
  Val convert(Val x, DType dtype) override;
  Val reinterpret(Val x, ValType type) override;
  Val shuffle(Val a, Val b, std::span<const int> picks) override;
  Val offset(Val pointer, Val elements) override;
  Val load(Val pointer, int lanes, int alignment) override;
  void store(Val pointer, Val x, int alignment) override;
  Val stackArray(DType dtype, int64_t elements) override;
  Val stackRecords(std::span<const Vals> records) override;
  Val constantArray(const Tensor& contents) override;

  Val instruction(Intrinsic op, DType result, const Vals& operands) override;
  void assume(Val condition) override;
  void prefetch(Val pointer) override;
  Vals namedIntrinsic(std::string_view name, std::span<const ValType> results, std::span<const Val> operands) override;
  Vals assembly(std::string_view text, std::string_view constraints, std::span<const ValType> results,
                std::span<const Val> operands, int stackBytes) override;
  Val callLibm(std::string_view name, DType result, std::span<const Val> operands) override;
  Val callApplication(std::string_view name, std::optional<DType> result, std::span<const Val> operands) override;
  Val opaque(Val x) override;
  Vals loop(Val begin, Val end, int64_t step, const Vals& carried,
            const std::function<Vals(Val, const Vals&)>& body) override;
  Vals loopWhile(const Vals& carried, const std::function<Val(const Vals&)>& condition,
                 const std::function<Vals(const Vals&)>& body) override;
  Vals branch(Val condition, const std::function<Vals()>& ifTrue, const std::function<Vals()>& ifFalse) override;
  void failIf(Val condition) override;
  void failWith(Val status) override;

 private:
  Val wrap(llvm::Value* value, ValType type) { return {this, value, type}; }
  llvm::Value* unwrap(Val x) const;
  std::vector<llvm::Value*> unwrap(std::span<const Val> values) const;
  llvm::Type* typeOf(ValType type);
  llvm::Constant* constantOf(Scalar value);
  llvm::Value* widened(Val x, int lanes);

  llvm::FunctionType* signature(std::span<const ValType> results, std::span<const Val> operands);
  Vals resultsOf(llvm::CallInst* call, std::span<const ValType> results);
  llvm::BasicBlock* newBlock(const char* name);
  void returnIf(Val condition, llvm::Value* status);
  /// Continues in `block`, with a phi for each value that arrives from the current block.
  Vals enter(llvm::BasicBlock* block, const Vals& arriving);
  /// Gives each phi another value, for arrival from the current block.
  void feed(const Vals& phis, const Vals& arriving);
  /// do carried = body(i, carried); while (goesOn(i += step));
  Vals bottomTestedLoop(Val begin, int64_t step, const Vals& carried, const std::function<Vals(Val, const Vals&)>& body,
                        const std::function<Val(Val)>& goesOn);

  llvm::Function& function_;
  const Target& target_;
  ConstantArrays& arrays_;
  llvm::IRBuilder<> ir_;
  /// The status in the block that all failures lead to.
  llvm::PHINode* failure_ = nullptr;
  int assemblyStackBytes_ = 0;
};

}  // namespace ingot
