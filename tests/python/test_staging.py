"""--stage-weights: layers read their weights from copies that the application makes."""

import re

import numpy as np
import pytest
from boards import macro, run_firmware
from onnx_models import Graph
from trainings import tflite_network

import ingot as api


def wide_network():
    """Its second and third layers have 9 KB and 8 KB of weights."""
    g = Graph()
    x = g.op("Relu", g.op("Conv", g.input(g.normal(1, 2, 6, 6), "x"), g.normal(8, 2, 3, 3), g.normal(8)))
    x = g.op("Flatten", g.op("GlobalMaxPool", g.op("Conv", x, g.normal(32, 8, 3, 3), g.normal(32))))
    return g.output(g.op("MatMul", x, g.normal(32, 64)))


def test_firmware_copies_in_the_background_and_no_layer_reads_the_flash(ingot):
    graph = wide_network()
    flags = ["--stage-weights", "6K", "--bank", "tcm=6K", "--bank", "sram=64K", "--alignment", "32", "--report"]
    folder, manifest = ingot.compile(graph.model(), target="cortex-m4", flags=flags)
    assert manifest["hooks"] == ["model_start_copy", "model_finish_copy"]
    x, y = (macro(manifest[role][0]) for role in ("inputs", "outputs"))
    run_firmware(
        folder,
        f"""/* The entry gets weights whose copied parts are garbage, and a copy is garbage until it is finished. */
        static uint8_t *mapped, *target;
        static const uint8_t *source;
        static int size, copies, copied, failAt = -1;

        int model_start_copy(void *to, const void *from, int bytes) {{
          const int offset = (int)((const uint8_t *)from - mapped);
          CHECK(!target && (uintptr_t)to % 32 == 0 && offset >= 0 && offset + bytes <= (int)sizeof weights);
          CHECK(bytes <= 3072);
          memset(mapped + offset, 0x7F, (size_t)bytes);
          target = memset(to, 0x7F, (size_t)(bytes + 31) / 32 * 32);
          source = weights + offset;
          copied += size = bytes;
          return 0;
        }}

        int model_finish_copy(void) {{
          CHECK(target);
          memcpy(target, source, (size_t)size);
          target = 0;
          return ++copies == failAt ? -5 : 0;
        }}

        static void test(void) {{
          uint8_t *banks[] = {{guarded(MODEL_TCM_BANK_SIZE, 32), guarded(MODEL_SRAM_BANK_SIZE, 32)}};
          mapped = guardedCopy(weights, sizeof weights, 32);
          memcpy(banks[{x}_BANK] + {x}, input, sizeof input);
          CHECK(model(mapped, banks[0], banks[1]) == 0 && !target);
          CHECK(!memcmp(banks[{y}_BANK] + {y}, wanted, sizeof wanted));
          CHECK(copied > (int)sizeof weights * 9 / 10);
          failAt = copies + 2;
          CHECK(model(mapped, banks[0], banks[1]) == -5 && copies == failAt);
        }}""",
        input=graph.feeds["x"],
        wanted=ingot.run(graph.model(), graph.feeds, target="cortex-m4")[0],
    )


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("host", ["--updatable", "--port-pointers"]),
        ("cortex-m0plus", ["--yield-every", "80000"]),
        ("wasm32", ["--optimize", "ram"]),
    ],
)
def test_staging_changes_no_result(ingot, target, flags):
    network = tflite_network(0, side=8)
    got = ingot.run(network, list(network.steps[0]), target=target, flags=["--stage-weights", "2K", *flags])
    for one, other in zip(got, network.reference()[0], strict=True):
        np.testing.assert_array_equal(one, other)


def test_the_buffer_counts_towards_a_limit_and_a_note_says_what_has_no_room(ingot, tmp_path):
    model = wide_network().model()
    options = {"name": "net", "target": "cortex-m4", "stage_weights": 6 << 10}
    limit = api.compile(model, tmp_path, **options).ram_bytes - 400
    assert 4 << 10 < api.compile(model, tmp_path, ram_limit=limit, **options).ram_bytes <= limit
    printed = ingot.call("compile", ingot.file(model), "-o", tmp_path, "--stage-weights", "256").stderr
    assert int(re.search(r"no room for (\d+) bytes", printed)[1]) > 16 << 10
