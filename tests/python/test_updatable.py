"""--updatable: one object for all trainings, and weights that firmware can tell from wrong or damaged ones."""

import shutil
import struct

import numpy as np
import pytest
from boards import macro, run_firmware
from onnx_models import Graph, run_onnxruntime
from small_models import dense_model
from tflite_writer import I8, I16, Format, Model, difference
from trainings import onnx_network, tflite_network

import ingot as api

UPDATABLE = ["--updatable"]


def assert_one_object(ingot, models, target, flags=()):
    bundles = [ingot.compile(model, target=target, flags=[*UPDATABLE, *flags]) for model in models]
    contents = lambda name: {(folder / name).read_bytes() for folder, _ in bundles}  # noqa: E731
    assert len(contents("model.o")) == 1
    assert len({manifest["layout_id"] for _, manifest in bundles}) == 1
    assert len(contents("model.weights.bin")) == len(models)
    return bundles


def assert_right(ingot, model, target, flags=()):
    (got,), (wanted,) = (
        ingot.run_steps(model, model.steps, target=target, flags=[*UPDATABLE, *flags]),
        model.reference(),
    )
    for (label, tolerance), one, other in zip(model.cases, got, wanted, strict=True):
        assert difference(one, other, tolerance) is None, label


@pytest.mark.parametrize(
    ("seed", "dtype", "target", "flags"),
    [
        (0, "int8", "cortex-m4", []),
        (2, "int8", "cortex-m0plus", []),
        (4, "int8", "cortex-m55", ["--optimize", "ram"]),
        (6, "int8", "rv32imc", []),
        (8, "int8", "host", []),
        (10, "uint8", "cortex-m3", ["--optimize", "size"]),
        (12, "float32", "cortex-m4", []),
    ],
)
def test_trainings_of_a_tflite_network_give_one_object_and_their_own_results(ingot, seed, dtype, target, flags):
    tidy, worn = tflite_network(seed, dtype), tflite_network(seed + 1, dtype)
    bundles = assert_one_object(ingot, [tidy, worn], target, flags)
    assert len({(folder / "model.h").read_text() for folder, _ in bundles}) == 1
    assert_right(ingot, worn, target, flags)


@pytest.mark.parametrize(("quantized", "target"), [(True, "cortex-m4"), (False, "host")])
def test_trainings_of_an_onnx_network_give_one_object_and_their_own_results(ingot, quantized, target):
    graphs = [onnx_network(seed, quantized) for seed in range(3)]
    assert_one_object(ingot, [graph.model() for graph in graphs], target)
    graph = graphs[1]
    got = ingot.run(graph.model(), graph.feeds, target=target, flags=UPDATABLE)
    for one, other in zip(got, run_onnxruntime(graph.model(), graph.feeds), strict=True):
        if quantized:
            # A tie may go the other way.
            assert np.mean(np.isclose(one, other, rtol=1e-5)) > 0.98
        else:
            np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-4)


def test_a_bias_of_64_bits_is_trained_too(ingot):
    def dense(bias):
        m = Model()
        weights = m.weights(Format("int8", 0.002), [1, 8], -127, 127)
        offsets = m.constant(bias, Format("int64", I16.scale * 0.002))
        m.case("FULLY_CONNECTED", [m.input(I16, [1, 8]), weights, offsets], keepNumDims=False)
        return m

    models = [dense([300]), dense([-9000])]
    assert_one_object(ingot, models, "cortex-m4")
    assert_right(ingot, models[1], "host")


def test_without_the_flag_those_trainings_differ(ingot):
    objects = [(ingot.compile(tflite_network(seed, side=4))[0] / "model.o").read_bytes() for seed in (0, 2)]
    assert objects[0] != objects[1]


def test_firmware_takes_an_update_and_refuses_every_wrong_or_damaged_one(ingot):
    old, new = tflite_network(20, side=4), tflite_network(21, side=4)
    folder, manifest = ingot.compile(old, target="cortex-m4", flags=[*UPDATABLE, "--wrapper"])
    update, new_manifest = ingot.compile(new, name="renamed", target="cortex-m4", flags=UPDATABLE)
    foreign, _ = ingot.compile(dense_model()[0], target="cortex-m4", flags=UPDATABLE)
    port, scores = new_manifest["inputs"][0], manifest["outputs"][1]
    x = macro(port)
    run_firmware(
        folder,
        rf"""
        #include "model_instance.h"

        static void expect(const uint8_t *wanted) {{
          memcpy(model_input, image, sizeof image);
          CHECK(model_run() == 0 && memcmp(model_output_{scores["name"]}, wanted, {scores["bytes"]}) == 0);
        }}

        static void test(void) {{
          const uint32_t layout = MODEL_LAYOUT_ID;
          CHECK(sizeof update == MODEL_CONSTANT_MEM_SIZE && memcmp(update, &layout, sizeof layout) == 0);
          uint8_t *slot = guardedCopy(update, sizeof update, MODEL_MEM_ALIGN);
          for (size_t i = 0; i < sizeof update; ++i) {{
            slot[i] ^= (uint8_t)(1 << i % 8);
            CHECK(model_use_weights(slot) == (i < 4 ? 2 : 1));
            slot[i] = update[i];
          }}
          /* A download that stopped, in erased flash. */
          for (size_t i = 0; i < sizeof update; i += 97) {{
            memset(slot + i, 0xFF, sizeof update - i);
            CHECK(model_use_weights(slot) != 0);
            memcpy(slot, update, sizeof update);
          }}
          CHECK(model_use_weights(foreign) == 2);
          const uint8_t *misplaced = guardedCopy(update, sizeof update, 1);
          CHECK(model_check_weights(misplaced) == 0 && model_use_weights(misplaced) == 3);
          expect(before);

          CHECK(model_use_weights(slot) == 0 && model_current_weights() == slot);
          expect(after);
          CHECK({x}_SCALE(slot) == (float){port["scale"]!r} && {x}_ZERO_POINT(slot) == {port["zero_point"]});
          CHECK(model_quantize_input(3 * {x}_SCALE(slot)) == {port["zero_point"] + 3});
          CHECK(model_quantize_input(1e9f) == 127 && model_quantize_input(-1e9f) == -128);
          CHECK(memcmp(slot, update, sizeof update) == 0);
        }}""",
        sources=["model_instance.c"],
        update=(update / "renamed.weights.bin").read_bytes(),
        foreign=(foreign / "model.weights.bin").read_bytes(),
        image=old.steps[0][0],
        before=old.reference()[0][1],
        after=new.reference()[0][1],
    )


def test_a_loaded_bundle_takes_the_weights_and_scales_of_another_training(ingot):
    new = tflite_network(23, side=4)
    (folder, manifest), (update, new_manifest) = assert_one_object(ingot, [tflite_network(22, side=4), new], "host")
    weights = shutil.copy(update / "model.weights.bin", folder / "model.weights.bin")
    port = new_manifest["inputs"][0]
    layout, _, scale, zero = struct.unpack_from("<IIfi", weights.read_bytes())
    assert (layout, scale, zero) == (manifest["layout_id"], port["scale"], port["zero_point"])

    loaded = api.load_bundle(folder)
    assert (loaded.inputs[0].scale, loaded.inputs[0].zero_point) == (scale, zero)
    np.testing.assert_array_equal(loaded(*new.steps[0])[1], new.reference()[0][1])

    good = weights.read_bytes()
    for bad, complaint in [(good[:-1], "damaged"), (good[::-1], "another layout"), (b"", "another layout")]:
        weights.write_bytes(bad)
        with pytest.raises(api.Error, match=complaint):
            api.load_bundle(folder)


def test_what_cannot_be_updatable_is_refused(ingot):
    m = Model()
    m.case("Mystery", [m.input(I8, [4])], shape=[4])
    assert "its scales" in ingot.refusal(m, flags=[*UPDATABLE, "--custom-op", "Mystery=mystery"])
    mixed = ["--entry", "a", *UPDATABLE, "--entry", "b"]
    assert "all are --updatable or none" in ingot.refusal(dense_model()[0], flags=mixed, status=2)


@pytest.mark.parametrize(("dtype", "block"), [("int8", "4"), ("int8", "1..6"), ("float32", "4")])
def test_trainings_of_a_stream_give_one_object_and_their_own_results(ingot, dtype, block):
    models = [tflite_network(seed, dtype) for seed in (0, 1)]
    for model in models:
        model.stored.outputs, model.cases = model.stored.outputs[:1], model.cases[:1]
    flags = ["--stream", f"input_0:1={block}"]
    _, (_, manifest) = assert_one_object(ingot, models, "cortex-m4", flags)
    (got,), ((wanted,),) = ingot.run(models[1], models[1].steps[0], flags=[*UPDATABLE, *flags]), models[1].reference()
    late = got[:, manifest["outputs"][0]["delay"] :]
    assert late.shape[1] > 6 and difference(late, wanted[:, : late.shape[1]], models[1].cases[0][1]) is None


def test_trainings_with_a_length_give_one_object_and_their_own_results(ingot):
    graphs = [onnx_network(seed) for seed in range(3)]
    for graph in graphs:
        graph.inputs[0].type.tensor_type.shape.dim[2].dim_param = "n"
        del graph.outputs[1:]
    flags = ["--dim", "n=1..10"]
    assert_one_object(ingot, [graph.model() for graph in graphs], "cortex-m4", flags)
    model, feeds = graphs[1].model(), {"x": graphs[1].feeds["x"][:, :, :7]}
    (got,), (wanted,) = ingot.run(model, feeds, flags=[*UPDATABLE, *flags]), run_onnxruntime(model, feeds)
    assert np.mean(np.isclose(got, wanted, rtol=1e-5)) > 0.98


def test_two_models_in_a_bundle_keep_its_layout_whatever_they_have_in_common_by_chance(tmp_path):
    def compiled(*seeds):
        entries = {name: bytes(tflite_network(seed, "int8")) for name, seed in zip("ab", seeds, strict=True)}
        return api.compile_entries(entries, tmp_path, name="model", target="cortex-m4", updatable=True)

    assert compiled(0, 1).layout_id == compiled(0, 2).layout_id


def test_other_labels_make_another_layout(ingot):
    def layout_of(labels, weight):
        g = Graph()
        attributes = {"coefficients": [weight * i for i in range(1, 7)], "classlabels_strings": labels}
        g.case("ai.onnx.ml.LinearClassifier", g.floats(1, 2), intercepts=[0.1, 0.2, 0.3], results=2, **attributes)
        return ingot.compile(g.model(), flags=UPDATABLE)[1]["layout_id"]

    pets = ["cat", "dog", "eel"]
    assert layout_of(pets, 0.3) == layout_of(pets, 0.7) != layout_of(["ant", "cat", "dog"], 0.3)
