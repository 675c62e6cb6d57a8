// Operators whose result follows from attributes and shapes.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

Results constant(const Call& call) {
  GraphBuilder& builder = call.builder();
  if (call.has("value")) return builder.constant(call.tensor("value"));
  if (call.has("sparse_value")) return builder.constant(call.tensor("sparse_value"));
  if (call.has("value_int")) return builder.constant(Scalar::ofInteger(DType::I64, call.integer("value_int")));
  if (call.has("value_ints")) return constantIntegers(builder, DType::I64, call.integers("value_ints"));
  if (call.has("value_float")) return builder.constant(Scalar::ofReal(DType::F32, call.real("value_float")));
  if (call.has("value_floats")) return constantReals(builder, DType::F32, call.reals("value_floats"));
  if (call.has("value_string") || call.has("value_strings")) unsupported("strings are not supported");
  invalid("it has no value");
}

Results constantOfShape(const Call& call) {
  const Tensor value = call.has("value") ? call.tensor("value") : Tensor::filled({}, Scalar::ofReal(DType::F32, 0));
  if (value.elements() != 1) invalid("its value is {}, but must have one element", toString(value.type()));
  return filled(call.builder(), call.knownIntegers(0), value.at(0));
}

Results shape(const Call& call) {
  const auto [start, end] = reportedAxes(call);
  return constantIntegers(call.builder(), DType::I64, part(call.input(0).shape(), start, end));
}

Results size(const Call& call) {
  return call.builder().constant(Scalar::ofInteger(DType::I64, call.input(0).type().elements()));
}

Results range(const Call& call) {
  const Scalar start = call.knownScalar(0);
  const Scalar limit = call.knownScalar(1);
  const Scalar delta = call.knownScalar(2);
  const auto real = [](Scalar x) { return x.to(DType::F64).real(); };
  const double count = std::ceil((real(limit) - real(start)) / real(delta));
  if (!std::isfinite(count)) {
    invalid("there is no range from {} to {} in steps of {}", toString(start), toString(limit), toString(delta));
  }
  const int64_t extent = Scalar::ofReal(DType::I64, std::max(count, 0.0)).integer();
  const DType working = workingType(start.dtype());
  return call.builder().map([&](Expr i) { return cast(start.dtype(), i * delta.to(working) + start.to(working)); },
                            positions(call.builder(), working, extent, 0, 1));
}

Results eyeLike(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfRank(0, 2);
  const DType dtype = call.has("dtype") ? dtypeOfCode(call.integer("dtype")) : x.dtype();
  return builder.map([&](Expr row, Expr column) { return cast(dtype, equal(column - row, call.integer("k", 0))); },
                     positions(builder, DType::I64, x.shape()[0], 0, 2),
                     positions(builder, DType::I64, x.shape()[1], 1, 2));
}

constexpr Operator constantTable[] = {
    {"Constant", constant,
     "sparse_value>=11 value value_float>=12 value_floats>=12 value_int>=12 value_ints>=12 value_string>=12 "
     "value_strings>=12",
     "No strings."},
    {"ConstantOfShape", constantOfShape, "value"},
    {"EyeLike", eyeLike, "dtype k"},
    {"Range", range, "stash_type>=27"},
    {"Shape", shape, "end>=15 start>=15"},
    {"Size", size},
};

}  // namespace

OperatorTable constantOperators() { return constantTable; }

}  // namespace ingot::onnx
