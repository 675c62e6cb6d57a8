#pragma once

#include <deque>

#include "codegen/c/file.h"
#include "codegen/c/terms.h"

namespace ingot::c {

/// Writes a function in C. A vector is as many scalars. Values are in builder_values.cpp, and calls and control flow in
/// builder_control.cpp.
class Builder final : public FunctionBuilder {
 public:
  Builder(FunctionHead& head, const Target& target, File& file)
      : head_(head), target_(target), file_(file), terms_(target.indexType, file.helpers) {}

  FunctionHead& head() const { return head_; }
  /// Once it is finished: its parameters and its body.
  const std::string& definition() const { return definition_; }
  /// Adds it to the file, under the name that it has now.
  void publish() const;

  Val argument(unsigned position, ValType type) override;
  Val call(Function callee, const Vals& operands) override;
  void callParallelFor(Val parallelFor, Val pool, Function task, Val context, Val count) override;
  Val callLibc(const char* name, ValType result, Vals operands, const std::optional<Vals>& more) override;
  void remark(const std::function<std::string()>& text) override;
  bool canFail() const override { return canFail_; }
  void finish(bool withStatus) override;
  void finishWith(Val result) override;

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
  Val callLibm(std::string_view name, DType result, std::span<const Val> operands) override;
  Val callApplication(std::string_view name, std::optional<DType> result, std::span<const Val> operands) override;
  Val opaque(Val x) override { return x; }
  Vals loop(Val begin, Val end, int64_t step, const Vals& carried,
            const std::function<Vals(Val, const Vals&)>& body) override;
  Vals loopWhile(const Vals& carried, const std::function<Val(const Vals&)>& condition,
                 const std::function<Vals(const Vals&)>& body) override;
  Vals branch(Val condition, const std::function<Vals()>& ifTrue, const std::function<Vals()>& ifFalse) override;
  void failIf(Val condition) override;
  void failWith(Val status) override;

 private:
  using Lanes = std::vector<Term*>;

  Val wrap(Lanes lanes, ValType type) { return {this, &values_.emplace_back(std::move(lanes)), type}; }
  const Lanes& lanesOf(Val x) const;
  /// All their lanes, end to end.
  Lanes lanesOf(std::span<const Val> values) const;
  Term* termOf(Val x) const { return lanesOf(x).front(); }
  /// `lane` gets one term of each operand.
  Val eachLane(DType result, const Vals& operands, const std::function<Term*(const Lanes&)>& lane);
  Lanes regrouped(const Lanes& lanes, DType to);
  Val addressOf(const std::string& array, DType dtype);

  /// Of a function that takes C's own pointers and `int`s.
  Val callOutside(const std::string& callee, ValType result, std::span<const Val> operands);
  Vals variablesLike(const Vals& values);
  void assign(Statement::Kind kind, const Vals& variables, const Vals& values);
  void returnIf(Val condition, Term* status);
  void close();

  FunctionHead& head_;
  const Target& target_;
  File& file_;
  Terms terms_;
  std::deque<Lanes> values_;
  /// The declarations of the arrays on the stack, by name.
  std::map<std::string, std::string> locals_;
  bool canFail_ = false;
  std::string definition_;
};

}  // namespace ingot::c
