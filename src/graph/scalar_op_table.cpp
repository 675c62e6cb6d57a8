#include "graph/scalar_op_table.h"

#include <array>

namespace ingot {
namespace {

using enum Domain;

// In the order of `ScalarOp`.
constexpr auto table = std::to_array<ScalarOpFacts>({
    {"argument", 0, Any},
    {"literal", 0, Any},
    {"lookup", 1, Int32},
    {"cast", 1, Any},
    {"bitcast", 1, Numbers},
    {"select", 3, Any},
    {"equal", 2, Any},
    {"less", 2, Any},
    {"less_or_equal", 2, Any},
    {"add", 2, Numbers},
    {"sub", 2, Numbers},
    {"mul", 2, Numbers},
    {"div", 2, Numbers},
    {"rem", 2, Numbers},
    {"min", 2, Any},
    {"max", 2, Any},
    {"neg", 1, Numbers},
    {"abs", 1, Numbers},
    {"and", 2, Bits},
    {"or", 2, Bits},
    {"xor", 2, Bits},
    {"not", 1, Bits},
    {"shift_left", 2, Integers},
    {"shift_right", 2, Integers},
    {"count_leading_zeros", 1, Integers},
    {"mul_high", 2, Int32},
    {"rescale_twice", 3, Int32},
    {"rescale_once", 3, Int32},
    {"floor", 1, Floats},
    {"ceil", 1, Floats},
    {"round_even", 1, Floats},
    {"sqrt", 1, Floats},
    {"exp", 1, Floats},
    {"log", 1, Floats},
    {"pow", 2, Floats},
    {"tanh", 1, Floats},
    {"sigmoid", 1, Floats},
    {"erf", 1, Floats},
    {"sin", 1, Floats},
    {"cos", 1, Floats},
    {"tan", 1, Floats},
    {"asin", 1, Floats},
    {"acos", 1, Floats},
    {"atan", 1, Floats},
    {"atan2", 2, Floats},
    {"sinh", 1, Floats},
    {"cosh", 1, Floats},
    {"asinh", 1, Floats},
    {"acosh", 1, Floats},
    {"atanh", 1, Floats},
});
static_assert(table.size() == static_cast<size_t>(ScalarOp::Atanh) + 1);

}  // namespace

const ScalarOpFacts& factsOf(ScalarOp op) { return table[static_cast<size_t>(op)]; }

std::string_view nameOf(ScalarOp op) { return factsOf(op).name; }

std::optional<ScalarOp> scalarOpNamed(std::string_view name) {
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i].name == name) return static_cast<ScalarOp>(i);
  }
  return std::nullopt;
}

bool contains(Domain domain, DType dtype) {
  switch (domain) {
    case Any: return true;
    case Numbers: return dtype != DType::Bool;
    case Bits: return !isFloat(dtype);
    case Integers: return isInteger(dtype);
    case Int32: return dtype == DType::I32;
    case Floats: return isFloat(dtype);
  }
  return false;
}

}  // namespace ingot
