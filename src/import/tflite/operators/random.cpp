#include <bit>

#include "import/decompose/noise.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

Noise noiseFor(const Operation& op) {
  const auto& options = op.options<schema::RandomOptions>();
  return {op.builder, std::rotl(static_cast<uint64_t>(options.seed()), 32) ^ options.secondSeed()};
}

Results randomUniform(Operation& op) { return noiseFor(op).uniform(op.integers(0)); }
Results randomNormal(Operation& op) { return noiseFor(op).normal(op.integers(0)); }

Results multinomial(Operation& op) {
  return op.builder.cast(noiseFor(op).classes(op.floatInput(0), op.integer(1)), op.outputEncoding().dtype);
}

}  // namespace

OperatorFamily randomOperators() {
  return {"Random numbers",
          {{"MULTINOMIAL", multinomial}, {"RANDOM_STANDARD_NORMAL", randomNormal}, {"RANDOM_UNIFORM", randomUniform}}};
}

}  // namespace ingot::tflite
