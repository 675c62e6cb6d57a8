// Writes docs/operators.md from the importers' tables, and checks that the committed page is the same.
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "import/onnx/import_onnx.h"
#include "import/tflite/import_tflite.h"

namespace ingot {
namespace {

constexpr std::string_view introduction = R"(# Operators

This page is generated from the importers' tables. After changing one, rewrite it with
`INGOT_UPDATE_DOCS=1 build/tests/import_tests`.

Shapes are fixed when a model is compiled, but for [run-time lengths](streams.md#run-time-lengths). So an operand that decides a shape must
follow from constants and other shapes, or be given with `--input-value`.
If a model needs anything that is not listed here, one run of `ingot compile`
names every such operator, with a count, an example node and the reason.
)";

constexpr std::string_view tfliteNumbers = R"(
| Numbers | Support |
|---|---|
| float32, bool, plain integers | Wherever the operator has them. |
| int8, uint8, int16 activations | Per tensor, with weights per tensor or per channel. Results equal those of TensorFlow 2.19's reference kernels, except as the limits below say. |
| int8, int4 and float16 weights with float activations | The weights go into the kernel as they are. Activations are not rounded to 8 bits as in LiteRT, so results are nearer the float model's. |
| int4, int2 and sparse constants | Any operator. |
| complex64 | Inside a model: from `RFFT2D`, through reshapes and slices, to `REAL`, `IMAG` or `COMPLEX_ABS`. |
| Bfloat16 | Held as float32, also in inputs and outputs. `CAST` rounds to it. |
| Quantisation by blocks | Only the weights of a float `FULLY_CONNECTED`, which [stay packed](models.md#weights-in-blocks). |
| Strings | Not supported. |
)";

std::string qualifiedName(const TfliteOperatorInfo& info) { return std::string(info.name); }

std::string qualifiedName(const OnnxOperatorInfo& info) {
  return info.domain.empty() ? std::string(info.name) : fmt::format("{}.{}", info.domain, info.name);
}

template <typename Info>
std::string tablesOf(const std::vector<Info>& operators) {
  std::string families;
  std::string limits;
  std::string_view family;
  for (const Info& info : operators) {
    families += info.family == family ? ", " : fmt::format("{}| {} | ", families.empty() ? "" : " |\n", info.family);
    families += fmt::format("`{}`", qualifiedName(info));
    family = info.family;
    if (!info.limits.empty()) limits += fmt::format("| `{}` | {} |\n", qualifiedName(info), info.limits);
  }
  return fmt::format("\n| Family | Operators ({}) |\n|---|---|\n{} |\n\n| Operator | Limits |\n|---|---|\n{}",
                     operators.size(), families, limits);
}

TEST(OperatorManual, IsCurrent) {
  const std::string page =
      fmt::format("{}\n## ONNX\n{}\n## TFLite\n{}{}", introduction, tablesOf(supportedOnnxOperators()), tfliteNumbers,
                  tablesOf(supportedTfliteOperators()));
  if (std::getenv("INGOT_UPDATE_DOCS")) std::ofstream(INGOT_OPERATOR_MANUAL) << page;
  std::ifstream file(INGOT_OPERATOR_MANUAL);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), page) << "run this test with INGOT_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace ingot
