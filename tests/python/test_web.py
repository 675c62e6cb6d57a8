"""--emit web, in Chromium."""

import functools
import http.server
import threading

import numpy as np
import pytest
from conftest import ROOT
from small_models import counter_model, model_from_text

DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"


@pytest.fixture
def in_page(ingot, browser):
    """Runs the body of an async function, which sees the module's `load`, and gives its result or its error."""

    def run(model, body, *flags, change=lambda folder: None):
        folder, _ = ingot.compile(model, target="wasm32", flags=["--emit", "web", *flags])
        change(folder)
        (folder / "index.html").write_text('<link rel="icon" href="data:,">')
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                browser.get(f"http://127.0.0.1:{server.server_port}/")
                script = f"import('./model.js').then(async ({{load}}) => {{ {body} }}).catch(String).then(arguments[0])"
                return browser.execute_async_script(script)
            finally:
                server.shutdown()

    return run


@pytest.mark.parametrize("flags", [[], ["--embed-weights"]])
def test_a_model_gives_the_same_bytes(ingot, in_page, flags):
    (tensor,) = ingot.facts("inspect", DIGITS)["inputs"]
    x = np.random.default_rng(0).integers(-128, 128, tensor["shape"]).astype(np.int8)
    body = f"""const model = await load();
        Object.values(model.inputs)[0].set({x.ravel().tolist()});
        model.run();
        return [...Object.values(model.outputs)[0]];"""
    assert in_page(DIGITS, body, *flags) == ingot.run(DIGITS, [x])[0].ravel().tolist()


def test_instances_have_their_own_state(in_page):
    body = """const [a, b] = [await load(), await load()];
        const step = (model) => (model.inputs.x.set([1, 2]), model.run(), model.outputs.y[1]);
        return [step(a), step(a), step(b), (a.reset(), step(a))];"""
    assert in_page(counter_model(), body, "--state", "sum=next") == [-2, -4, -2, -2]


def test_a_failure_is_thrown_and_names_stay_text(in_page):
    model = model_from_text("(float[4] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    name = "__proto__"
    model.graph.input[1].name = model.graph.node[0].input[1] = name
    model.graph.output[0].name = model.graph.node[0].output[0] = "</script>`${oops}`\u2028"
    assert "status 1" in in_page(model, f"const model = await load(); model.inputs['{name}'][0] = 9n; model.run();")


def test_damaged_weights_are_refused(in_page):
    def damage(folder):
        weights = folder / "model.weights.bin"
        weights.write_bytes(bytes(weights.stat().st_size))

    assert "stale or damaged" in in_page(DIGITS, "await load();", change=damage)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "--target wasm32"),
        ("--target wasm32 --threads 2", "--threads"),
        ("--target wasm32 --bank fast=1K --bank slow=64K", "banks"),
        ("--target wasm32 --port-pointers", "pointers"),
        ("--target wasm32 --no-weights-bin", "weights"),
    ],
)
def test_what_cannot_work_is_refused(ingot, flags, reason):
    assert reason in ingot.refusal(DIGITS, flags=["--emit", "web", *flags.split()], status=2)


def test_an_entry_cannot_be_named_like_the_modules_memory(ingot):
    flags = ["--target", "wasm32", "--emit", "web", "--name", "memory"]
    assert "needs another name" in ingot.refusal(counter_model(), flags=flags, status=2)
