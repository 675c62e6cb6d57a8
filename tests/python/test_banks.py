"""Where RAM lies: banks, the caller's own pointers, and ports that entries share."""

import json
import re

import numpy as np
import pytest
from boards import macro, run_firmware
from onnx_models import Graph, check
from small_models import counter_model, dense_model
from trainings import tflite_network

import ingot as api

NETWORK = tflite_network(0, side=16)
(IMAGE,), WANTED = NETWORK.steps[0], NETWORK.reference()[0]
STATE = ["--state", "sum=next"]


def banks(**sizes):
    return [word for name, size in sizes.items() for word in ("--bank", f"{name}={size}")]


def compile_for_board(ingot, model, flags):
    return ingot.compile(model, target="cortex-m4", flags=flags)


def wanted_arrays():
    return {f"wanted{i}": array for i, array in enumerate(WANTED)}


def test_firmware_runs_in_three_banks(ingot):
    folder, manifest = compile_for_board(ingot, NETWORK, [*banks(tcm="1K", sram="3K", psram="1M"), "--report"])
    used = manifest["memory"]["banks"]
    assert [(bank["name"], bank["capacity"]) for bank in used] == [("tcm", 1024), ("sram", 3072), ("psram", 1 << 20)]
    assert all(0 < bank["bytes"] <= bank["capacity"] for bank in used)

    at = lambda tensor: f"banks[{macro(tensor)}_BANK] + {macro(tensor)}"  # noqa: E731
    checks = [f"CHECK(!memcmp({at(y)}, wanted{i}, sizeof wanted{i}));" for i, y in enumerate(manifest["outputs"])]
    run_firmware(
        folder,
        f"""static void test(void) {{
          uint8_t *banks[] = {{guarded(MODEL_TCM_BANK_SIZE, MODEL_MEM_ALIGN),
                              guarded(MODEL_SRAM_BANK_SIZE, MODEL_MEM_ALIGN),
                              guarded(MODEL_PSRAM_BANK_SIZE, MODEL_MEM_ALIGN)}};
          memcpy({at(manifest["inputs"][0])}, image, sizeof image);
          for (int i = 0; i < 2; ++i) {{
            CHECK(model(weights, banks[0], banks[1], banks[2]) == 0);
            {" ".join(checks)}
          }}
        }}""",
        image=IMAGE,
        **wanted_arrays(),
    )

    page = (folder / "model.html").read_text()
    facts = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    assert facts["regions"] == used
    assert sum(facts["ram"].values()) == sum(bank["bytes"] for bank in used) + manifest["memory"]["stack"]
    # The input and the first layer's scratch are read for every few products, and an output is written once.
    buffers = facts["entries"][0]["buffers"]
    assert next(buffer["bank"] for buffer in buffers if buffer["purpose"] == "scratch") == "sram"
    assert (manifest["inputs"][0]["bank"], manifest["outputs"][0]["bank"]) == ("tcm", "psram")


def test_a_first_bank_that_holds_everything_leaves_the_others_empty(ingot):
    _, manifest = ingot.compile(dense_model()[0], flags=banks(fast="1K", slow="1K"))
    assert [bank["bytes"] > 0 for bank in manifest["memory"]["banks"]] == [True, False]


def test_tight_banks_get_a_smaller_schedule_and_the_refusal_says_what_would_fit(ingot):
    flags = ["--target", "cortex-m4", *banks(tcm=600)]
    message = ingot.refusal(NETWORK, flags=[*flags, *banks(sram=100)])
    needed = int(re.search(r"needs --bank sram=(\d+), or perhaps less with --overwrite-inputs", message)[1])
    _, roomy = ingot.compile(NETWORK, target="cortex-m4", flags=banks(tcm=600, sram="1M"))
    assert needed < roomy["memory"]["banks"][1]["bytes"]
    got = ingot.run(NETWORK, [IMAGE], target="cortex-m4", flags=banks(tcm=600, sram=needed))
    for one, other in zip(got, WANTED, strict=True):
        np.testing.assert_array_equal(one, other)


def test_banks_fit_every_ram_limit_from_the_least_on(ingot):
    """The first bank takes small buffers that do not set the peak, so both take more than one region would."""
    g = Graph()
    x = g.floats(1, 1, 24, 16)
    for channels in (1, 8, 8):
        x = g.op("Conv", x, g.normal(8, channels, 3, 3), pads=[1] * 4)
    model = g.output(g.op("GlobalMaxPool", x)).model()
    flags = banks(near=2000, far="1M")
    message = ingot.refusal(model, flags=["--target", "cortex-m4", *flags, "--ram-limit", "1"])
    least = int(re.search(r"needs --ram-limit (\d+)", message)[1])
    for limit in (least, least + 300, least + 4300):
        memory = compile_for_board(ingot, model, [*flags, "--ram-limit", limit])[1]["memory"]
        assert sum(bank["bytes"] for bank in memory["banks"]) + memory["stack"] <= limit


def test_the_wrapper_puts_each_bank_into_its_section_and_keeps_state_there(ingot):
    folder, _ = compile_for_board(ingot, counter_model(), [*STATE, "--wrapper", *banks(tcm=16, sram=256)])
    run_firmware(
        folder,
        """#include "model_instance.h"
        static void test(void) {
          CHECK((uintptr_t)&model_tcm_bank == 0x21000000);
          for (int i = 1; i <= 3; ++i) {
            model_input[0] = 2;
            CHECK(model_run() == 0 && model_output[0] == -2 * i);
          }
        }""",
        sources=["model_instance.c"],
        flags=['-DMODEL_TCM_ATTRIBUTE=__attribute__((section(".tcm")))', "-Wl,--section-start=.tcm=0x21000000"],
        weights=b"0",
    )


def test_firmware_gives_its_own_pointers_at_any_address(ingot):
    folder, manifest = compile_for_board(ingot, NETWORK, ["--port-pointers", "--optimize", "ram"])
    assert manifest["memory"]["mutable"] == 0
    assert "const int8_t *input, int8_t *output0, int8_t *output1, int8_t *output2" in (folder / "model.h").read_text()
    run_firmware(
        folder,
        """static void test(void) {
          uint8_t *activations = guarded(MODEL_ACTIVATIONS_MEM_SIZE, MODEL_MEM_ALIGN);
          /* From flash, and then from an odd address. */
          const void *inputs[] = {image, guardedCopy(image, sizeof image, 1)};
          for (int i = 0; i < 2; ++i) {
            int8_t *a = guarded(sizeof wanted0, 1 + i);
            int8_t *b = guarded(sizeof wanted1, 1), *c = guarded(sizeof wanted2, 1);
            CHECK(model(weights, 0, activations, inputs[i], a, b, c) == 0);
            CHECK(!memcmp(a, wanted0, sizeof wanted0) && !memcmp(b, wanted1, sizeof wanted1));
            CHECK(!memcmp(c, wanted2, sizeof wanted2) && !memcmp(inputs[i], image, sizeof image));
          }
        }""",
        image=IMAGE,
        **wanted_arrays(),
    )


def test_pointers_cost_no_copy_and_need_no_alignment_on_a_core_that_faults(ingot):
    def kernels(*flags):
        listing = ingot.call("compile", ingot.file(NETWORK), "--dump", "program", "--target", "cortex-m0plus", *flags)
        return listing.stdout.partition("inference")[2]

    assert kernels("--port-pointers") == kernels()
    got = ingot.run(NETWORK, [IMAGE], target="cortex-m0plus", flags=["--port-pointers"])
    np.testing.assert_array_equal(got[0], WANTED[0])


def test_the_wrapper_takes_pointers_and_resets_without_them(ingot):
    folder, _ = compile_for_board(ingot, counter_model(), [*STATE, "--wrapper", "--port-pointers", "-g"])
    assert "model_reset(const uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations)" in (
        (folder / "model.h").read_text()
    )
    run_firmware(
        folder,
        """#include "model_instance.h"
        static void test(void) {
          const float x[] = {1, 5};
          for (int i = 1; i <= 3; ++i) {
            float *y = guarded(sizeof x, sizeof(float));
            CHECK(model_run(x, y) == 0 && y[0] == -i && y[1] == -5 * i);
          }
        }""",
        sources=["model_instance.c"],
        weights=b"0",
    )


@pytest.mark.parametrize("layout", [[], banks(tcm=32, sram=256)], ids=["regions", "banks"])
def test_entries_share_their_ports_but_not_their_states(ingot, layout):
    dense, weights = dense_model()
    entries = ["--entry", "count", *STATE, "--entry", f"dense={ingot.file(dense)}", *layout]
    _, apart = compile_for_board(ingot, counter_model(), entries)
    folder, shared = compile_for_board(ingot, counter_model(), [*entries, "--share-ports"])
    ram = lambda memory: sum(bank["bytes"] for bank in memory["banks"]) if layout else memory["mutable"]  # noqa: E731
    assert ram(shared["memory"]) < ram(apart["memory"])

    sizes = ["TCM_BANK_SIZE", "SRAM_BANK_SIZE"] if layout else ["MUTABLE_MEM_SIZE", "ACTIVATIONS_MEM_SIZE"]
    x = np.arange(8, dtype=np.float32)
    run_firmware(
        folder,
        f"""#define AT(name) ((float *)(void *)(ram[{"MODEL_##name##_BANK" if layout else 0}] + MODEL_##name))
        static void test(void) {{
          uint8_t *ram[] = {{guarded(MODEL_{sizes[0]}, MODEL_MEM_ALIGN), guarded(MODEL_{sizes[1]}, MODEL_MEM_ALIGN)}};
          CHECK(count_reset(weights, ram[0], ram[1]) == 0);
          for (int i = 1; i <= 3; ++i) {{
            AT(count_x)[0] = AT(count_x)[1] = 3;
            CHECK(count(weights, ram[0], ram[1]) == 0 && AT(count_y)[1] == -3 * i);
            memcpy(AT(dense_x), x, sizeof x);
            CHECK(dense(weights, ram[0], ram[1]) == 0 && !memcmp(AT(dense_y), y, sizeof y));
          }}
        }}""",
        x=x,
        y=np.maximum(x @ weights, 0),
    )


@pytest.mark.parametrize(
    "options",
    [{"banks": {"a": 64, "b": 4096}}, {"port_pointers": True}, {"banks": {"a": 64}, "port_pointers": True}],
)
def test_python_compiles_and_loads_such_a_bundle(tmp_path, options):
    model, weights = dense_model()
    bundle = api.compile(model, tmp_path, name="net", threads=2, **options)
    assert [(bank.name, bank.capacity) for bank in bundle.banks] == list(options.get("banks", {}).items())
    x = np.arange(8, dtype=np.float32)[None]
    np.testing.assert_array_equal(api.load_bundle(tmp_path)(x), np.maximum(x @ weights, 0))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--bank", "sram"], "NAME=BYTES"),
        (["--bank", "a b=1K"], "a name is a letter"),
        (["--bank", "a=0"], "0"),
        (banks(ram="1K", RAM="1K"), "two banks are named"),
        (banks(**dict.fromkeys("abcdefgh", 64)), "at most 7"),
        ([*banks(a="1K"), "--api", "dynamic"], "needs the static API"),
        (["--port-pointers", "--api", "dynamic"], "needs the static API"),
        (["--port-pointers", "--share-ports"], "no ports"),
        (["--stage-weights", "100"], "takes 256 to"),
        (["--stage-weights", "1K", "--threads", "2"], "cannot be combined"),
    ],
)
def test_mistakes_are_named(ingot, flags, complaint):
    assert complaint in ingot.refusal(dense_model()[0], flags=flags, status=2)


def test_ports_that_could_overlap_stay_out_of_the_banks(ingot):
    g = Graph()
    hidden = g.op("Conv", g.floats(1, 1, 40, 16), g.normal(8, 1, 3, 3), pads=[1] * 4)
    g.case("Transpose", g.op("Conv", hidden, g.normal(8, 8, 3, 3), pads=[1] * 4), perm=[0, 2, 3, 1])
    check(ingot, g, ["--optimize", "ram", "--port-pointers", "--bank", "near=64", "--bank", "far=1M"])
