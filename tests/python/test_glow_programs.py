"""Programs that were written for Glow's bundles build unchanged, and give right results."""

import re

import numpy as np
import pytest
from c_programs import tool
from flatbuffers import flexbuffers
from glow_models import INPUT, OUTPUT, float_classifier, quantized_classifier, rename
from glow_programs import HOST, from_hex, on_cortex_m4
from onnx_models import assert_same, run_onnxruntime
from tflite_writer import F32, U8, Model

CXX = ["g++", "-x", "c++", "-std=c++11", "-no-pie"]

DYNAMIC_PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include "net.h"

static_assert(sizeof(SymbolTableEntry) == 32 && sizeof(BundleConfig) == 48, "Glow's layout");

static const SymbolTableEntry &find(const BundleConfig &config, const char *prefix) {
  for (uint64_t i = 0; i < config.numSymbols; ++i) {
    const SymbolTableEntry &symbol = config.symbolTable[i];
    if (symbol.kind == 1 && !strncmp(symbol.name, prefix, strlen(prefix))) return symbol;
  }
  exit(3);
}

static uint8_t *allocate(BundleConfig *config, uint64_t bytes) {
  void *region = nullptr;
  if (config->alignment != 64 || bytes % 64 != 0 || posix_memalign(&region, config->alignment, bytes)) exit(4);
  return static_cast<uint8_t *>(memset(region, 0xA5, bytes));
}

static void load(const char *path, uint8_t *to, uint64_t bytes) {
  FILE *file = fopen(path, "rb");
  if (!file || fread(to, 1, bytes, file) != bytes || fgetc(file) != EOF) exit(5);
  fclose(file);
}

int main() {
  uint8_t *constants = allocate(&net_config, net_config.constantWeightVarsMemSize);
  uint8_t *mutables = allocate(&net_config, net_config.mutableWeightVarsMemSize);
  uint8_t *activations = allocate(&net_config, net_config.activationsMemSize);
  const SymbolTableEntry &input = find(net_config, "gpu_0_data"), &output = find(net_config, "gpu_0_softmax");
  load("net.weights.bin", constants, net_config.constantWeightVarsMemSize);
  load("input.bin", mutables + input.offset, input.size * sizeof(float));
  if (infer(constants, mutables, activations) != GLOW_SUCCESS || net_config.numSymbols != 2) return 1;
  for (uint64_t i = 0; i < output.size * sizeof(float); ++i) printf("%02x", mutables[output.offset + i]);
}
"""

# Logs each operand: the inputs before a layer, and the outputs after it.
INSTRUMENTATION = r"""
static void log_operands(const char *when, int id, int kind, int first, int count, uint8_t **opAddr, int *opSize) {
  FILE *file = fopen("calls.txt", "a");
  fprintf(file, "%s %d %d", when, id, kind);
  for (int i = first; i < first + count; ++i) {
    fputc(' ', file);
    for (int at = 0; at < opSize[i]; ++at) fprintf(file, "%02x", opAddr[i][at]);
  }
  fputc('\n', file);
  fclose(file);
}

void glow_instrument_before(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize) {
  log_operands("before", id, kind, 0, opInp, opAddr, opSize);
}

void glow_instrument_after(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize) {
  log_operands("after", id, kind, opInp, opOut, opAddr, opSize);
}
"""

CUSTOM_OPERATORS = r"""
#include <stdlib.h>

void glow_tflite_custom_operator(const char *type, const uint8_t *optsAddr, int optsSize, int opInp, int opOut,
                                 uint8_t **opAddr, int *opSize) {
  if (!strcmp(type, "SumAndDifference")) {
    if (opInp != 2 || opOut != 2 || optsSize != @SIZE@ || memcmp(optsAddr, "@OPTIONS@", optsSize)) exit(3);
    float **operands = (float **)opAddr;
    for (int i = 0; i < opSize[2] / 4; ++i) {
      operands[2][i] = operands[0][i] + operands[1][i];
      operands[3][i] = operands[0][i] - operands[1][i];
    }
  } else if (!strcmp(type, "Halve")) {
    for (int i = 0; i < opSize[1]; ++i) ((int8_t *)opAddr[1])[i] = ((int8_t *)opAddr[0])[i] >> 1;
  } else {
    exit(4);
  }
}
"""


def check_float_classifier(glow, *flags, **options):
    """Gives what the convolution reads, which has its channels last as in Glow, and the output."""
    graph = float_classifier()
    glow.compile(graph.model(), *flags)
    (want,) = run_onnxruntime(graph.model(), graph.feeds)
    x = graph.feeds["gpu_0/data"]
    got = glow.outputs({"gpu_0_data": x}, {"gpu_0_softmax": want, "gpu_0_data": x}, **options)
    assert_same(got["gpu_0_softmax"], want)
    assert_same(got["gpu_0_data"], x)
    return x.transpose(0, 2, 3, 1), got["gpu_0_softmax"]


def check_quantized_classifier(glow, *flags, **options):
    model = quantized_classifier()
    glow.compile(model, *flags)
    ((want,),) = model.reference()
    assert_same(glow.outputs({INPUT: model.steps[0][0]}, {OUTPUT: want}, **options)[OUTPUT], want)


@pytest.mark.parametrize("compiler", [HOST, CXX], ids=["C", "C++"])
def test_static_api(glow, compiler):
    check_float_classifier(glow, "-g", compiler=compiler)
    check_quantized_classifier(glow, compiler=compiler)
    symbols = tool("nm", "-g", glow.folder / "net.o").split()
    assert symbols[1:] == ["T", "net"]


@pytest.mark.parametrize(
    ("flags", "float_abi"), [([], "softfp"), (["-float-abi=soft"], "soft"), (["-float-abi=hard"], "hard")]
)
def test_static_api_on_a_cortex_m4(glow, flags, float_abi):
    check = check_quantized_classifier if float_abi == "soft" else check_float_classifier
    check(glow, "-target=arm", "-mcpu=cortex-m4", *flags, **on_cortex_m4(float_abi))


def test_dynamic_api(glow):
    graph = float_classifier()
    glow.compile(graph.model(), "-bundle-api=dynamic", "-main-entry-name=infer", "-relocation-model=pic")
    assert not (glow.folder / "net.weights.txt").exists()
    graph.feeds["gpu_0/data"].tofile(glow.folder / "input.bin")
    (want,) = run_onnxruntime(graph.model(), graph.feeds)
    assert_same(from_hex(glow.build_and_run(DYNAMIC_PROGRAM, [*CXX[:-1], "-fPIE", "-pie"]), want), want)


def test_instrumentation(glow):
    x, y = check_float_classifier(glow, "-instrument-ir", definitions=INSTRUMENTATION)
    calls = [line.split() for line in glow.text("calls.txt").splitlines()]
    blocks = glow.text("instrument-ir.info").strip().split("\n\n")
    assert len(calls) == 2 * len(blocks) >= 6
    for id, (block, before, after) in enumerate(zip(blocks, calls[::2], calls[1::2], strict=True)):
        kind = re.match(rf"ID   : {id}\nKind : (\d+) \(\w+\)\nName : \S+\n", block)[1]
        assert (before[:3], after[:3]) == (["before", str(id), kind], ["after", str(id), kind])
        assert (len(before) - 3, len(after) - 3) == (block.count("\nInp["), block.count("\nOut["))
    (convolution,) = [id for id, block in enumerate(blocks) if "(conv)" in block]
    assert x.tobytes().hex() in calls[2 * convolution]
    assert y.tobytes().hex() in calls[-1]


def test_instrumentation_of_chosen_layers(glow):
    check_float_classifier(glow, "-instrument-ir", "-instrument-ir-only=conv1,last", definitions=INSTRUMENTATION)
    names = re.findall(r"Name : (\S+)", glow.text("instrument-ir.info"))
    assert set(names) == {"conv1", "last"}
    assert len(glow.text("calls.txt").splitlines()) == 2 * len(names)


def test_the_bundle_saves_its_operands(glow):
    flags = ["-instrument-debug", "-instrument-debug-format=rawbin", "-instrument-debug-dir=saved"]
    x, y = check_float_classifier(glow, *flags)
    info = glow.text("saved/instrument-debug.info")
    assert info.startswith("Format: rawbin\n")
    dumps = [(glow.folder / "saved" / name).read_bytes() for name in re.findall(r"data\d{4}\.bin", info)]
    assert x.tobytes() in dumps
    assert y.tobytes() in dumps
    assert str(glow.folder.resolve() / "saved").encode() in (glow.folder / "net.o").read_bytes()


def test_custom_operators(glow):
    options = bytes(flexbuffers.Dumps({"gain": 3, "mode": "fast"}))
    model = Model()
    a, b = (rename(model, model.input(F32, (2, 3)), name) for name in "ab")
    c = rename(model, model.input(U8, (8,)), "c")
    total, difference = model.op("SumAndDifference", [a, b], [F32, F32], shape=(2, 3), custom=options)
    model.returns(rename(model, model.op("MUL", [total, difference]), "product"))
    model.returns(rename(model, model.op("Halve", [c], shape=(8,), custom=options), "halves"))
    glow.compile(model)

    a, b, c = model.steps[0]
    c = c.view(np.int8)
    want = {"product": (a + b) * (a - b), "halves": c >> 1}
    literal = "".join(f"\\x{byte:02x}" for byte in options)
    definitions = CUSTOM_OPERATORS.replace("@SIZE@", str(len(options))).replace("@OPTIONS@", literal)
    got = glow.outputs({"a": a, "b": b, "c": c}, want, definitions=definitions)
    for name, array in want.items():
        assert_same(got[name], array, name)
    assert "SumAndDifference" in glow.refusal(model, "-tflite-enable-custom-operator=false")


def test_extra_objects(glow):
    (glow.folder / "extra.c").write_text("int extra(void) { return 7; }\n")
    tool("gcc", "-c", "extra.c", cwd=glow.folder)
    uses_it = "int extra(void);\nint (*volatile user)(void) = extra;"
    check_quantized_classifier(glow, "-bundle-objects=extra.o", definitions=uses_it)
    assert tool("ar", "t", glow.folder / "net.o").split() == ["net.o", "extra.o"]


def test_outside_compiler(glow):
    flags = ["-llvm-compiler=clang-22 -c", "-llvm-compiler-opt=-O1 -fno-builtin", "-llvm-opt=opt-22", "-llvm-save-asm"]
    check_quantized_classifier(glow, *flags)
    assert (glow.folder / "net.bc").read_bytes().startswith(b"BC")
    assert "net:" in glow.text("net.s")
    assert "-no-such-flag" in glow.refusal(quantized_classifier(), flags[0], "-llvm-compiler-opt=-no-such-flag")
