"""--target x86-64: one object that chooses its code by the processor."""

import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from c_programs import link, read_outputs, tool, write_inputs
from onnx_models import Graph
from small_models import dense_model, model_from_text

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits"
SSE2, AVX2, AVX_VNNI, AVX512 = 1, 2, 3, 4

PROGRAM = r"""
extern int model_variant;

int main(void) {
  if (model_variant != 0) return 1;
  prepare();
  if (model(weights, io, activations) || model(weights, io, activations)) return 2;
  save("outputs.bin");
  printf("%d", model_variant);
  return 0;
}
"""


@pytest.fixture(scope="module")
def layers():
    """The kernels whose weights are packed by the vectors' width, and operations that SSE2 lacks."""
    g = Graph()
    image = g.op("Conv", g.floats(1, 19, 12, 12), g.normal(21, 19, 3, 3), g.normal(21), pads=[1] * 4)
    g.case("Softmax", g.op("Conv", image, g.normal(21, 1, 3, 3) / 16, group=21))
    g.case("MatMul", g.floats(1, 33), g.op("Cast", g.normal(33, 20, dtype=np.float16), to=1))
    g.case("Cast", g.op("Floor", g.op("Cast", g.floats(37, dtype=np.float16), to=1)), to=10)
    pixels = g.input(g.integers(0, 256, 1, 11, 9, 9, dtype=np.uint8))
    g.case("ConvInteger", pixels, g.integers(-128, 128, 19, 11, 3, 3, dtype=np.int8), np.uint8(3), pads=[1] * 4)
    g.case("ConvInteger", pixels, g.integers(-128, 128, 11, 1, 3, 3, dtype=np.int8), np.uint8(3), group=11)
    return g


@pytest.fixture(scope="module")
def bundle(ingot, layers):
    return ingot.compile(layers.model(), target="x86-64")


def link_for_qemu(folder, manifest, feeds):
    tool("x86_64-linux-gnu-objcopy", "--globalize-symbol=model_variant", folder / "model.o")
    write_inputs(folder, manifest, feeds)
    link(folder, PROGRAM, ["x86_64-linux-gnu-gcc", "-static"])


def run_on(cpu, folder, manifest):
    """QEMU faults at an instruction that the model lacks. Gives the variant and the outputs."""
    emulator = [] if cpu == "host" else ["qemu-x86_64", "-cpu", cpu]
    done = subprocess.run([*emulator, "./main"], cwd=folder, capture_output=True, check=True)
    return int(done.stdout), read_outputs(folder / "outputs.bin", manifest)


def variant_of_host():
    flags = Path("/proc/cpuinfo").read_text().split()
    best_first = {"avx512_vnni": AVX512, "avx_vnni": AVX_VNNI, "avx2": AVX2}
    return next((variant for flag, variant in best_first.items() if flag in flags), SSE2)


def test_each_processor_gets_the_best_code_that_it_can_run(bundle, layers):
    link_for_qemu(*bundle, layers.feeds)
    expected = onnxruntime.InferenceSession(layers.model().SerializeToString()).run(None, layers.feeds)
    plain = ["Opteron_G1", "core2duo", "Nehalem", "SandyBridge", "Opteron_G5"]
    plain += [f"Haswell,{lack}" for lack in ("-xsave", "-fma", "-f16c", "-movbe", "-abm", "level=6")]
    variants = {**dict.fromkeys(plain, SSE2), "Haswell": AVX2, "EPYC": AVX2}
    if platform.machine() == "x86_64":
        variants["host"] = variant_of_host()
    for cpu, wanted in variants.items():
        variant, outputs = run_on(cpu, *bundle)
        assert variant == wanted, cpu
        for actual, reference in zip(outputs, expected, strict=True):
            tolerance = 1e-4 * np.abs(reference).max() if reference.dtype == np.float32 else 0
            np.testing.assert_allclose(actual, reference, rtol=0, atol=tolerance, err_msg=cpu)


def test_an_int8_model_gives_the_same_bytes_with_sse2(ingot):
    folder, manifest = ingot.compile(DIGITS / "digits_int8.tflite", target="x86-64")
    (tensor,) = manifest["inputs"]
    image = np.random.default_rng(0).integers(-128, 128, tensor["shape"]).astype(tensor["dtype"])
    link_for_qemu(folder, manifest, {tensor["name"]: image})
    variant, outputs = run_on("Opteron_G1", folder, manifest)
    assert variant == SSE2
    np.testing.assert_array_equal(outputs, ingot.run(DIGITS / "digits_int8.tflite", [image]))


def test_the_variants_share_the_weights_of_one_target(ingot, bundle, layers):
    single, _ = ingot.compile(layers.model(), target="x86-64-v3")
    assert (bundle[0] / "model.weights.bin").read_bytes() == (single / "model.weights.bin").read_bytes()


def test_the_object_has_one_word_of_bss_and_no_imports(bundle):
    path = bundle[0] / "model.o"
    assert tool("x86_64-linux-gnu-size", path).splitlines()[1].split()[1:3] == ["0", "4"]
    assert tool("x86_64-linux-gnu-nm", "--undefined-only", path) == ""


def test_the_variants_that_qemu_lacks_keep_to_their_instructions(bundle):
    listing = tool("x86_64-linux-gnu-objdump", "--disassemble", "--insn-width=15", bundle[0] / "model.o")
    code = dict.fromkeys(["sse2", "avx2", "avxvnni", "avx512"], "")
    for name, body in re.findall(r"<model(?:_([a-z0-9]+))?\w*>:\n(.*?)(?:\n\n|\Z)", listing, re.DOTALL):
        code[name if name in code else "sse2"] += body
    assert [name for name, text in code.items() if not re.search(r"\tv[a-z]", text)] == ["sse2"]
    assert [name for name, text in code.items() if "vpdpwssd" in text] == ["avxvnni", "avx512"]
    assert [name for name, text in code.items() if ":\t62 " in text] == ["avx512"]


def test_a_float_model_has_no_variant_for_vnni_and_links_as_a_library(ingot):
    folder, _ = ingot.compile(dense_model()[0], target="x86-64")
    assert "vnni" not in tool("x86_64-linux-gnu-nm", folder / "model.o")
    tool("x86_64-linux-gnu-gcc", "-shared", "-nostdlib", "-Wl,-z,text,-z,defs", "model.o", "-o", "model.so", cwd=folder)


def test_state_is_reset_and_a_failure_reported(ingot):
    model = model_from_text("(int64 i, float[2] s) => (float y, float[2] next) { y = Gather(s, i) next = Exp(s) }")
    options = {"target": "x86-64", "flags": ["--state", "s=next"]}
    np.testing.assert_array_equal(ingot.run_steps(model, [[np.array(1)]] * 2, **options), [[0], [1]])
    with pytest.raises(AssertionError, match="out of range"):
        ingot.run(model, [np.array(2)], **options)


@pytest.mark.parametrize("flags", ["--cpu znver3", "--features +avx512f"])
def test_the_instructions_cannot_be_adjusted(ingot, flags):
    assert "at run time" in ingot.refusal(dense_model()[0], flags=["--target", "x86-64", *flags.split()], status=2)
