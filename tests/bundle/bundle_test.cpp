#include "bundle/bundle.h"

#include <gmock/gmock.h>

#include "bundle/names.h"
#include "bundle/weights.h"
#include "codegen/handmade_program.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Bundle bundleOf(const std::string& name, const Program& program, const Target& target = {}) {
  return makeBundle(name, {{name, program}}, target, {});
}

std::string written(void (*write)(const Bundle&, const ByteSink&), const Program& program, const Target& target) {
  std::string text;
  write(bundleOf("n", program, target), [&](std::span<const std::byte> piece) { text += asText(piece); });
  return text;
}

std::vector<std::string> offsetMacros(const std::string& prefix, const std::vector<std::string>& tensors) {
  const std::vector<std::string> reserved = {prefix + "MEM_ALIGN"};
  std::vector<std::string> names;
  for (const TensorMacros& macros : chooseMacros(prefix, tensors, reserved, {})) names.push_back(macros.offset);
  return names;
}

TEST(Names, TensorsAreNamedAsGlowNamesThem) {
  EXPECT_THAT(offsetMacros("N_", {"gpu_0/data:0", "123", "", "é", "a.b", "a/b", "a:b", "a_b__1"}),
              ElementsAre("N_gpu_0_data_0", "N_A123", "N_A", "N___", "N_a_b", "N_a_b__1", "N_a_b__2", "N_a_b__3"));
}

TEST(Names, NoTensorRedefinesAMacro) {
  EXPECT_THAT(offsetMacros("INT8_", {"MEM_ALIGN", "MAX"}), ElementsAre("INT8_MEM_ALIGN__1", "INT8_MAX__1"));

  const std::vector<std::string> tensors = {"x", "x_BYTES"};
  const std::string_view suffixes[] = {"_BYTES"};
  const auto macros = chooseMacros("N_", tensors, {}, suffixes);
  EXPECT_THAT(macros, ElementsAre(testing::FieldsAre("N_x", "N_x__1"), testing::FieldsAre("N_x_BYTES", "N_x_BYTES")));
}

TEST(Names, BundlesAreNamedAsCAllows) {
  EXPECT_EQ(legalBundleName("9my-net.v2"), "A9my_net_v2");
  EXPECT_EQ(legalBundleName("kws"), "kws");
  for (const std::string taken : {"if", "class", "main", "exp", "uint8_t", "NULL", "Glow"}) {
    EXPECT_EQ(legalBundleName(taken), taken + "_model");
  }
}

TEST(Weights, HaveTheTargetsByteOrderAndZeroPadding) {
  HandmadeProgram program;
  program.constant(integers(DType::I16, {0x0102}));
  program.constant(integers(DType::I32, {0x03040506}));
  program.regions[Region::Constants].bytes += 1;
  const std::string gap(14, '\0');
  EXPECT_EQ(written(writeConstants, program, {}), "\2\1" + gap + "\6\5\4\3" + '\0');
  EXPECT_EQ(written(writeConstants, program, {.bigEndian = true}), "\1\2" + gap + "\3\4\5\6" + '\0');
}

TEST(Weights, TextHasGlowsLayout) {
  HandmadeProgram program;
  EXPECT_EQ(written(writeConstantsAsText, program, {}), "\n");
  program.constant(integers(DType::U8, std::vector<int64_t>(21, 0xAB)));
  std::string line;
  for (int i = 0; i < 20; ++i) line += " 0XAB,";
  EXPECT_EQ(written(writeConstantsAsText, program, {}), line + "\n 0XAB,\n");
}

TEST(Header, DescribesAQuantisedTensor) {
  HandmadeProgram program;
  program.input({DType::I8, {1, 49, 10}}, "input_1");
  program.output({DType::U8, {}}, "y");
  program.inputs[0].quantization = {0.584, -83};
  program.outputs[0].quantization = {2, 0};
  const std::string header = headerOf(bundleOf("kws", program), {});
  EXPECT_THAT(header, HasSubstr(R"(
#define KWS_input_1 0
#define KWS_input_1_TYPE int8_t
#define KWS_input_1_RANK 3
#define KWS_input_1_SHAPE {1, 49, 10}
#define KWS_input_1_ELEMENTS 490
#define KWS_input_1_BYTES 490
#define KWS_input_1_SCALE 0.584f
#define KWS_input_1_ZERO_POINT (-83)
)"));
  EXPECT_THAT(header, HasSubstr("#define KWS_y 496\n"));
  EXPECT_THAT(header, HasSubstr("#define KWS_y_SCALE 2.0f\n"));
}

TEST(Manifest, SurvivesANameThatIsNotUtf8) {
  HandmadeProgram program;
  program.input({DType::F32, {1}}, "a\xFF\"");
  EXPECT_THAT(manifestOf(bundleOf("n", program), {}), HasSubstr("\"name\": \"a\uFFFD\\\"\""));
}

}  // namespace
}  // namespace ingot
