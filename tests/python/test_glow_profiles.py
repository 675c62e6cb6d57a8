"""Glow's route to int8: model-profiler, then model-compiler -load-profile."""

import re
import subprocess

import numpy as np
import pytest
from c_programs import tool
from glow_programs import ModelCompiler
from onnx_models import Graph, run_onnxruntime
from tflite_writer import F32, Model

SAMPLES = np.random.default_rng(1).uniform(-0.5, 2, (10, 1, 3, 8, 8)).astype(np.float32)
# Each tensor, and the result that holds it in Glow's optimised graph.
RESULTS = {"normal": "a_conv__2:0", "active": "Relu_active:0", "pooled": "pool__1:0", "flat": "flatten:0", "y": "y:0"}


def network(*further_outputs):
    g = Graph(13)
    x = g.input(SAMPLES[0], "in/x")
    summed = g.op("Conv", x, g.normal(8, 3, 3, 3) / 4, pads=[1, 1, 1, 1], name="a/conv")
    statistics = [g.normal(8), g.normal(8), g.normal(8), np.full(8, 0.3, np.float32)]
    g.op("Relu", g.op("BatchNormalization", summed, *statistics, results=["normal"]), results=["active"])
    g.op("MaxPool", "active", kernel_shape=[2, 2], strides=[2, 2], name="pool", results=["pooled"])
    g.op("Flatten", "pooled", name="flatten", results=["flat"])
    g.case("Gemm", "flat", g.normal(128, 10) / 8, g.normal(10), name="y", results=["y"])
    return g.output(*further_outputs).model()


@pytest.fixture
def profiler(ingot, glow):
    (glow.folder / "bin").mkdir()
    for i, sample in enumerate(SAMPLES):
        sample.tofile(glow.folder / "bin" / f"{i}.bin")
    glow.save(network())
    command = ModelCompiler(ingot, glow.folder)
    command.binary = ingot.binary.with_name("model-profiler")
    return command


def profile(profiler, dataset="in/x,rawbin,dir,bin", *flags, status=0):
    return profiler.call("-model=net.onnx", "-dump-profile=p.yaml", f"-input-dataset={dataset}", *flags, status=status)


def glows_profile(ranges):
    entries = [
        f"- NodeOutputName:  '{name}'\n  Min:             {low:.9f}\n  Max:             {high:.9f}\n"
        "  Histogram:       [ 1, 20, 300, \n                     4 ]\n"
        for name, (low, high) in sorted(ranges.items())
    ]
    head = "---\nGlowToolsVersion: '2021-06-02 (1a2b3c)'\n...\n---\nGraphPreLowerHash: 0x6A1F00C2D4E8B937\n...\n---\n"
    return head + "".join(entries) + "..."


def run_bundle(glow, x, dtype, count):
    """With the bundle's only input and output."""
    (first, *_, output), text = glow.offsets().values(), glow.text("net.h")
    size = {kind: int(re.search(rf"NET_{kind}_MEM_SIZE +(\d+)", text)[1]) for kind in ("MUTABLE", "ACTIVATIONS")}
    (glow.folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "net.h"
        _Alignas(64) uint8_t weights[] = {{
        #include "net.weights.txt"
        }}, ports[{size["MUTABLE"]}], activations[{size["ACTIVATIONS"]} + 1];
        int main(void) {{
          if (fread(ports + {first}, {x.nbytes}, 1, stdin) != 1 || net(weights, ports, activations)) return 1;
          fwrite(ports + {output}, {np.dtype(dtype).itemsize}, {count}, stdout);
        }}""")
    tool("cc", "-no-pie", "main.c", "net.o", "-o", "main", cwd=glow.folder)
    done = subprocess.run([glow.folder / "main"], input=x.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, dtype)


def decibels(got, sample):
    want = run_onnxruntime(network(), {"in/x": sample})[0].ravel()
    return 10 * np.log10(np.sum(want**2) / np.sum((got - want) ** 2))


def encodings(glow):
    found = [re.match(r"i(\d+)\[S:(\S+) O:(-?\d+)\]", text).groups() for text in glow.types().values()]
    return [(int(bits), float(scale), int(offset)) for bits, scale, offset in found]


def test_the_two_steps_give_an_integer_bundle_with_float_placeholders(glow, profiler):
    assert profile(profiler, "in/x,rawbin,dir,bin", "-backend=Interpreter", "-num-histogram-bins=1000").stderr == ""
    low, high = re.search(r'"in_x:0"\n  Min: (\S+)\n  Max: (\S+)', glow.text("p.yaml")).groups()
    assert (float(low), float(high)) == (SAMPLES.min(), SAMPLES.max())
    glow.compile(network())
    float_bytes = (glow.folder / "net.weights.bin").stat().st_size
    done = glow.compile(network(), "-load-profile=p.yaml", "-enable-channelwise", "-assert-all-nodes-quantized")
    assert done.stderr == "" and all(text.startswith("float") for text in glow.types().values())
    assert (glow.folder / "net.weights.bin").stat().st_size < 0.6 * float_bytes
    assert 28 < decibels(run_bundle(glow, SAMPLES[3], np.float32, 10), SAMPLES[3]) < 60


@pytest.mark.parametrize(
    ("flags", "holds"),
    [
        ([], lambda bits, scale, offset: bits == 8 and offset != 0),
        (["-quantization-precision=Int16"], lambda bits, scale, offset: bits == 16),
        (["-quantization-schema=symmetric"], lambda bits, scale, offset: offset == 0),
        (
            ["-quantization-schema=symmetric_with_power2_scale"],
            lambda _, s, offset: (np.frexp(s)[0], offset) == (0.5, 0),
        ),
    ],
)
def test_converted_placeholders(glow, profiler, flags, holds):
    profile(profiler)
    glow.compile(network(), "-load-profile=p.yaml", "-convert-placeholders", *flags)
    (bits, scale, offset), (_, step, zero) = ports = encodings(glow)
    assert all(holds(*port) for port in ports), ports
    stored = np.round(SAMPLES[3] / scale + offset).astype(f"int{bits}")
    assert decibels((run_bundle(glow, stored, stored.dtype, 10).astype(int) - zero) * step, SAMPLES[3]) > 25


@pytest.mark.parametrize(("last", "precision"), [("Relu", "Int8"), ("Softmax", "Int8"), ("Tanh", "Int16")])
def test_the_schema_holds_for_an_output_with_bounds_of_its_own(glow, profiler, last, precision):
    g = Graph(13)
    g.case(last, g.op("MatMul", g.op("Flatten", g.input(SAMPLES[0], "in/x")), g.normal(192, 10) / 8), results=["y"])
    glow.save(g.model())
    profile(profiler)
    flags = ["-quantization-schema=symmetric_with_power2_scale", f"-quantization-precision={precision}"]
    glow.compile(g.model(), "-load-profile=p.yaml", "-convert-placeholders", *flags)
    for _, scale, offset in encodings(glow):
        assert offset == 0 and scale == pytest.approx(2 ** np.rint(np.log2(scale)), abs=5e-10)


def test_every_form_of_dataset_gives_the_same_profile(glow, profiler):
    profile(profiler)
    wanted = glow.text("p.yaml")
    for i, sample in enumerate(SAMPLES):
        rows = (", ".join(map(str, row)) + "," for row in sample.reshape(-1, 8))
        (glow.folder / f"{i}.txt").write_text("\r\n".join(rows), encoding="utf-8-sig")
    (glow.folder / "texts.csv").write_text(
        "".join(f"{i}.txt 'cat'\r\n" for i in range(10)) + "\n", encoding="utf-8-sig"
    )
    (glow.folder / "bins.csv").write_text("".join(f"{i}.bin,{i}\n" for i in range(10)))
    for dataset in ("in/x,rawtxt,file,texts.csv", "in/x,rawbin,file,bins.csv,bin"):
        profile(profiler, dataset)
        assert glow.text("p.yaml") == wanted


def test_a_profile_that_glow_wrote(glow, profiler):
    names = list(RESULTS)
    results = [run_onnxruntime(network(*names[:-1]), {"in/x": sample}) for sample in SAMPLES]
    tensors = dict(zip([names[-1], *names[:-1]], zip(*results, strict=True), strict=True))
    ranges = {RESULTS[name]: (np.min(values), np.max(values)) for name, values in tensors.items()}
    ranges |= {"in_x:0": (SAMPLES.min(), SAMPLES.max()), "y_dot:0": (-99, 99)}
    (glow.folder / "glow.yaml").write_text(glows_profile(ranges))
    glow.compile(network(), "-load-profile=glow.yaml", "-convert-placeholders")
    of_glows = encodings(glow)
    profile(profiler)
    glow.compile(network(), "-load-profile=p.yaml", "-convert-placeholders")
    assert np.allclose(of_glows, encodings(glow), rtol=1e-4)

    del ranges["Relu_active:0"]
    (glow.folder / "glow.yaml").write_text(glows_profile(ranges))
    message = glow.refusal(network(), "-load-profile=glow.yaml")
    assert "no range for 'active'" in message and "model-profiler -model=net.onnx -dump-profile=" in message


def test_glows_profile_of_a_tflite_model(glow):
    m = Model()
    x = m.input(F32, [1, 16])
    weights = m.constant(np.random.default_rng(0).standard_normal((4, 16)), F32)
    m.case("FULLY_CONNECTED", [x, weights], F32, shape=[1, 4], fusedActivationFunction=1)
    glow.compile(bytes(m))
    ranges = {
        f"{next(iter(glow.types()))}:0": (-1, 1),
        "FULLY_CONNECTED:0": (-9, 5.1),
        "FULLY_CONNECTED_RELU:0": (0, 5.1),
    }
    (glow.folder / "glow.yaml").write_text(glows_profile(ranges))
    glow.compile(bytes(m), "-load-profile=glow.yaml", "-convert-placeholders")
    assert encodings(glow)[1] == (8, pytest.approx(0.02), -128)


def test_layers_that_stay_in_float(glow, profiler):
    profile(profiler)
    kept = "-keep-original-precision-for-nodes=FullyConnected,Transpose"
    done = glow.compile(network(), "-load-profile=p.yaml", kept, "-assert-all-nodes-quantized", "-dump-graph")
    assert "float32[128, 10]" in done.stdout and "int8[3, 3, 3, 8]" in done.stdout
    assert "=Transpose has no effect" in done.stderr

    g = Graph(13)
    g.case("Floor", g.op("Conv", g.input(SAMPLES[0], "in/x"), g.normal(4, 3, 3, 3)), name="steps")
    g.case("Conv", "in/x", g.normal(4, 3, 1, 1))
    assert "made for another model" in glow.refusal(g.model(), "-load-profile=p.yaml")
    profile(profiler)
    assert "stays in float" in glow.refusal(g.model(), "-load-profile=p.yaml", "-assert-all-nodes-quantized")


@pytest.mark.parametrize(
    ("dataset", "status", "message"),
    [
        ("x,rawbin,dir,bin", 1, "the model's inputs are 'in/x'"),
        ("in/x,npy,dir,bin", 2, "rawbin or rawtxt"),
        ("in/x,rawbin,bin", 2, "NAME,FORMAT,dir,FOLDER"),
        ("in/x,rawbin,dir,missing", 1, "missing: cannot read it"),
        ("in/x,rawbin,dir,.", 1, "float32[1, 3, 8, 8], which takes 768"),
        ("in/x,rawtxt,file,list", 1, "short: it has 2 numbers"),
        ("in/x,rawtxt,dir,bin", 1, "0.bin: "),
    ],
)
def test_bad_datasets(glow, profiler, dataset, status, message):
    (glow.folder / "list").write_text("short")
    (glow.folder / "short").write_text("1, 2")
    assert message in profile(profiler, dataset, status=status).stderr
    assert not (glow.folder / "p.yaml").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no profile"),
        ("- NodeOutputName: 'x:0\n", "not YAML"),
        ("- NodeOutputName: 'x:0'\n  Min: 1\n", "has no Max"),
        ("- NodeOutputName: 'x:0'\n  Min: 1\n  Max: .nan\n", "line 3: Max is '.nan'"),
        ("- NodeOutputName: 'x:0'\n  Min: 1\n  Max: 0\n", "above its Max"),
        ("- nodeOutputName: 'x:0'\n  scale: 1\n  offset: 0\n", "model-profiler"),
        ("[" * 100 + "]" * 100, "nested more than 64"),
    ],
)
def test_bad_profiles(glow, text, message):
    (glow.folder / "p.yaml").write_text(text)
    assert message in glow.refusal(network(), "-load-profile=p.yaml")


def test_another_file_is_not_replaced(glow, profiler):
    (glow.folder / "p.yaml").write_text(glows_profile({"x:0": (0, 1)}))
    assert "p.yaml" in profile(profiler, status=1).stderr
    assert "2021" in glow.text("p.yaml")


def test_an_output_keeps_its_length_when_both_are_renamed(profiler, glow):
    g = Graph(13)
    g.case("Add", g.input(SAMPLES[0], "in/x"), 1000.0)
    g.case("NonZero", g.input(SAMPLES[0].view(np.int32), "k"), results=["found:0"])
    glow.save(g.model())
    # No value could pass for a length.
    for i, sample in enumerate(SAMPLES):
        (sample + 1000).tofile(glow.folder / "bin" / f"{i}.bin")
    profile(profiler, "in/x,rawbin,dir,bin", "-input-dataset=k,rawbin,dir,bin")
    assert float(re.search(r"Max: (\S+)", (glow.folder / "p.yaml").read_text())[1]) == (SAMPLES + 1000).max()


def test_exported_states_stay_floats_that_the_caller_clears(profiler, glow):
    g = Graph(14)
    x = g.input(SAMPLES[0].reshape(3, 1, -1), "in/x")
    y = g.op("RNN", x, g.normal(1, 8, 64) / 8, g.normal(1, 8, 8) / 4, [[2.0] * 16], hidden_size=8, activations=["Relu"])
    g.case("MatMul", y, g.normal(8, 8))
    glow.save(g.model())
    profile(profiler, "in/x,rawbin,dir,bin", "-onnx-export-rnn-states")
    glow.compile(g.model(), "-onnx-export-rnn-states", "-load-profile=p.yaml")
    (want,) = run_onnxruntime(g.model(), g.feeds)
    got = run_bundle(glow, SAMPLES[0], np.float32, want.size)
    assert np.abs(got - want.ravel()).max() < 0.03 * np.abs(want).max()
