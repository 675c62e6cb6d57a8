"""The commands' flags, output and exit statuses."""

import re

import numpy as np
import pytest
from small_models import dense_model, model_from_text

SUBTRACT = "(float[2, 3] a, float[2, 3] b) => (float[2, 3] y) { y = Sub(a, b) }"
ACCUMULATE = "(float[2] x, float[2] sum) => (float[2] y, float[2] next) { next = Add(x, sum) y = Neg(next) }"


@pytest.fixture(scope="module")
def dense(ingot):
    return ingot.file(dense_model()[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "compile"),
        (["bake"], "bake"),
        (["compile"], "MODEL"),
        (["compile", "M"], "-o DIR"),
        (["compile", "M", "-o", "out", "--optimize", "beauty"], "beauty"),
        (["compile", "M", "-o", "out", "--target", "cortex-m4f"], "did you mean 'cortex-m4'"),
        (["compile", "M", "-o", "out", "--target", "host", "--triple", "avr"], "not both"),
        (["compile", "M", "-o", "out", "--triple", "pdp11"], "pdp11"),
        (["compile", "M", "-o", "out", "--target", "cortex-m0", "--float-abi", "hard"], "float unit"),
        (["compile", "M", "-o", "out", "--target", "aarch64", "--float-abi", "soft"], "choice of float ABI"),
        (["compile", "M", "-o", "out", "--dim", "N"], "SYMBOL=N"),
        (["compile", "M", "-o", "out", "--dim", "N=-1"], "SYMBOL=N"),
        (["compile", "M", "-o", "out", "--input-shape", "x=1x"], "NAME=1x3"),
        (["compile", "M", "-o", "out", "--input-value", "x=many"], "NAME=NUMBER"),
        (["run", "M"], "'x', float32[1, 8], needs an --input"),
        (["run", "M", "--input", "xx=a.npy"], "did you mean 'x'"),
        (["run", "M", "--input", "a.npy", "--input", "b.npy"], "no input left for b.npy"),
        (["run", "M", "--steps", "0"], "--steps"),
    ],
)
def test_wrong_usage_has_status_2(ingot, dense, tmp_path, arguments, message):
    done = ingot.call(*[dense if word == "M" else word for word in arguments], status=2, cwd=tmp_path)
    assert message in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_a_bad_file_has_status_1(ingot, dense, tmp_path):
    assert "missing.onnx" in ingot.refusal(tmp_path / "missing.onnx")
    assert ingot.refusal(b"no model").startswith("ingot: error: ")
    assert "cannot write" in ingot.call("compile", dense, "-o", dense / "below-a-file", status=1).stderr


def test_help_and_version(ingot):
    assert "--target" in ingot.call("compile", "--help").stdout
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot.call("--version").stdout)


def test_compile_and_inspect_summarise_the_model(ingot, dense, tmp_path):
    summary = ingot.call("compile", dense, "-o", tmp_path).stdout
    facts = ingot.call("inspect", dense).stdout
    for line in (r"input +x: float32\[1, 8\]", r"output +y: float32\[1, 5\]", "MACs +40"):
        assert re.search(line, summary)
        assert re.search(line, facts)
    assert re.search(r"RAM +[\d,]+ bytes.*\nflash +[\d,]+ bytes", summary)
    assert re.search(r"1 x MatMul\s+1 x Relu", facts)


def test_a_name_cannot_drive_the_terminal(ingot):
    model = model_from_text("(float[1] x) => (float[1] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "\x1b[2J"
    assert r"\x1b[2J" in ingot.call("inspect", ingot.file(model)).stdout


@pytest.mark.parametrize(
    ("stage", "text"),
    [
        ("imported", "matmul"),
        ("graph", "matmul"),
        ("program", "constants"),
        ("llvm", "define internal"),
        ("asm", "model:"),
    ],
)
def test_dump_prints_a_stage(ingot, dense, stage, text):
    assert text in ingot.call("compile", dense, "--dump", stage).stdout


def test_run_takes_inputs_by_position_or_name(ingot):
    model = model_from_text(SUBTRACT)
    a, b = np.arange(12, dtype=np.float32).reshape(2, 2, 3) ** 2
    np.testing.assert_array_equal(ingot.run(model, [a, b]), [a - b])
    np.testing.assert_array_equal(ingot.run(model, {"b": b, "a": a}), [a - b])


def test_run_reads_any_layout_and_converts_without_loss(ingot):
    a = np.arange(6).reshape(2, 3)
    (y,) = ingot.run(model_from_text(SUBTRACT), [np.asfortranarray(a * 3.0), a.astype(">i2")])
    np.testing.assert_array_equal(y, (a * 2).astype(np.float32), strict=True)


def test_run_prints_the_outputs(ingot, tmp_path):
    np.save(tmp_path / "x.npy", np.int8([1, -2, 3]))
    model = ingot.file(model_from_text("(int8[1, 3] x) => (int8[1, 3] y) { y = Neg(x) }"))
    assert ingot.call("run", model, "-i", tmp_path / "x.npy").stdout == "y: int8[1, 3]\n  -1 2 -3\n"


def test_run_refuses_a_bad_input_file(ingot, tmp_path):
    model = ingot.file(model_from_text("(int8[2] x) => (int8[2] y) { y = Neg(x) }"))
    file = tmp_path / "x.npy"

    def refusal():
        return ingot.call("run", model, "-i", file, status=1).stderr

    for array, message in [
        (np.int8([1, 2, 3]), "holds int8[3]"),
        (np.int32([1, 300]), "cannot hold the value 300"),
        (np.float32([1, 0.5]), "cannot hold the value 0.5"),
        (np.complex64([1, 2]), "not supported"),
        (np.zeros(2, [("a", "i1")]), "plain array"),
    ]:
        np.save(file, array)
        assert message in refusal()
    np.save(file, np.int8([1, 2]))
    whole = file.read_bytes()
    for length in (0, 7, 40, len(whole) - 1):
        file.write_bytes(whole[:length])
        assert ".npy" in refusal().removeprefix(f"ingot: error: {file}")


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_run_keeps_state_between_steps(ingot, target):
    x = np.float32([[1, 2], [10, 20], [100, 200]])
    steps = ingot.run_steps(
        model_from_text(ACCUMULATE), [[row] for row in x], target=target, flags=["--state", "sum=next"]
    )
    np.testing.assert_array_equal([y for (y,) in steps], -x.cumsum(axis=0))


def test_a_missing_tool_is_named_with_its_package(ingot, dense, tmp_path):
    done = ingot.call("verify", dense, "--target", "cortex-m4", status=1, env={"PATH": str(tmp_path)})
    assert "install the Debian package gcc-arm-none-eabi" in done.stderr


@pytest.mark.parametrize(("target", "unit"), [("host", "microseconds"), ("cortex-m4", "instructions")])
def test_profile_has_a_row_for_each_layer(ingot, dense, target, unit):
    heading, *layers, total = (
        row.split() for row in ingot.call("profile", dense, "--target", target).stdout.splitlines()
    )
    assert heading[1] == unit
    assert sum(int(layer[3]) for layer in layers) == 40
    assert (total[0], total[2], total[3]) == ("total", "100.0%", "40")


@pytest.mark.parametrize(
    ("flags", "file"),
    [
        ("", "net.o"),
        ("--emit c", "net.c"),
        ("--emit static-library", "libnet.a"),
        ("--emit bitcode", "net.bc"),
        ("--package zephyr --target cortex-m4", "net.s"),
    ],
)
def test_the_summary_names_a_file_that_was_written(ingot, tmp_path, flags, file):
    done = ingot.call("compile", ingot.file(model_from_text(SUBTRACT)), "-o", tmp_path, "--name", "net", *flags.split())
    assert f"{tmp_path / file} for " in done.stdout
    assert (tmp_path / file).exists()


def test_verify_names_the_first_layer_that_differs(ingot):
    model = model_from_text("(float[64, 64] x) => (float[64, 64] y) { t = Transpose(x) e = Erf(t) y = MatMul(e, x) }")
    model.graph.node[1].name = "the_erf"
    assert "agrees" in ingot.call("verify", ingot.file(model)).stdout
    # The generated erf is an approximation, so no tolerance at all must find it.
    done = ingot.call("verify", ingot.file(model), "--tolerance", "0", status=1)
    assert "differs" in done.stdout
    assert "the_erf" in done.stderr


@pytest.mark.parametrize("flags", [["--port-pointers"], ["--bank", "only=8K"]], ids=str)
def test_verify_names_the_layer_whatever_the_memory(ingot, flags):
    """The search makes an output of every result, which is more than either has room for."""
    layers = " ".join(f"e{i} = Erf(t{i}) t{i + 1} = MatMul(e{i}, x)" for i in range(32))
    model = model_from_text(f"(float[16, 16] x) => (float[16, 16] t32) {{ t0 = Transpose(x) {layers} }}")
    done = ingot.call("verify", ingot.file(model), "--tolerance", "0", *flags, status=1)
    assert "differs" in done.stdout
    assert "the layer" in done.stderr


def test_verify_names_a_pass_that_changes_the_results(ingot):
    # One term of each sum is 0, so the layer is exact; but folding the factor into the weights rounds differently.
    model = model_from_text("""
        (float[64, 1] x) => (float[64, 2] y)
        <int64[4] pads = {0, 0, 0, 1}, float[2, 2] w = {0.3, 0.7, 0.1, 0.9}, float[2] factor = {1.1, 1.3}> {
            padded = Pad(x, pads)  product = MatMul(padded, w)  y = Mul(product, factor)
        }""")
    assert "optimisation pass" in ingot.call("verify", ingot.file(model), "--tolerance", "0", status=1).stderr


def test_verify_lets_an_approximated_float_round_either_way_at_a_tie(ingot, tmp_path):
    model = model_from_text("""
        (float[254] x) => (int8[254] y) <float step = {0.0078125}, int8 zero = {0}> {
            t = Tanh(x)  y = QuantizeLinear(t, step, zero)
        }""")
    np.save(tmp_path / "ties.npy", np.arctanh((np.arange(-127, 127) + 0.5) / 128).astype(np.float32))
    words = ["verify", ingot.file(model), "-i", tmp_path / "ties.npy"]
    assert "agrees" in ingot.call(*words).stdout
    assert "differs" in ingot.call(*words, "--tolerance", "0", status=1).stdout


def test_verify_does_without_awkward_inputs_that_make_a_bad_index(ingot):
    model = model_from_text("""
        (float[8] x) => (float[8] y) <float[2] table = {3, 4}> { i = Cast<to=7>(x)  y = Gather(table, i) }""")
    assert "agrees" in ingot.call("verify", ingot.file(model)).stdout
