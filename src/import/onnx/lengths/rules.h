// How each operator is imported when an input has a run-time length, or is computed from one. For most, the ordinary
// importer is right, since the tracker follows its primitives. One that reads a largest extent as if it were the true
// one has a rule here, and an operator that is not listed is refused.
#pragma once

#include <span>
#include <string_view>

#include "import/lengths/length_builder.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {

/// By its rule, or else by its own importer.
Results importOperator(const Operator& plain, const Call& call);

namespace varying {

/// A call, with the operator's ordinary importer.
class VaryingCall : public Call {
 public:
  VaryingCall(const Call& call, const Operator& plain) : Call(call), lengths(call.builder()), plain_(plain) {}

  Results plain() const { return plain_.import(*this); }
  Results plain(Operands inputs, std::initializer_list<std::string_view> withoutAttributes = {}) const {
    return plain_.import(with(std::move(inputs), withoutAttributes));
  }
  /// With one input replaced.
  Results plainWith(int index, Operand input) const;

  /// The elements of an input that decides a shape, as int32.
  Extents extentsFrom(int index) const;
  /// Moves the elements of the first input, which may stay quantised.
  Operand moved(const std::function<Value(Value)>& move) const;

  LengthBuilder lengths;

 private:
  const Operator& plain_;
};

struct LengthRule {
  /// With spaces between them.
  std::string_view operators;
  Results (*import)(const VaryingCall&);
};

// Each of these is a file here.
std::span<const LengthRule> shapeRules();
std::span<const LengthRule> sliceRules();
std::span<const LengthRule> indexRules();
std::span<const LengthRule> windowRules();
std::span<const LengthRule> layerRules();

Results broadcasting(const VaryingCall& call);
/// For a classical model, which treats each row of its inputs alone.
Results byRowsOfFeatures(const VaryingCall& call);

/// Also where the data decides the bounds.
Results slice(const Call& call);
/// A negative amount crops.
Value padAlong(const LengthBuilder& lengths, Value x, int axis, Quantity before, Quantity after, Value fill);

}  // namespace varying
}  // namespace ingot::onnx
