"""Bundles as firmware sees them: the header, the manifest and the object."""

import os
import re
import resource
import signal

import numpy as np
import pytest
from c_programs import STRICT, build_and_run, tool
from onnx_models import Graph
from small_models import counter_model, dense_model, model_from_text


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_two_bundles_share_a_program_written_with_glows_names(ingot, tmp_path):
    model, weights = dense_model()
    ingot.call("compile", ingot.file(model), "-o", tmp_path, "--name", "dense")
    ingot.call("compile", ingot.file(counter_model()), "-o", tmp_path, "--name", "counter", "--state", "sum=next")
    source = r"""
        #include "counter.h"
        #include "dense.h"
        #include "dense.h"

        GLOW_MEM_ALIGN(DENSE_MEM_ALIGN) static const uint8_t weights[DENSE_CONSTANT_MEM_SIZE] = {
        #include "dense.weights.txt"
        };
        GLOW_MEM_ALIGN(DENSE_MEM_ALIGN) static uint8_t denseIo[DENSE_MUTABLE_MEM_SIZE];
        GLOW_MEM_ALIGN(COUNTER_MEM_ALIGN) static uint8_t counterIo[COUNTER_MUTABLE_MEM_SIZE];
        GLOW_MEM_ALIGN(COUNTER_MEM_ALIGN) static const uint8_t counterWeights[COUNTER_CONSTANT_MEM_SIZE + 1] = {
        #include "counter.weights.txt"
        0};
        GLOW_MEM_ALIGN(64) static uint8_t shared[DENSE_ACTIVATIONS_MEM_SIZE + COUNTER_ACTIVATIONS_MEM_SIZE + 1];
        static uint8_t* input = GLOW_GET_ADDR(denseIo, DENSE_x);

        int main(void) {
          int i;
          for (i = 0; i < DENSE_x_ELEMENTS; ++i) ((DENSE_x_TYPE*)input)[i] = i;
          if (dense(weights, denseIo, shared) != GLOW_SUCCESS) return 1;
          for (i = 0; i < DENSE_y_ELEMENTS; ++i) printf("%g ", ((float*)(denseIo + DENSE_y))[i]);

          counter_reset(counterWeights, counterIo, shared);
          *(float*)(counterIo + COUNTER_x) = 7;
          for (i = 0; i < 3; ++i) counter(counterWeights, counterIo, shared);
          printf("%g", *(float*)(counterIo + COUNTER_y));
          return 0;
        }
    """
    assert build_and_run(tmp_path, source, "dense.o", "counter.o") == [*np.maximum(np.arange(8) @ weights, 0), -21]


def test_long_weights_are_the_same_as_text(ingot):
    graph = Graph()
    graph.case("MatMul", graph.floats(1, 301), graph.normal(301, 80))
    folder, _ = ingot.compile(graph.model())
    items = [f" 0X{byte:02X}," for byte in (folder / "model.weights.bin").read_bytes()]
    lines = ["".join(items[start : start + 20]) for start in range(0, len(items), 20)]
    assert (folder / "model.weights.txt").read_text().rstrip("\n").split("\n") == lines


@pytest.mark.parametrize("flags", [[], ["--wrapper", "--verbose-header"]])
def test_awkward_names_give_a_valid_header(ingot, flags):
    names = [
        "MEM_ALIGN",
        "reset",
        "a.b",
        "a/b",
        "a_b__1",
        "a_b_BYTES",
        "123",
        "é",
        "*/ int x; /*",
        "a\n#error",
        "??/",
        "{0}\\",
        "WEIGHTS_ID",
        "int",
        "input_int",
        "memory",
        "run",
    ]
    inputs = ", ".join(f"float[{i + 1}] x{i}" for i in range(len(names)))
    model = model_from_text(f"({inputs}) => (float[1] y) {{ y = Neg(x0) }}")
    for value, name in zip(model.graph.input, names, strict=True):
        value.name = name
    model.graph.node[0].input[0] = names[0]
    folder, manifest = ingot.compile(model, name="NET", flags=flags)
    assert [tensor["name"] for tensor in manifest["inputs"]] == names

    macros = ["MEM_ALIGN__1", "reset__1", "a_b", "a_b__1", "a_b__2", "a_b_BYTES", "A123", "__"]
    checks = [f"NET_{macro} == {tensor['offset']}" for macro, tensor in zip(macros, manifest["inputs"], strict=False)]
    checks.append(f"NET_MEM_ALIGN == {manifest['memory']['alignment']}")
    checks.append(f"NET_WEIGHTS_ID == {manifest['inputs'][12]['offset']} && NET_int > 0")
    checks.append(f"NET_WEIGHTS_ID__1 == {manifest['weights_id']}u")
    included = "NET_instance.c" if flags else "NET.h"
    (folder / "use.c").write_text(f'#include "{included}"\nchar x[{" && ".join(checks)} ? 1 : -1];\n')
    tool("gcc", "-std=c99", *STRICT, "-fsyntax-only", folder / "use.c")
    tool("g++", "-std=c++11", *STRICT, "-fsyntax-only", folder / "use.c")


def test_the_header_can_list_the_constants_and_end_with_the_users_text(ingot):
    model, weights = dense_model()
    model.graph.node[0].name = "dense */ layer"
    flags = ["--verbose-header", "--header-text", "#define TWICE(x) \\", "--header-text", "  (2 * (x)) /* {0} */"]
    folder, manifest = ingot.compile(model, target="cortex-m4", flags=flags)
    ((offset, size),) = re.findall(r'\* +(\d+) +(\d+) .*"dense \\x2a/ layer"', (folder / "model.h").read_text())
    assert int(offset) == 0 and weights.nbytes <= int(size) <= manifest["memory"]["constants"]
    assert build_and_run(folder, '#include "model.h"\nint main(void) { printf("%d", TWICE(4)); return 0; }') == [8]


@pytest.mark.parametrize("flags", [[], ["--optimize", "ram"]])
def test_alignment_can_be_raised(ingot, flags):
    folder, manifest = ingot.compile(counter_model(), flags=["--state", "sum=next", "--alignment", "256", *flags])
    memory = manifest["memory"]
    assert memory["alignment"] == 256 and "#define MODEL_MEM_ALIGN 256\n" in (folder / "model.h").read_text()
    offsets = [tensor["offset"] for role in ("inputs", "outputs", "states") for tensor in manifest[role]]
    assert len(set(offsets)) > 1
    assert all(number % 256 == 0 for number in [*offsets, memory["constants"], memory["mutable"]])
    assert "power of two" in ingot.refusal(counter_model(), flags=["--alignment", "48"], status=2)


def test_the_manifest_describes_the_files(ingot):
    folder, manifest = ingot.compile(dense_model()[0], name="net", target="cortex-m4")
    assert sorted(contents(folder)) == ["net.h", "net.json", "net.o", "net.weights.bin", "net.weights.txt"]
    assert (manifest["format"], manifest["name"], manifest["target"]) == (1, "net", "cortex-m4")
    (x,), (y,) = manifest["inputs"], manifest["outputs"]
    assert (x["name"], x["dtype"], x["shape"], x["bytes"]) == ("x", "float32", [1, 8], 32)
    assert (y["name"], y["dtype"], y["shape"], y["bytes"]) == ("y", "float32", [1, 5], 20)
    assert manifest["macs"] == 40

    memory = manifest["memory"]
    weights = (folder / "net.weights.bin").read_bytes()
    assert len(weights) == memory["constants"]
    assert bytes(int(byte, 16) for byte in (folder / "net.weights.txt").read_text().split(",")[:-1]) == weights
    assert f"#define NET_STACK_SIZE {memory['stack']}\n" in (folder / "net.h").read_text()
    assert tool("arm-none-eabi-size", folder / "net.o").split()[6:9] == [str(memory["code"]), "0", "0"]
    assert tool("arm-none-eabi-nm", "--extern-only", "-j", folder / "net.o").split() == ["net", "net_check_weights"]


@pytest.mark.parametrize(
    ("flags", "survive"), [([], True), (["--overwrite-inputs"], False), (["--optimize", "ram"], False)]
)
def test_the_bundle_says_whether_inputs_survive(ingot, flags, survive):
    folder, manifest = ingot.compile(dense_model()[0], flags=flags)
    assert manifest["inputs_survive"] == survive
    assert f"#define MODEL_INPUTS_SURVIVE {int(survive)}\n" in (folder / "model.h").read_text()


def test_a_libm_function_is_announced(ingot):
    folder, manifest = ingot.compile(model_from_text("(double[3] x) => (double[3] y) { y = Tan(x) }"))
    assert manifest["libm"]
    assert f"(-lm), for: {', '.join(manifest['libm'])}" in (folder / "model.h").read_text()


@pytest.mark.parametrize("target", ["host", "cortex-m55"])
def test_the_same_input_gives_the_same_bytes(ingot, target):
    first, second = (contents(ingot.compile(dense_model()[0], target=target)[0]) for _ in range(2))
    assert first == second


def test_names_are_made_legal(ingot, tmp_path):
    model = tmp_path / "9my-net.v2.onnx"
    model.write_bytes(dense_model()[0].SerializeToString())
    ingot.call("compile", model, "-o", tmp_path / "new" / "folder")
    assert (tmp_path / "new" / "folder" / "A9my_net_v2.o").exists()
    assert "___up" in ingot.call("compile", model, "-o", tmp_path, "--name", "../up").stderr
    assert (tmp_path / "___up.o").exists()


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1200, 1200))


def test_a_failed_write_leaves_the_folder_as_it_was(ingot, tmp_path):
    folder, _ = ingot.compile(model_from_text("(float[1] x) => (float[1] y) { y = Neg(x) }"))
    before = contents(folder)
    arguments = ["compile", ingot.file(dense_model()[0]), "--name", "model", "-o"]
    assert "cannot write" in ingot.call(*arguments, folder, status=1, preexec_fn=limit_file_size).stderr
    assert contents(folder) == before

    ingot.call(*arguments, tmp_path / "a" / "b", status=1, preexec_fn=limit_file_size)
    assert os.listdir(tmp_path) == []

    (folder / "model.h").unlink()
    (folder / "model.h").mkdir()
    assert "model.h" in ingot.call(*arguments, folder, status=1).stderr
    assert contents(folder) == {**before, "model.h": False}
