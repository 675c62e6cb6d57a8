"""Where a bundle's weights go, and how firmware tells that they are the right ones."""

import json
import re

import numpy as np
import onnx
import pytest
from c_programs import build_and_run, tool
from small_models import counter_model, dense_model


def names(folder):
    return sorted(path.name.removeprefix("model") for path in folder.iterdir())


def fnv1a(data):
    value = 0x811C9DC5
    for byte in data:
        value = (value ^ byte) * 0x01000193 % 2**32
    return value


def test_embedded_weights_need_no_file(ingot):
    model, weights = dense_model()
    flags = ["--embed-weights", "--no-weights-bin", "--no-weights-txt", "--alignment", "512"]
    folder, _ = ingot.compile(model, flags=flags)
    assert names(folder) == [".h", ".json", ".o"]
    source = r"""
        #include "model.h"
        GLOW_MEM_ALIGN(MODEL_MEM_ALIGN) static float io[MODEL_MUTABLE_MEM_SIZE / 4];
        GLOW_MEM_ALIGN(MODEL_MEM_ALIGN) static uint8_t activations[MODEL_ACTIVATIONS_MEM_SIZE + 1];
        int main(void) {
          int i;
          if ((uintptr_t)model_weights % 512 != 0 || model_check_weights(model_weights) != 0) return 1;
          for (i = 0; i < 8; ++i) io[MODEL_x / 4 + i] = (float)i;
          model(model_weights, (uint8_t*)io, activations);
          for (i = 0; i < 5; ++i) printf("%g ", io[MODEL_y / 4 + i]);
          return 0;
        }
    """
    assert build_and_run(folder, source, "model.o") == list(np.maximum(np.arange(8) @ weights, 0))


def test_code_and_weights_go_to_the_sections_named(ingot):
    flags = ["--embed-weights", "--weights-section", ".qspi.net", "--code-section", ".itcm"]
    folder, manifest = ingot.compile(dense_model()[0], target="cortex-m4", flags=flags)
    assert manifest["weights_embedded"]
    listing = tool("arm-none-eabi-readelf", "-SW", "model.o", cwd=folder)
    found = {
        name: (int(size, 16), kind)
        for name, size, kind in re.findall(r"(\S+) +PROGBITS +\w+ \w+ (\w+) \w+ +(A\w*)", listing)
    }
    assert found.pop(".text")[0] == 0
    assert found == {".itcm": (manifest["memory"]["code"], "AX"), ".qspi.net": (manifest["memory"]["constants"], "A")}
    tool("arm-none-eabi-objcopy", "-Obinary", "-j.qspi.net", "model.o", "image", cwd=folder)
    assert (folder / "image").read_bytes() == (folder / "model.weights.bin").read_bytes()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--weights-section", ".flash"], "needs --embed-weights"),
        (["--embed-weights", "--weights-section", 'a"\n.b'], "cannot name a section"),
        (["--embed-weights", "--weights-section", ".bss.weights"], "cannot hold"),
        (["--code-section", "text", "--triple", "arm64-apple-macos"], "segment"),
    ],
)
def test_an_impossible_section_is_refused(ingot, flags, complaint):
    assert complaint in ingot.refusal(dense_model()[0], flags=flags, status=2)


def test_stale_weights_are_detected(ingot):
    model, weights = dense_model()
    old, _ = ingot.compile(model)
    weights[3, 2] += 1
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(weights, "w"))
    folder, manifest = ingot.compile(model)
    assert manifest["weights_id"] == fnv1a((folder / "model.weights.bin").read_bytes())
    source = f"""
        #include "model.h"
        static const uint8_t fresh[] = {{
        #include "model.weights.txt"
        }}, stale[] = {{
        #include "{old}/model.weights.txt"
        }};
        int main(void) {{
          printf("%d %d %lu", model_check_weights(fresh), model_check_weights(stale), (unsigned long)MODEL_WEIGHTS_ID);
          return 0;
        }}
    """
    assert build_and_run(folder, source, "model.o") == [0, 1, manifest["weights_id"]]


def test_a_bundle_without_weights_passes_its_check(ingot):
    folder, manifest = ingot.compile(counter_model(), flags=["--embed-weights"])
    assert manifest["memory"]["constants"] == 0
    source = '#include "model.h"\nint main(void) { printf("%d", model_check_weights(model_weights)); return 0; }'
    assert build_and_run(folder, source, "model.o") == [0]


def test_weights_that_are_switched_off_do_not_linger_beside_a_new_object(ingot):
    folder, _ = ingot.compile(dense_model()[0])
    again = ["compile", ingot.file(counter_model()), "-o", folder, "--name", "model"]
    ingot.call(*again, "--no-weights-txt")
    assert names(folder) == [".h", ".json", ".o", ".weights.bin"]
    ingot.call(*again, "--no-weights-bin")
    assert names(folder) == [".h", ".json", ".o", ".weights.txt"]


def test_earlier_code_does_not_linger_beside_new_weights(ingot):
    folder, manifest = ingot.compile(dense_model()[0], flags=["--emit", "static-library,assembly"])
    assert sorted(manifest["code_files"]) == ["libmodel.a", "model.s"]
    for own in ("model.ll", "notes.txt"):
        (folder / own).write_text("the user's")
    manifest["code_files"] += ["notes.txt", "model./../notes.txt", 7]
    (folder / "model.json").write_text(json.dumps(manifest))
    ingot.call("compile", ingot.file(counter_model()), "-o", folder, "--name", "model")
    assert names(folder) == [".h", ".json", ".ll", ".o", ".weights.bin", ".weights.txt", "notes.txt"]
