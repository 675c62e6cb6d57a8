"""Several entries in one bundle."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from c_programs import STRICT, build_and_run, link, read_outputs, tool, write_inputs
from onnx_models import run_onnxruntime
from small_models import counter_model, dense_model, model_from_text
from test_debugger import gdb


def with_weights(model, **shapes):
    random = np.random.default_rng(1)
    for name, (dtype, *shape) in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.integers(-2, 3, shape).astype(dtype), name))
    return model


def float_network():
    """Every kind of product kernel. Weights and inputs are small integers, so that only Winograd's method rounds."""
    model = model_from_text("""(float[N, 16, S, S] x) => (float[N, 96] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1)  b = Conv<pads = [1, 1, 1, 1], group = 32>(a, w2)  c = Conv(b, w3)
        d = GlobalMaxPool(c)  e = Flatten(d)  y = MatMul(e, w4) }""")
    return with_weights(model, w1=("f", 32, 16, 3, 3), w2=("f", 32, 1, 3, 3), w3=("f", 48, 32, 1, 1), w4=("f", 48, 96))


def byte_network():
    model = model_from_text("(int8[N, 64] x) => (int32[N, 72] y) { y = MatMulInteger(x, w) }")
    return with_weights(model, w=("b", 64, 72))


SHAPES = ["--entry", "small", "--dim", "N=1", "--dim", "S=2", "--entry", "large", "--dim", "N=3", "--dim", "S=24"]
BATCHES = ["--entry", "small", "--dim", "N=1", "--entry", "large", "--dim", "N=9"]


def test_two_models_share_one_bundle(ingot, tmp_path):
    model, weights = dense_model()
    entries = ["--entry", f"dense={ingot.file(model)}", "--entry", f"count={ingot.file(counter_model())}"]
    ingot.call("compile", *entries, "--state", "sum=next", "-o", tmp_path, "--name", "both", "--wrapper")
    source = """
        #include "both_instance.h"
        int main(void) {
          for (int i = 0; i < BOTH_dense_x_ELEMENTS; ++i) dense_input[i] = (float)i;
          count_input[0] = 7;
          for (int i = 0; i < 3; ++i) if (count_run() != 0 || dense_run() != 0) return 1;
          for (int i = 0; i < BOTH_dense_y_ELEMENTS; ++i) printf("%g ", dense_output[i]);
          printf("%g", *(float*)(both_memory.bytes + BOTH_count_y));
          return 0;
        }
    """
    assert build_and_run(tmp_path, source, "both_instance.c", "both.o") == [*np.maximum(np.arange(8) @ weights, 0), -21]
    manifest = json.loads((tmp_path / "both.json").read_text())
    assert [entry["entry"] for entry in manifest["entries"]] == ["dense", "count"]
    assert manifest["inputs"] == manifest["entries"][0]["inputs"]


@pytest.mark.parametrize("flags", [[], ["--optimize", "ram"], ["--threads", "2"], ["--target", "x86-64"]], ids=str)
def test_one_model_runs_at_two_shapes(ingot, tmp_path, flags):
    if "x86-64" in flags and tool("uname", "-m").strip() != "x86_64":
        pytest.skip("needs an x86-64 processor")
    model = float_network()
    ingot.call("compile", ingot.file(model), "-o", tmp_path, "--name", "model", *flags, *SHAPES)
    manifest = json.loads((tmp_path / "model.json").read_text())
    link(
        tmp_path,
        """int main(int count, char** words) {
             prepare();
             if ((*words[count - 1] == 's' ? small : large)(weights, io, activations) != 0) return 1;
             save("outputs.bin");
             return 0;
           }""",
    )
    for entry in manifest["entries"]:
        feeds = {"x": np.random.default_rng(0).integers(-3, 4, entry["inputs"][0]["shape"]).astype(np.float32)}
        write_inputs(tmp_path, {**manifest, **entry}, feeds)
        tool("./main", entry["entry"], cwd=tmp_path)
        (expected,) = run_onnxruntime(model, feeds)
        (got,) = read_outputs(tmp_path / "outputs.bin", entry)
        np.testing.assert_allclose(got, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("target", ["x86-64-v3", "aarch64", "cortex-m0plus", "cortex-m4", "cortex-m55"])
@pytest.mark.parametrize(("network", "flags"), [(float_network, SHAPES), (byte_network, BATCHES)])
def test_weights_are_stored_once_and_activations_shared(ingot, target, network, flags):
    second = flags.index("large")
    alone = [
        ingot.compile(network(), target=target, flags=part)[1] for part in (flags[2 : second - 1], flags[second + 1 :])
    ]
    both = ingot.compile(network(), target=target, flags=flags)[1]["memory"]
    each = {key: [manifest["memory"][key] for manifest in alone] for key in both}
    # A packing that suits both pads its blocks differently.
    assert both["constants"] <= 1.05 * max(each["constants"])
    assert both["activations"] <= 1.05 * max(each["activations"])
    assert both["mutable"] == sum(each["mutable"])


def test_a_ram_limit_covers_all_entries(ingot):
    def ram(*flags):
        memory = ingot.compile(float_network(), target="cortex-m4", flags=[*flags, *SHAPES])[1]["memory"]
        return memory["mutable"] + memory["activations"] + memory["stack"]

    least, most = ram("--optimize", "ram"), ram()
    assert least < most
    assert ram("--ram-limit", (least + most) // 2) <= (least + most) // 2
    flags = ["--target", "cortex-m4", "--ram-limit", least // 2, *SHAPES]
    assert "no schedule fits" in ingot.refusal(float_network(), flags=flags)


def test_the_dynamic_api_has_one_symbol_table(ingot):
    folder, manifest = ingot.compile(byte_network(), flags=["--api", "dynamic", *BATCHES])
    source = """
        #include "model.h"
        int main(void) {
          const SymbolTableEntry* table = model_config.symbolTable;
          printf("%d %d %d", (int)model_config.numSymbols, strcmp(table[2].name, "large_x"), (int)table[2].offset);
          return 0;
        }
    """
    assert build_and_run(folder, source, "model.o") == [4, 0, manifest["entries"][1]["inputs"][0]["offset"]]


def test_a_program_for_glow_finds_its_tensors_and_entries(ingot, tmp_path):
    entries = []
    for name, operator in [("first", "Neg"), ("second", "Abs")]:
        model = model_from_text(
            f"(float[1] in_{name}) => (float[1] out_{name}) {{ out_{name} = {operator}(in_{name}) }}"
        )
        entries += ["--entry", f"run_{name}={ingot.file(model)}"]
    ingot.call("compile", *entries, "-o", tmp_path, "--name", "both", "--api", "dynamic")
    (tmp_path / "main.cpp").write_text("""
        #include <stdio.h>
        #include <string.h>
        #include "both.h"
        alignas(64) static float io[256];
        static float& tensor(const char* name) {
          const SymbolTableEntry* symbol = both_config.symbolTable;
          while (strcmp(symbol->name, name) != 0) ++symbol;
          return io[symbol->offset / sizeof(float)];
        }
        int main() {
          int (*plain)(uint8_t*, uint8_t*, uint8_t*) = run_first;
          int (*marked)(const uint8_t*, uint8_t*, uint8_t*) = run_second;
          tensor("in_first") = 3;
          tensor("run_second_in_second") = -4;
          plain(nullptr, reinterpret_cast<uint8_t*>(io), nullptr);
          marked(nullptr, reinterpret_cast<uint8_t*>(io), nullptr);
          printf("%g %g", tensor("out_first"), tensor("out_second"));
        }
    """)
    tool("g++", "-std=c++11", *STRICT, "main.cpp", "both.o", "-o", "main", cwd=tmp_path)
    assert tool("./main", cwd=tmp_path) == "-3 4"


def test_a_lone_entry_may_differ_from_its_bundle_in_name(ingot):
    folder, manifest = ingot.compile(dense_model()[0], flags=["--entry", "infer"])
    assert manifest["entry"] == "infer" and "entries" not in manifest
    assert "#define MODEL_x 0\n" in (folder / "model.h").read_text()
    assert tool("nm", "--extern-only", "-j", folder / "model.o").split() == ["infer", "model_check_weights"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--entry", "a", "--entry", "a"], "define a twice"),
        (["--entry", "a", "--state", "sum=next", "--entry", "a_reset"], "define a_reset twice"),
        (["--entry", "a=other.onnx"], "no --entry uses"),
        (["--entry", "=x"], "NAME[=MODEL]"),
        (["--entry", "a", "--entry", "b", "--dump", "graph"], "one entry"),
    ],
)
def test_wrong_entries_are_refused(ingot, flags, complaint):
    assert complaint in ingot.refusal(counter_model(), flags=flags, status=2)


def test_each_entry_can_be_traced_and_debugged(ingot):
    folder, _ = ingot.compile(byte_network(), flags=["--wrapper", "--trace", "-g", *BATCHES])
    source = '#include "model_instance.h"\nint main(void) { large_input[64] = 5; return small_run() + large_run(); }'
    (folder / "main.c").write_text(source)
    tool("gcc", "main.c", "model_instance.c", "model_observer.c", "model.o", "-o", "main", cwd=folder)
    trace = subprocess.run(["./main"], cwd=folder, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"^(\w+) 0 matmul.*-> y int32\[(\d)", trace, re.MULTILINE) == [("small", "1"), ("large", "9")]

    *_, kind, value = gdb(folder, "break large", "run", "whatis y", "print/d x[1][0]")
    assert kind.endswith("[9][72]") and value == "$1 = 5"
