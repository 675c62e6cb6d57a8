"""`ingot.load` and `ingot.load_bundle`."""

import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from c_programs import tool
from small_models import dense_model, model_from_text

import ingot

DENSE, WEIGHTS = dense_model()
X = np.arange(8, dtype=np.float32).reshape(1, 8)
Y = np.maximum(X @ WEIGHTS, 0)
COUNTER = model_from_text("""
    (int32[4096] x, int32[4096] sum) => (int32[4096] y, int32[4096] next) { next = Add(sum, x)  y = Identity(next) }""")
ONES = np.ones(4096, np.int32)
A, B = np.arange(6, dtype=np.float32).reshape(2, 3), np.array([1, 2, 3], np.int8)


@pytest.fixture(scope="module")
def pair():
    text = "(float[2, 3] a, int8[3] b) => (float[2, 3] c, int8[3] d) { c = Neg(a)  d = Add(b, b) }"
    return ingot.load(model_from_text(text))


def test_inputs_go_by_position_or_name(pair):
    for c, d in [pair(A, B), pair(A, b=B), pair(b=B, a=A), pair.run({"b": B, "a": A}).values()]:
        np.testing.assert_array_equal(c, -A, strict=True)
        np.testing.assert_array_equal(d, 2 * B, strict=True)
    assert list(pair.run({"a": A, "b": B})) == ["c", "d"]
    assert repr(pair) == "<ingot.Model (a: float32[2, 3], b: int8[3]) -> (c: float32[2, 3], d: int8[3])>"


@pytest.mark.parametrize(
    "a",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1, ::-1],
        np.broadcast_to(A[0], (2, 3)),
        A.astype(">f4"),
        np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(2, 3),
        A.tolist(),
    ],
)
def test_any_memory_layout_will_do(pair, a):
    assert np.array_equal(pair(a, [1, 2, 3])[0], np.negative(a))


def test_outputs_belong_to_the_caller(pair):
    first, _ = pair(A, B)
    first += 1
    pair(2 * A, B)
    assert np.array_equal(first, 1 - A)


@pytest.mark.parametrize(
    ("by_position", "by_name", "error", "message"),
    [
        ([A], {}, ingot.UsageError, "'b' is missing; the model takes 'a', 'b'"),
        ([A, B, B], {}, ingot.UsageError, "too many"),
        ([A], {"a": A}, ingot.UsageError, "'a' is given twice"),
        ([A], {"self": B}, ingot.UsageError, "no input 'self'"),
        ([{"a": A, "b": B}], {}, ingot.UsageError, "run"),
        ([A.astype(np.float64), B], {}, ingot.InvalidError, "'a' must be float32, not float64"),
        ([A.T, B], {}, ingot.InvalidError, r"'a' must have the shape \(2, 3\), not \(3, 2\)"),
        ([A, [1, 2, 128]], {}, ingot.InvalidError, "'b' must be int8"),
        ([A, [1, 2, 0.5]], {}, ingot.InvalidError, "'b' must be int8"),
        ([A, [1, 2, float("nan")]], {}, ingot.InvalidError, "'b' must be int8"),
        ([A, [1, [2], 3]], {}, ingot.InvalidError, "'b' is not an array"),
        ([None, B], {}, ingot.InvalidError, "not object"),
    ],
)
def test_wrong_inputs_are_named(pair, by_position, by_name, error, message):
    with pytest.raises(error, match=message):
        pair(*by_position, **by_name)


def test_scalars_empty_tensors_and_calls_of_libgcc_and_libm():
    model = model_from_text("""
        (double d, bool[2] b, float[0, 3] e) => (float16 h, double s, bool[2] n, float[0, 3] f) {
            h = Cast<to = 10>(d)  s = Sin(d)  n = Not(b)  f = Relu(e)
        }""")
    h, s, n, f = ingot.load(model)(0.1, [True, False], np.zeros((0, 3), np.float32))
    np.testing.assert_array_equal(h, np.array(0.1, np.float16), strict=True)
    assert (s, n.tolist(), f.shape) == (pytest.approx(np.sin(0.1), abs=1e-15), [False, True], (0, 3))


def test_names_need_not_be_utf8():
    data = model_from_text("(float[n] QQ) => (float[n] y) { y = Neg(QQ) }").SerializeToString().replace(b"QQ", b"\xff/")
    model = ingot.load(data, input_shapes={"\udcff/": [2]})
    assert model.run({model.inputs[0].name: [1, 2]})["y"].tolist() == [-1, -2]


def test_an_index_out_of_range_is_an_exception():
    model = ingot.load(model_from_text("(int8[3] x, int64 i) => (int8 y) { y = Gather(x, i) }"))
    with pytest.raises(ingot.InvalidError, match="out of range"):
        model(B, 2**40)
    assert model(B, 2) == 3


def test_another_target_runs_on_its_emulator():
    assert np.array_equal(ingot.load(DENSE, target="cortex-m4")(X), Y)


@pytest.mark.parametrize("finished", [False, True])
def test_threads_take_turns_with_one_state(tmp_path, finished):
    ingot.compile(COUNTER, tmp_path, states={"sum": "next"})
    model = ingot.load_bundle(tmp_path) if finished else ingot.load(COUNTER, states={"sum": "next"})
    with ThreadPoolExecutor(4) as pool:
        sums = np.stack(list(pool.map(model, [ONES] * 1000)))
    assert np.array_equal(sums[sums[:, 0].argsort()], np.outer(np.arange(1, 1001), ONES))
    model.reset()
    assert np.array_equal(model(ONES), ONES)


@pytest.mark.parametrize("job", ["compile", "load", "run"])
def test_the_gil_is_released(tmp_path, job):
    data, folder, model = DENSE.SerializeToString(), str(tmp_path), ingot.load(DENSE)
    work, tries = {
        "compile": (lambda: ingot.compile(data, folder), 100),
        "load": (lambda: ingot.load(data), 100),
        "run": (lambda: model(X), 1_000_000),
    }[job]
    start, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(start.wait()))
    interval = sys.getswitchinterval()
    # Python no longer takes the GIL from a thread, so the other one runs only if the work gives it up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        start.set()
        assert any(work() is not None and ran for _ in range(tries))
    finally:
        sys.setswitchinterval(interval)


def test_python_exits_cleanly_while_daemon_threads_work(tmp_path):
    onnx.save(DENSE, tmp_path / "dense.onnx")
    program = """if True:
        import itertools, threading, numpy, ingot
        model, x = ingot.load("dense.onnx"), numpy.ones((1, 8), "f")
        def repeat(work, started):
            for _ in itertools.count(): work(); started.set()
        for work in (lambda: model(x), lambda: ingot.load("dense.onnx")):
            threading.Thread(target=repeat, args=(work, started := threading.Event()), daemon=True).start()
            started.wait()
        print("done")"""
    assert tool(sys.executable, "-c", program, cwd=tmp_path) == "done\n"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"embed_weights": True, "weights_bin": False},
        {"api": "dynamic", "alignment": 8192},
        {"threads": 2},
        {"optimize": "ram"},
    ],
    ids=str,
)
def test_a_finished_bundle_runs(tmp_path, options):
    bundle = ingot.compile(DENSE, tmp_path, **options)
    model = ingot.load_bundle(tmp_path)
    assert (model.inputs, model.outputs) == (bundle.inputs, bundle.outputs)
    shutil.rmtree(tmp_path)
    assert np.array_equal(model(X), Y)


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_one_of_several_bundles_is_named_by_its_manifest(tmp_path):
    with pytest.raises(ingot.InvalidError, match="holds no bundle"):
        ingot.load_bundle(tmp_path)
    ingot.compile(DENSE, tmp_path, name="a")
    ingot.compile(COUNTER, tmp_path, name="b")
    with pytest.raises(ingot.UsageError, match=r"name one: a\.json, b\.json"):
        ingot.load_bundle(tmp_path)
    assert np.array_equal(ingot.load_bundle(tmp_path / "a.json")(X), Y)


@pytest.mark.parametrize("options", [{"target": "cortex-m4"}, {"target": "wasm32"}, {"triple": "x86_64-apple-darwin"}])
def test_a_bundle_for_another_machine_is_refused(tmp_path, options):
    bundle = ingot.compile(DENSE, tmp_path, **options)
    with pytest.raises(ingot.UnsupportedError, match=f"is for {bundle.target}"):
        ingot.load_bundle(tmp_path)


def test_a_bundle_with_instructions_that_this_machine_lacks_is_refused(tmp_path):
    # Only AMD's processors of 2011 to 2015 have XOP.
    ingot.compile(DENSE, tmp_path, target="x86-64-v2", features="+xop")
    with pytest.raises(ingot.UnsupportedError, match="instructions that this processor lacks"):
        ingot.load_bundle(tmp_path)


def test_a_bundle_that_calls_the_application_is_refused(tmp_path, capfd):
    ingot.compile(DENSE, tmp_path, name="ingot", instrument=True)
    with pytest.raises(ingot.Error, match=r"not found.*ingot_before_layer"):
        ingot.load_bundle(tmp_path)
    assert capfd.readouterr().err == ""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    ingot.compile(DENSE, folder)
    return folder


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("model.weights.bin", lambda data: data[:-1], "but must have"),
        ("model.weights.bin", lambda data: data[::-1], "weights.bin is stale"),
        ("model.o", lambda data: data[:100] + bytes(20) + data[120:], "model.o is stale"),
        ("model.json", lambda data: data[:-9], "not valid JSON"),
        ("model.json", lambda data: b"[" * 100_000 + b"]" * 100_000, "must be an object"),
    ],
)
def test_a_damaged_file_is_refused(original, tmp_path, file, change, message):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_bytes(change((tmp_path / file).read_bytes()))
    with pytest.raises(ingot.InvalidError, match=message):
        ingot.load_bundle(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.pop("memory"), "has no 'memory'"),
        (lambda m: m.pop("object_id"), "has no 'object_id'"),
        (lambda m: m.update(format=3), "newer Ingot"),
        (lambda m: m.update(inputs=3), "'inputs' must be a list"),
        (lambda m: m.update(entries=[]), "'entries' is empty"),
        (lambda m: m.update(entry="other"), "other"),
        (lambda m: m.update(entry="abort"), "abort"),
        (lambda m: m["memory"].update(alignment=3), "a power of two"),
        (lambda m: m["memory"].update(mutable=-1), "'mutable' must be an integer"),
        (lambda m: m["inputs"][0].update(offset=2**63), "the tensor 'x': 'offset' must be"),
        (lambda m: m["inputs"][0].update(dtype="complex64"), "'dtype' must be"),
        (lambda m: m["outputs"][0].update(shape=[1, 500]), "the size of its shape"),
        (lambda m: m["outputs"][0].update(shape=[2**40, 2**40]), "the tensor 'y'"),
    ],
)
def test_a_malformed_manifest_is_refused(original, tmp_path, change, message):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    edit_manifest(tmp_path, change)
    with pytest.raises(ingot.Error, match=message):
        ingot.load_bundle(tmp_path)


def test_hidden_files_beside_a_bundle_are_no_second_bundle(tmp_path):
    ingot.compile(model_from_text("(float[1] x) => (float[1] y) { y = Neg(x) }"), tmp_path)
    for name in ("._model.json", "._model.o"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    assert ingot.load_bundle(tmp_path)([2.0]).tolist() == [-2]
