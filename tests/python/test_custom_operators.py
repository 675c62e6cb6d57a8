"""Operators that the application computes: linked later, or as bitcode."""

import re
import subprocess

import numpy as np
import onnx
import pytest
import tflite_writer as tflite
from c_programs import STRICT, link, read_outputs, tool, write_inputs
from conftest import ROOT
from flatbuffers import flexbuffers

INCLUDE = f"-I{ROOT}/src/bundle/shipped"
CORTEX_M4 = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-ffreestanding")

AFFINE = r"""
#include "ingot_custom.h"

int affine(const ingot_operator *op) {
  const float *x = (const float *)op->inputs[0].data;
  float *y = (float *)op->outputs[0].data;
  const float scale = ingot_real(op, "scale_of_each_element", 1), shift = ingot_real(op, "shift", 0);
  const size_t width = op->inputs[0].shape[op->inputs[0].rank - 1];
  const int mirrors = ingot_string(op, "mode", "plain")[0] == 'm';
  if (op->inputs[0].type != INGOT_TYPE_FLOAT32 || ingot_integer(op, "unheard_of", 5) != 5) return 99;
  if (x[0] > 1000) return -7;
  for (size_t row = 0; row < op->inputs[0].elements; row += width) {
    for (size_t i = 0; i < width; ++i) y[row + i] = x[row + (mirrors ? width - 1 - i : i)] * scale + shift;
  }
  return 0;
}
"""

DESCRIBE = r"""
static void show(const void *data, int type, size_t elements) {
  const char *text = (const char *)data;
  for (size_t i = 0; i < elements; ++i) {
    if (type == INGOT_TYPE_INT8) printf(" %d", ((const int8_t *)data)[i]);
    if (type == INGOT_TYPE_UINT8) printf(" %d", ((const uint8_t *)data)[i]);
    if (type == INGOT_TYPE_INT32) printf(" %d", ((const int32_t *)data)[i]);
    if (type == INGOT_TYPE_INT64) printf(" %lld", (long long)((const int64_t *)data)[i]);
    if (type == INGOT_TYPE_FLOAT32) printf(" %g", ((const float *)data)[i]);
    if (type == INGOT_TYPE_STRING) text += printf(" '%s'", text) - 2;
  }
  printf("\n");
}

static void showType(const char *name, int type, int rank, const size_t *shape, size_t bytes) {
  printf("%s %d [", name, type);
  for (int axis = 0; axis < rank; ++axis) printf(axis ? " %zu" : "%zu", shape[axis]);
  printf("] %zu:", bytes);
}

int describe(const ingot_operator *op) {
  printf("%s, %zu option bytes\n", op->type, op->option_bytes);
  for (int i = 0; i < op->input_count + op->output_count; ++i) {
    const int isInput = i < op->input_count;
    const ingot_tensor *x = isInput ? &op->inputs[i] : &op->outputs[i - op->input_count];
    showType(isInput ? "in" : "out", x->type, x->rank, x->shape, x->bytes);
    for (int j = 0; j < x->scale_count; ++j) printf(" %g/%d@%d", x->scales[j], x->zero_points[j], x->scale_axis);
    show(x->data, x->type, isInput ? x->elements : 0);
    if (!isInput) memset(x->data, i, x->bytes);
  }
  for (const ingot_attribute *x = op->attributes; x && x < op->attributes + op->attribute_count; ++x) {
    showType(x->name, x->type, x->rank, x->shape, x->bytes);
    show(x->data, x->type, x->elements);
  }
  return 0;
}
"""

MAIN = r"""
int main(void) {
  prepare();
  printf("status %d\n", model(weights, io, activations));
  save("outputs.bin");
}
"""

BIND = ("--custom-op", "Affine=affine")


def onnx_model(graph, functions=""):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21, "acme" : 1]> test {graph} {functions}')


def affine_model(signature="(float[3, 8] x) => (float[3, 8] y)"):
    return onnx_model(
        signature + '{ y = acme.Affine<a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, mode = "mirror",'
        " scale_of_each_element = 2.5, shift = 3>(x) }"
    )


X = np.arange(24, dtype=np.float32).reshape(3, 8)
AFFINE_OF_X = X[:, ::-1] * 2.5 + 3


def bitcode(folder, source, *flags, name="op"):
    (folder / f"{name}.c").write_text(source)
    tool("clang-22", "-c", "-emit-llvm", INCLUDE, *(flags or ["-O2"]), f"{name}.c", cwd=folder)
    return ["--custom-op-bitcode", folder / f"{name}.bc"]


@pytest.fixture(scope="module")
def affine(tmp_path_factory):
    return [*BIND, *bitcode(tmp_path_factory.mktemp("affine"), AFFINE)]


def run_in_c(ingot, model, flags, source, feeds, main=MAIN):
    """The lines that the program prints, and the outputs."""
    folder, manifest = ingot.compile(model, flags=flags)
    link(folder, source + main)
    write_inputs(folder, manifest, feeds)
    return tool("./main", cwd=folder).splitlines(), read_outputs(folder / "outputs.bin", manifest)


def test_an_onnx_operator_is_described_in_full(ingot):
    model = onnx_model("""
    (float[N, 3] x) => (float[N, 2] y, int32[2] z) <float s = {0.5}, int8 zero = {-3}, int8[N, 2] made> {
        q = QuantizeLinear(x, s, zero)
        turned = Transpose(x)
        made, , z = acme.Probe<n = -9000000000, fs = [1.5, 2.0], names = ["a", "bc"],
                               t = int32[1, 2] {7, 8}>(q, , turned)
        y = DequantizeLinear(made, s, zero)
    }""")
    flags = ["--custom-op", "acme.Probe=describe", "--dim", "N=2"]
    lines, (y, z) = run_in_c(ingot, model, flags, DESCRIBE, {"x": [[0, 1, 2], [3, 4, 5]]})
    assert lines == [
        "Probe, 0 option bytes",
        "in 2 [2 3] 6: 0.5/-3@0 -3 -1 1 3 5 7",
        "in 0 [0] 0:",
        "in 11 [3 2] 24: 0 3 1 4 2 5",
        "out 2 [2 2] 4: 0.5/-3@0",
        "out 11 [0] 0:",
        "out 4 [2] 8:",
        "fs 11 [2] 8: 1.5 2",
        "n 5 [1] 8: -9000000000",
        "names 13 [2] 5: 'a' 'bc'",
        "t 4 [1 2] 8: 7 8",
        "status 0",
    ]
    assert (y.tolist(), z.tolist()) == ([[3, 3], [3, 3]], [0x05050505] * 2)


def tflite_probe(options):
    model = tflite.Model()
    x = model.given(tflite.Format("int8", 0.25, -9), [[1, -2]])
    weights = model.constant([[1, 2], [3, 4]], tflite.Format("int8", (0.5, 2.0), 0, 1))
    model.returns(model.op("Probe", [x, None, weights], tflite.Format("uint8", 0.125, 7), shape=(3,), custom=options))
    return model


FLEXIBLE = {"on": True, "gain": 0.5, "inner": {"taps": [1, -300]}, "mixed": [1, "a"], "mode": "same", "raw": b"\1\xff"}
ATTRIBUTES = ["gain 11 [1] 4: 0.5", "inner.taps 5 [2] 16: 1 -300", "mode 13 [1] 5: 'same'", "on 5 [1] 8: 1"]


@pytest.mark.parametrize(
    ("options", "attributes"),
    [(bytes(flexbuffers.Dumps(FLEXIBLE)), [*ATTRIBUTES, "raw 6 [2] 2: 1 255"]), (b"\xff\x24\x01", []), (b"", [])],
    ids=["map", "raw", "none"],
)
def test_a_tflite_operator_is_described_in_full(ingot, options, attributes):
    flags = ["--custom-op", "Probe=describe"]
    lines, (y,) = run_in_c(ingot, tflite_probe(options), flags, DESCRIBE, {"input_0": [[1, -2]]})
    assert lines == [
        f"Probe, {len(options)} option bytes",
        "in 2 [1 2] 2: 0.25/-9@0 1 -2",
        "in 0 [0] 0:",
        "in 2 [2 2] 4: 0.5/0@1 2/0@1 1 2 3 4",
        "out 6 [3] 3: 0.125/7@0",
        *attributes,
        "status 0",
    ]
    assert y.tolist() == [3, 3, 3]


def test_the_first_failure_is_the_entrys_result(ingot):
    model = onnx_model("""
    (float[2] x, int64[1] i) => (float[1] y) <float[2] a, float[2] b> {
        a = acme.Affine(x)  b = acme.Mark(a)  y = Gather(b, i)
    }""")
    mark = 'int mark(const ingot_operator *op) { memset(op->outputs[0].data, 0, 8); return puts("mark") < 0; }'
    folder, manifest = ingot.compile(model, flags=[*BIND, "--custom-op", "Mark=mark"])
    link(folder, AFFINE + mark + MAIN)
    for x, i, printed in [(0, 1, "mark\nstatus 0\n"), (2000, 5, "status -7\n"), (0, 2, "mark\nstatus 1\n")]:
        write_inputs(folder, manifest, {"x": x, "i": i})
        assert tool("./main", cwd=folder) == printed


def test_every_call_is_made(ingot):
    """None is folded though its operand is constant, merged with its twin, or moved out of its loop."""
    model = onnx_model(
        """
    (float[1] x) => (float[1] twins, float[3, 1] each) <float[1] one = {1}, int64 n = {3}, bool go = {1}> {
        a = acme.Count(one)  b = acme.Count(one)  sum = Add(a, b)  twins = Add(sum, x)
        each = Loop<body = body (int64 i, bool c) => (bool d, float[1] e) {
            d = Identity(c)  e = acme.Twice(twins)
        }>(n, go)
    }""",
        '<domain: "acme", opset_import: ["acme" : 1]> Twice (p) => (r) { q = acme.Count(p)  r = acme.Count(q) }',
    )
    count = """int count(const ingot_operator *op) {
      static float calls;
      *(float *)op->outputs[0].data = ++calls;
      return 0;
    }"""
    flags = ["--custom-op", "Count=count", "--custom-op-result", "Count=input0"]
    _, (twins, each) = run_in_c(ingot, model, flags, count, {"x": 10})
    assert (twins.tolist(), each.tolist()) == ([13], [[4], [6], [8]])


@pytest.mark.parametrize("flags", ["--optimize ram", "--threads 2", "--ram-limit 300000", "--target x86-64"])
def test_an_operator_between_layers_that_go_by_rows_or_are_divided(ingot, affine, flags):
    def model(middle):
        made = onnx_model(f"""
        (float[1, 4, 48, 48] x) => (float[1, 8, 1, 1] y)
        <int64[1] last = {{-1}}, int64[1] end = {{-99}}, float k = {{2}}> {{
            a = Conv<pads = [1, 1, 1, 1]>(x, v)  b = Relu(a)  {middle}  d = Conv(c, w)  y = GlobalAveragePool(d)
        }}""")
        random = np.random.default_rng(0)
        for name, shape in {"v": (8, 4, 3, 3), "w": (8, 8, 3, 3)}.items():
            made.graph.initializer.append(onnx.numpy_helper.from_array(random.random(shape, np.float32), name))
        return made

    x = np.random.default_rng(1).random((1, 4, 48, 48), np.float32) * np.linspace(0, 1, 48, dtype=np.float32)
    (expected,) = ingot.run(model("m = Slice(b, last, end, last, last)  c = Mul(m, k)"), [x])
    custom = model('c = acme.Affine<mode = "mirror", scale_of_each_element = 2>(b)')
    target = flags.split()[1] if flags.startswith("--target") else "host"
    flags = [*affine, "--custom-op-result", "c=input0", *(flags.split() if target == "host" else [])]
    np.testing.assert_allclose(ingot.run(custom, [x], target=target, flags=flags)[0], expected, rtol=1e-5)


def test_bundles_share_the_header_and_have_no_data(ingot, tmp_path):
    for name in ("first", "second"):
        ingot.call("compile", ingot.file(affine_model()), "-o", tmp_path, "--name", name, *BIND)
    (tmp_path / "op.c").write_text(AFFINE)
    (tmp_path / "main.cpp").write_text('#include "first.h"\n#include "second.h"\n#include "op.c"\nint main() {}\n')
    tool("g++", *STRICT, "main.cpp", "first.o", "second.o", cwd=tmp_path)
    assert tool("size", "first.o", cwd=tmp_path).splitlines()[1].split()[1:3] == ["0", "0"]
    header = (tmp_path / "first.h").read_text()
    assert re.search(r"stack, apart from: affine\.", header)
    assert "-lm" not in header


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2 -g"])
def test_bitcode_is_specialised(ingot, tmp_path, level):
    flags = [*BIND, *bitcode(tmp_path, AFFINE, *level.split())]
    np.testing.assert_array_equal(ingot.run(affine_model(), [X], flags=flags)[0], AFFINE_OF_X)
    folder, manifest = ingot.compile(affine_model(), flags=[*flags, "--emit", "llvm-ir,object"])
    text = (folder / "model.ll").read_text()
    assert "2.500000e+00" in text
    assert not re.findall(r"alloca|@affine|private .*constant|i32 99|" + re.escape(str(tmp_path)), text)
    assert tool("nm", "-u", folder / "model.o") == ""
    assert manifest["custom_functions"] == []
    assert "affine" not in (folder / "model.h").read_text()


def test_bitcode_runs_within_the_stack_bound_on_a_microcontroller(ingot, tmp_path):
    """The emulator measures the stack."""
    deep = """#include "ingot_custom.h"
    int affine(const ingot_operator *op);
    __attribute__((noinline)) static int fill(int seed) {
      volatile char room[3000];
      for (int i = 0; i < 3000; ++i) room[i] = (char)seed;
      return room[5] - (char)seed;
    }
    int deep(const ingot_operator *op) { return fill(*(const char *)op->inputs[0].data) + affine(op); }"""
    flags = ["--custom-op", "Affine=deep", *bitcode(tmp_path, AFFINE, "-O2", *CORTEX_M4)]
    flags += bitcode(tmp_path, deep, "-O2", *CORTEX_M4, name="deep")
    np.testing.assert_array_equal(ingot.run(affine_model(), [X], target="cortex-m4", flags=flags)[0], AFFINE_OF_X)
    _, manifest = ingot.compile(affine_model(), target="cortex-m4", flags=flags)
    assert 3000 < manifest["memory"]["stack"] < 3500
    profile = ingot.call("profile", ingot.file(affine_model()), "--target", "cortex-m4", *flags).stdout
    assert "custom, deep" in profile


def test_the_header_says_what_the_stack_bound_leaves_out(ingot, tmp_path):
    source = """#include "ingot_custom.h"
    extern int (*hook)(char *);
    int logged(int);
    static int depth(int n) { return n < 2 ? logged(n) : depth(n - 1) ^ logged(depth(n - 2)); }
    int affine(const ingot_operator *op) {
      char room[*(const int *)op->inputs[0].data];
      return hook(room) + depth(room[0]);
    }"""
    folder, manifest = ingot.compile(affine_model(), flags=[*BIND, *bitcode(tmp_path, source)])
    excluded = "logged, arrays of variable length, calls through pointers, recursion"
    assert f"apart from: {excluded}." in (folder / "model.h").read_text()
    assert (manifest["custom_imports"], manifest["libm"]) == (["hook", "logged"], [])


def test_run_reports_an_operators_status(ingot, affine, tmp_path):
    np.save(tmp_path / "x.npy", X + 2000)
    done = ingot.call("run", ingot.file(affine_model()), "--input", tmp_path / "x.npy", *affine, status=1)
    assert "status -7" in done.stderr
    assert "custom operator" in done.stderr


@pytest.mark.parametrize("command", ["run", "profile"])
def test_running_needs_the_bitcode(ingot, command, tmp_path):
    np.save(tmp_path / "x.npy", X)
    done = ingot.call(command, ingot.file(affine_model()), "--input", tmp_path / "x.npy", *BIND, status=2)
    assert "'affine'" in done.stderr
    assert "--custom-op-bitcode" in done.stderr


def test_inspect_takes_bindings_and_verify_refuses_them(ingot, affine):
    file = ingot.file(affine_model())
    done = ingot.call("inspect", file, *BIND, "--custom-op", "Other=other")
    assert "acme.Affine" in done.stdout
    assert "no custom operator 'Other'" in done.stdout + done.stderr
    assert "cannot compute the custom operator 'Affine'" in ingot.call("verify", file, *affine, status=1).stderr


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (AFFINE, CORTEX_M4, "compiled for 'thumbv7em-unknown-none-eabihf', but the bundle is for"),
        ("int other(void *op) { return 0; }", (), "does not define 'affine'"),
        ("void affine(void *op, int n) {}", (), "has the type void (ptr, i32), but must have i32 (ptr)"),
        ("static int calls; int affine(void *op) { return ++calls; }", (), "defines the variable 'calls'"),
        ("void f(void); __attribute__((constructor)) void g(void) { f(); }", (), "constructors"),
    ],
    ids=["triple", "missing", "signature", "variable", "constructor"],
)
def test_unfit_bitcode_is_refused(ingot, tmp_path, source, flags, message):
    assert message in ingot.refusal(affine_model(), flags=[*BIND, *bitcode(tmp_path, source, *flags)])


@pytest.mark.parametrize(
    ("signature", "flags", "status", "message"),
    [
        ("float[3, 8] y", "", 1, "--custom-op Affine=FUNCTION"),
        ("float[] y", "Affine=f", 1, "declares no shape for it; add --custom-op-result y="),
        ("float[3, K] y", "Affine=f", 1, "dimension 1 is open"),
        ("float[3, 8] y", "Affine=f --input-shape x=5x8", 1, "for inputs of other shapes"),
        ("float[] y", "Affine=f --custom-op-result y=float32:3x", 2, "not a type such as"),
        ("float[] y", "Affine=f --custom-op-result y=input1", 1, "names input 1"),
        ("float[] y", "Affine=f --custom-op-result Affine=int8,int8", 1, "2 type(s) for 1 result(s)"),
        ("float[3, 8] y", "Affine=f();", 2, "cannot name a C function"),
        ("float[3, 8] y", "Affine=while", 2, "cannot name a C function"),
        ("float[3, 8] y", "Affine=model", 2, "another use in the bundle"),
        ("float[3, 8] y", f"Affine=f --custom-op-bitcode {__file__}", 1, "is not bitcode or IR"),
    ],
)
def test_a_faulty_binding_is_refused(ingot, signature, flags, status, message):
    model = affine_model(f"(float[3, 8] x) => ({signature})")
    assert message in ingot.refusal(model, flags=flags and ["--custom-op", *flags.split()], status=status)


def test_a_tflite_result_takes_its_type_from_the_flag_once_the_input_is_reshaped(ingot):
    model = tflite_probe(b"")
    assert "--custom-op Probe=FUNCTION" in ingot.refusal(model)
    flags = ["--custom-op", "Probe=probe", "--input-shape", "input_0=4x2"]
    assert "--custom-op-result Probe_2=" in ingot.refusal(model, flags=flags)
    _, manifest = ingot.compile(model, flags=[*flags, "--custom-op-result", "Probe_2=uint8:4x3"])
    assert manifest["outputs"][0]["shape"] == [4, 3]


def test_corrupt_options_are_only_bytes(ingot):
    intact = bytes(flexbuffers.Dumps(FLEXIBLE))
    model = tflite.Model()
    x = model.input(tflite.F32, (1,))
    for at in range(len(intact)):
        for value in (0, 0x24, 0xFF):
            model.returns(model.op("Probe", [x], shape=(1,), custom=intact[:at] + bytes([value]) + intact[at + 1 :]))
    done = subprocess.run([ingot.binary, "inspect", ingot.file(model), "--custom-op", "Probe=f"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
