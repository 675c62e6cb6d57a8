"""--threads: the parallel entry, how layers are divided, and the pool."""

import re

import numpy as np
import pytest
from c_programs import link, read_outputs, tool, write_inputs
from onnx_models import Graph
from small_models import dense_model, model_from_text

PROGRAM = r"""
#include "ingot_pool.h"

static int mostTasks;

static void backwards(void* pool, void (*task)(void*, int), void* context, int count) {
  ++*(int*)pool;
  if (count > mostTasks) mostTasks = count;
  while (count > 0) task(context, --count);
}

int main(void) {
  static struct ingot_pool pool;
  int threads, handovers = 0;
  char name[32];
  prepare();
  if (model(weights, io, activations)) return 1;
  save("plain.out");
  prepare();
  if (model_parallel(weights, io, activations, backwards, &handovers)) return 2;
  save("backwards.out");
  for (threads = 1; threads <= 5; threads += 2) {
    prepare();
    if (ingot_pool_start(&pool, threads) != threads) return 3;
    if (model_parallel(weights, io, activations, ingot_pool_run, &pool)) return 4;
    ingot_pool_stop(&pool);
    sprintf(name, "pool%d.out", threads);
    save(name);
  }
  printf("%d %d %d", MODEL_THREADS, mostTasks, handovers);
  return 0;
}
"""


@pytest.fixture(scope="module")
def layers():
    """One of each way to divide a layer, with extents that do not divide evenly."""
    g = Graph()
    image = g.op("Conv", g.floats(1, 16, 45, 64), g.normal(16, 16, 3, 3), pads=[1] * 4)
    residual = g.op("Add", g.op("Conv", image, g.normal(16, 16, 5, 5), pads=[2] * 4), image)
    g.case("MaxPool", g.op("Conv", residual, g.normal(64, 16, 1, 1)), kernel_shape=[3, 3], strides=[2, 2])
    deep = g.op("Conv", g.floats(1, 96, 7, 7), g.normal(100, 96, 3, 3), g.normal(100), pads=[1] * 4)
    g.case("Relu", g.op("Add", deep, g.floats(1, 100, 7, 7)))
    g.case("Conv", g.floats(1, 32, 47, 48), g.normal(32, 1, 3, 3), group=32, pads=[1] * 4)
    g.case("Gemm", g.floats(1, 700), g.normal(700, 290), g.normal(290))
    g.case("MatMul", g.floats(2, 61, 64), g.floats(2, 64, 96))
    g.case(
        "MatMulInteger",
        g.input(g.integers(0, 256, 5, 900, dtype=np.uint8)),
        g.integers(-128, 128, 900, 250, dtype=np.int8),
    )
    lines = g.floats(2, 251, 200)
    g.case("Softmax", lines)
    g.case("LayerNormalization", lines, g.normal(200), g.normal(200))
    g.case("Tanh", lines)
    g.case("LSTM", g.floats(3, 1, 8), g.normal(1, 768, 8), g.normal(1, 768, 192) / 16, hidden_size=192)
    return g


@pytest.fixture(scope="module")
def unthreaded(ingot, layers):
    return ingot.run(layers.model(), layers.feeds)


def assert_same_bits(actual, expected):
    assert [x.tobytes() == y.tobytes() for x, y in zip(actual, expected, strict=True)] == [True] * len(expected)


def test_results_depend_on_neither_the_threads_nor_the_order(ingot, layers, unthreaded):
    folder, manifest = ingot.compile(layers.model(), flags=["--threads", 3])
    write_inputs(folder, manifest, layers.feeds)
    link(folder, PROGRAM)
    threads, most_tasks, handovers = map(int, tool("./main", cwd=folder).split())
    assert threads == most_tasks == manifest["threads"] == 3
    assert handovers >= 15
    for name in ("plain", "backwards", "pool1", "pool3", "pool5"):
        assert_same_bits(read_outputs(folder / f"{name}.out", manifest), unthreaded)
    assert tool("nm", "--undefined-only", folder / "model.o") == ""
    assert not re.search(r"\.data|\.bss", tool("readelf", "--sections", "--wide", folder / "model.o"))


def test_run_uses_the_pool(ingot, layers, unthreaded):
    flags = ["--threads", 2, "--overwrite-inputs"]
    assert_same_bits(ingot.run(layers.model(), layers.feeds, flags=flags), unthreaded)


def tasks_of(ingot, graph, threads, *flags):
    flags = ["--target", "x86-64-v3", "--threads", threads, "--dump", "program", *flags]
    return [
        line
        for line in ingot.call("compile", ingot.file(graph.model()), *flags).stdout.splitlines()
        if " task " in line
    ]


@pytest.fixture(scope="module")
def funnel():
    """Its first layers take most of the memory, and its last ones most of the weights."""
    g = Graph()
    x = g.input(g.normal(1, 3, 96, 96), "image")
    for before, after in (3, 16), (16, 16), (16, 48), (48, 96):
        x = g.op("Relu", g.op("Conv", x, g.normal(after, before, 5, 5) / 16, pads=[2] * 4))
        x = g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    g.case("MatMul", g.op("Flatten", x), g.normal(96 * 36, 200))
    return g


@pytest.mark.parametrize("flags", ["--optimize ram", "--ram-limit 400K", "--input-rows image"])
def test_what_does_not_go_by_rows_is_divided(ingot, funnel, flags):
    alone, shared = flags.split(), [*flags.split(), "--threads", 3]
    assert any("matmul" in line for line in tasks_of(ingot, funnel, 3, *alone))
    assert_same_bits(*(ingot.run(funnel.model(), funnel.feeds, flags=each) for each in (shared, alone)))


def test_tasks_take_no_more_ram_than_is_allowed(ingot, funnel):
    def ram_with(*flags):
        memory = ingot.compile(funnel.model(), flags=list(flags))[1]["memory"]
        return memory["mutable"] + memory["activations"]

    assert ram_with("--optimize", "ram", "--threads", 8) <= ram_with("--optimize", "ram")
    assert ram_with("--ram-limit", "400K", "--threads", 8) <= 400 << 10 < ram_with("--threads", 8)
    assert len(tasks_of(ingot, funnel, 8, "--ram-limit", "64M")) == len(tasks_of(ingot, funnel, 8))


def test_a_note_says_how_much_work_stays_on_one_thread(ingot, funnel, tmp_path):
    words = ["compile", ingot.file(funnel.model()), "-o", tmp_path, "--threads", 2]
    assert re.search(r"does not divide the \d+% of the work", ingot.call(*words, "--optimize", "ram").stderr)
    assert "does not divide" not in ingot.call(*words).stderr


def test_winograd_rows_are_divided_between_squares(ingot):
    g = Graph()
    g.case("Conv", g.floats(1, 32, 42, 42), g.normal(32, 32, 3, 3), pads=[1] * 4)
    rows = [line.split("rows ")[1] for line in tasks_of(ingot, g, 2) if "winograd 4x4" in line]
    assert rows == ["[0, 24)", "[24, 42)"]


def test_a_matrix_vector_product_is_divided_by_channels(ingot):
    g = Graph()
    g.case("MatMul", g.floats(1, 512), g.normal(512, 1000))
    assert [re.search(r"\[1, (\d+)\]", line)[1] for line in tasks_of(ingot, g, 2)] == ["512", "488"]


def test_equal_tasks_share_their_code_and_have_scratch_of_their_own(ingot):
    g = Graph()
    g.case("Conv", g.floats(1, 8, 64, 64), g.normal(8, 8, 5, 5), pads=[2] * 4)
    assert len({re.search(r"scratch @(\d+)", line)[1] for line in tasks_of(ingot, g, 4) if "conv" in line}) == 4
    folders = [ingot.compile(g.model(), flags=flags)[0] for flags in ([], ["--threads", 4])]
    assert len({tool("nm", folder / "model.o").count("model_layer") for folder in folders}) == 1


def test_a_small_model_has_the_entry_but_hands_nothing_over(ingot):
    folder, manifest = ingot.compile(dense_model()[0], flags=["--threads", 8])
    write_inputs(folder, manifest, {"x": 1})
    link(folder, PROGRAM, ["g++", "-std=c++11"])
    assert tool("./main", cwd=folder) == "8 0 0"


def test_a_bundle_without_threads_has_no_trace_of_them(ingot):
    folder, _ = ingot.compile(dense_model()[0])
    assert not (folder / "ingot_pool.h").exists()
    assert "parallel" not in (folder / "model.h").read_text() + tool("nm", folder / "model.o")


def test_a_tensor_cannot_take_the_macro(ingot):
    model = model_from_text("(float[2] THREADS) => (float[2] y) { y = Neg(THREADS) }")
    header = (ingot.compile(model, flags=["--threads", 2])[0] / "model.h").read_text()
    assert re.findall(r"#define MODEL_THREADS (\d+)", header) == ["2"]


@pytest.mark.parametrize("target", ["x86-64", "aarch64", "armv7-a", "cortex-m4", "wasm32"])
def test_other_targets_agree(ingot, target):
    g = Graph()
    g.case("MatMul", g.floats(1, 512), g.normal(512, 300))
    assert "agrees" in ingot.call("verify", ingot.file(g.model()), "--target", target, "--threads", 2).stdout


@pytest.mark.parametrize("flags", ["0", "65"])
def test_wrong_usage_is_refused(ingot, flags):
    assert "--threads" in ingot.refusal(dense_model()[0], flags=["--threads", *flags.split()], status=2)


@pytest.mark.parametrize("spins", [0, 1000])
def test_the_pool_runs_each_task_once_whether_it_sleeps_or_spins(ingot, spins):
    folder, _ = ingot.compile(dense_model()[0], flags=["--threads", 2])
    source = r"""
        #include "ingot_pool.h"
        static int runs[8];
        static void count(void* context, int index) { ++((int*)context)[index]; }
        int main(void) {
          struct ingot_pool pool;
          int round, i;
          ingot_pool_start(&pool, 3);
          for (round = 0; round < 1800; ++round) ingot_pool_run(&pool, count, runs, round % 9);
          ingot_pool_stop(&pool);
          for (i = 0; i < 8; ++i) printf("%d ", runs[i]);
          return 0;
        }
    """
    link(folder, source, ["gcc", "-O2", "-Wno-unused-function", "-Wno-unused-variable", f"-DINGOT_POOL_SPINS={spins}"])
    assert list(map(int, tool("./main", cwd=folder).split())) == [200 * (8 - i) for i in range(8)]
