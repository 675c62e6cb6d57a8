"""--emit c: one C99 file that any compiler builds, with the object's results."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from c_programs import PRELUDE, STRICT, build_and_run, read_outputs, tool, write_inputs
from conftest import ROOT
from onnx_models import Graph
from small_models import AWKWARD, dense_model, model_from_text

DIGITS = ROOT / "examples" / "digits"
C = ["--emit", "c"]
MAIN = 'int main(void) { prepare(); if (model(weights, io, activations)) return 1; save("outputs.bin"); return 0; }\n'
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
COMPILERS = {
    "gcc": ["gcc", "-std=c99", *STRICT, "-O1", *SANITIZED],
    "gnu": ["gcc", *STRICT, "-O2", "-march=native"],
    "plain": ["gcc", "-std=c99", *STRICT, "-O1", "-DINGOT_PLAIN_C"],
    "clang": ["clang-22", "-std=c99", *STRICT, "-O1", "-fsanitize=undefined", "-fsanitize-trap=all"],
    "tcc": ["tcc", "-Wall", "-Werror"],
}

WRAPPING = """(int32[9] a, int16[9] b, uint16[9] c, int8[9] d, float[9] x) =>
              (int32[9] p, int16[9] q, uint16[9] r, int8[9] s, int32[9] t, int32[9] u, uint16[9] v) {
    square = Mul(a, a)  p = Sub(square, a)  twice = Add(b, b)  q = Mul(twice, b)  r = Mul(c, c)  s = Neg(d)
    t = Cast<to = 6>(x)  u = Div(p, a)  v = BitShift<direction = "LEFT">(c, c) }"""


def extremes(tensor):
    dtype = np.dtype(tensor["dtype"])
    if dtype.kind == "f":
        return np.resize(np.array([0, -0.5, 2.5, 3e9, -3e9, np.inf, np.nan, 7, -1], dtype), tensor["shape"])
    limits = np.iinfo(dtype)
    return np.resize(np.array([limits.min, limits.max, -1, 0, 1, 15, 16, 77, -100]).astype(dtype), tensor["shape"])


def feeds_of(manifest):
    random = np.random.default_rng(0)
    return {
        tensor["name"]: random.integers(-128, 128, tensor["shape"]).astype(tensor["dtype"])
        for tensor in manifest["inputs"]
    }


def run_here(folder, manifest, feeds, compiler):
    (folder / "main.c").write_text(PRELUDE + MAIN)
    tool(*COMPILERS[compiler], "main.c", "model.c", "-o", "main", cwd=folder)
    write_inputs(folder, manifest, feeds)
    tool("./main", cwd=folder)
    return read_outputs(folder / "outputs.bin", manifest)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_integers_are_the_objects_whoever_compiles(ingot, compiler, target):
    model = DIGITS / "digits_int8.tflite"
    folder, manifest = ingot.compile(model, target=target, flags=C)
    feeds = feeds_of(manifest)
    np.testing.assert_array_equal(run_here(folder, manifest, feeds, compiler), ingot.run(model, feeds))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_overflow_is_defined(ingot, compiler):
    model = model_from_text(WRAPPING)
    folder, manifest = ingot.compile(model, flags=C)
    feeds = {tensor["name"]: extremes(tensor) for tensor in manifest["inputs"]}
    for actual, expected in zip(run_here(folder, manifest, feeds, compiler), ingot.run(model, feeds), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("compiler", ["gnu", "clang"])
def test_no_compiler_fuses_a_formula(ingot, compiler):
    model = model_from_text("(float[64] x, float[64] y) => (float[64] z) { p = Mul(x, x)  z = Sub(p, y) }")
    folder, manifest = ingot.compile(model, flags=C)
    x = np.random.default_rng(0).normal(size=64).astype(np.float32)
    assert not run_here(folder, manifest, {"x": x, "y": x * x}, compiler)[0].any()


@pytest.mark.parametrize("target", ["host", "cortex-m0plus", "cortex-m4", "rv32imc", "esp32"])
@pytest.mark.parametrize("model", [DIGITS / "digits_int8.tflite", DIGITS / "digits.onnx", model_from_text(AWKWARD)])
def test_verify_runs_the_c(ingot, model, target):
    assert "agrees" in ingot.call("verify", ingot.file(model), "--target", target, *C).stdout


def test_an_xtensa_chip_gets_c_unasked(ingot):
    assert ingot.compile(dense_model()[0], target="esp32")[1]["code_files"] == ["model.c"]


ROM_MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "esp8266_rom.c"

#define BITS(type, x) (((union { __typeof__(x) value; type bits; }){x}).bits)
#define IS_NAN(type, bits, like) ((type)(bits) << 1 > BITS(type, (__typeof__(like))(1 / 0.)) << 1)
#define CHECK(type, bits, value) wrong += (value) != (value) ? !IS_NAN(type, bits, value) : (bits) != BITS(type, value)

/* Runs of equal bits give ties, zeros, denormals and infinities. */
static uint64_t draw(void) {
  uint64_t bits = 0;
  for (int runs = rand() % 8; runs > 0; --runs) bits ^= ~0ull >> rand() % 64;
  return bits;
}

int main(void) {
  int wrong = 0;
  for (int i = 0; i < 1000000; ++i) {
    const uint64_t p = draw(), q = i % 2 ? draw() : p ^ draw();
    const uint32_t m = p >> 32, n = q >> 32;
    const double x = BITS(double, p), y = BITS(double, q);
    const float a = BITS(float, m), b = BITS(float, n);
    CHECK(uint32_t, __addsf3(m, n), a + b);
    CHECK(uint32_t, __subsf3(m, n), a - b);
    CHECK(uint32_t, __mulsf3(m, n), a * b);
    CHECK(uint64_t, __adddf3(p, q), x + y);
    CHECK(uint64_t, __muldf3(p, q), x * y);
    CHECK(uint64_t, __divdf3(p, q), x / y);
    CHECK(uint32_t, __truncdfsf2(p), (float)x);
    CHECK(uint64_t, __extendsfdf2(m), (double)a);
    CHECK(uint32_t, __floatsisf(m), (float)(int32_t)m);
    wrong += x > -2e9 && x < 2e9 && __fixdfsi(p) != (int32_t)x;
    wrong += __muldi3(p, q) != p * q || (q && __umoddi3(p, q) != p % q);
    wrong += q + 1 > 1 && __divdi3(p, q) != (int64_t)p / (int64_t)q;
  }
  printf("%d", wrong);
}
"""


def test_the_emulated_esp8266_computes_as_this_processor_does(tmp_path):
    (tmp_path / "main.c").write_text(ROM_MAIN)
    tool("gcc", "-O1", "-ffp-contract=off", "-I", ROOT / "src/run/driver", "main.c", "-o", "main", cwd=tmp_path)
    assert tool("./main", cwd=tmp_path) == "0"


AVR_MAIN = r"""
#include <avr/io.h>
#include <avr/sleep.h>
#include <string.h>
#include "model_instance.h"

static const uint8_t inputs[] = {%s};

static void put(char c) {
  loop_until_bit_is_set(UCSR0A, UDRE0);
  UDR0 = c;
}

int main(void) {
  UCSR0B = 1 << TXEN0;
  memcpy(model_memory.bytes, inputs, sizeof inputs);
  if (model_run() != 0) return 1;
  for (size_t i = 0; i < sizeof model_memory; ++i) {
    put('<');
    for (int bit = 4; bit >= 0; bit -= 4) put("0123456789abcdef"[model_memory.bytes[i] >> bit & 15]);
    put('\n');
  }
  sleep_cpu();
  return 0;
}
"""


def small_int8_network():
    graph = Graph()
    x = graph.input(np.zeros((1, 4, 6, 6), np.int8))
    scale, zero = np.float32(0.05), np.int8(-3)
    for shape, groups in (((8, 4, 3, 3), 1), ((8, 1, 3, 3), 8), ((5, 8, 1, 1), 1)):
        weights = np.random.default_rng(groups).integers(-127, 128, shape).astype(np.int8)
        encodings = [scale, zero, weights, np.float32(0.004), np.int8(0), scale, zero]
        x = graph.op("QLinearConv", x, *encodings, group=groups, pads=[shape[2] // 2] * 4)
    return graph.output(x).model()


@pytest.mark.parametrize("flags", ["--triple avr --cpu atmega1284p", "--target cortex-m4"])
@pytest.mark.parametrize("model", [small_int8_network(), model_from_text(WRAPPING)], ids=["network", "wrapping"])
def test_it_is_right_where_int_has_16_bits(ingot, tmp_path, model, flags):
    manifest = ingot.compile_into(tmp_path, model, "--wrapper", *C, *flags.split())
    feeds = feeds_of(manifest) if len(manifest["inputs"]) == 1 else {x["name"]: extremes(x) for x in manifest["inputs"]}
    write_inputs(tmp_path, manifest, feeds)
    (tmp_path / "main.c").write_text(AVR_MAIN % ", ".join(map(str, (tmp_path / "inputs.bin").read_bytes())))
    sources = ["main.c", "model.c", "model_instance.c"]
    tool("avr-gcc", "-mmcu=atmega1284p", "-std=c99", *STRICT, "-Os", *sources, "-o", "main.elf", cwd=tmp_path)
    # The simulator stops when the processor sleeps with its interrupts off.
    simulator = ["simavr", "-m", "atmega1284p", "-f", "16000000", "main.elf"]
    done = subprocess.run(simulator, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    (tmp_path / "outputs.bin").write_bytes(bytes.fromhex("".join(re.findall(r"<(\w\w)", done.stdout + done.stderr))))
    for actual, expected in zip(read_outputs(tmp_path / "outputs.bin", manifest), ingot.run(model, feeds), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_each_layer_is_a_function_that_says_what_it_is(ingot):
    model, _ = dense_model()
    model.graph.node[0].name = "first */ layer ??/"
    folder, manifest = ingot.compile(model, flags=C)
    assert manifest["code_files"] == ["model.c"]
    assert manifest["memory"]["stack"] is None
    source = (folder / "model.c").read_text()
    comment = re.search(r"/\* Layer 0(.*?)\*/\nINGOT_LAYER void model_layer0\(", source, re.DOTALL)[1]
    assert all(part in comment for part in (r"first \x2a/ layer", "input0: float32[1, 8]", "output0: float32[1, 5]"))
    tool("gcc", "-std=c99", *STRICT, "-Wconversion", "-Wshadow", "-O2", "-c", "model.c", cwd=folder)
    assert tool("nm", "--undefined-only", "model.o", cwd=folder) == ""


def test_the_dynamic_api_and_embedded_weights(ingot):
    model, weights = dense_model()
    folder, _ = ingot.compile(model, flags=[*C, "--api", "dynamic", "--embed-weights"])
    tool("gcc", "-std=c99", *STRICT, "-c", "model.c", cwd=folder)
    source = r"""#include "model.h"
        int main(void) {
          GLOW_MEM_ALIGN(64) static uint8_t io[4096], work[4096];
          const SymbolTableEntry* table = model_config.symbolTable;
          if (strcmp(table[1].name, "y") || model_check_weights(model_weights)) return 1;
          ((float*)(io + table[0].offset))[2] = 3;
          if (model(model_weights, io, work)) return 2;
          for (uint64_t i = 0; i < table[1].size; ++i) printf("%g ", ((float*)(io + table[1].offset))[i]);
          return 0;
        }"""
    assert build_and_run(folder, source, "model.o") == np.maximum(3 * weights[2], 0).tolist()


def test_tasks_and_custom_operators(ingot):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 21, "mine" : 1]> test (float[300, 300] x) => (float[300, 300] y) '
        "<float[300, 300] p> { p = MatMul(x, x)  y = mine.Shift<by = 2.0>(p) }"
    )
    folder, _ = ingot.compile(model, flags=[*C, "--threads", "3", "--custom-op", "Shift=shift", "--wrapper"])
    tool("gcc", "-std=c99", *STRICT, "-O1", "-c", "model.c", "model_instance.c", cwd=folder)
    source = r"""#include "model_instance.h"
        int shift(const ingot_operator* op) {
          for (size_t i = 0; i < op->inputs[0].elements; ++i)
            ((float*)op->outputs[0].data)[i] = ((float*)op->inputs[0].data)[i] + ingot_real(op, "by", 0);
          return 0;
        }
        static void backwards(void* tasks, void (*task)(void*, int), void* context, int count) {
          for (*(int*)tasks = count; count > 0;) task(context, --count);
        }
        int main(void) {
          int tasks = 0;
          for (int i = 0; i < 90000; ++i) model_input[i] = 1;
          if (model_run_parallel(backwards, &tasks)) return 1;
          printf("%d %g %g", tasks, model_output[0], model_output[89999]);
          return 0;
        }"""
    assert build_and_run(folder, source, "model.o", "model_instance.o") == [3, 302, 302]


def test_a_name_in_a_comment_is_not_taken_for_code(ingot):
    model = model_from_text("(int8[4] x) => (int8[4] y, int8[4] z) { y = Abs(x)  z = Neg(x) }")
    model.graph.node[0].name, model.graph.node[1].name = "double", "pool"
    folder, _ = ingot.compile(model, flags=[*C, "--threads", "2"])
    tool("gcc", "-std=c99", *STRICT, "-c", "model.c", cwd=folder)
    assert "sizeof(double)" not in (folder / "model.c").read_text()


def test_it_replaces_its_own_files_and_no_others(ingot, tmp_path):
    arguments = ["compile", ingot.file(dense_model()[0]), "-o", tmp_path, "--name", "model"]
    for flags, code in (([], ".o"), (C, ".c"), (C, ".c"), ([], ".o")):
        ingot.call(*arguments, *flags)
        assert [path.suffix for path in tmp_path.glob("model.[co]")] == [code]
    ingot.call(*arguments, *C)
    (tmp_path / "model.c").write_text((tmp_path / "model.c").read_text() + "/* Mine. */\n")
    assert "model.c" in ingot.call(*arguments, *C, status=1).stderr
    assert (tmp_path / "model.c").read_text().endswith("/* Mine. */\n")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--emit c,object", "other forms"),
        ("--emit c -g", "debug information"),
        ("--emit c --code-section .fast", "sections"),
        ("--emit c --ram-limit 9000", "stack"),
        ("--emit c --name load_f32", "another use"),
        ("--target esp32 --emit assembly", "--emit c"),
    ],
)
def test_what_cannot_work_is_refused(ingot, flags, reason):
    assert reason in ingot.refusal(dense_model()[0], flags=flags.split(), status=2)
