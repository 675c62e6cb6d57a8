"""Drives `model-compiler`, and builds programs that know only what a Glow bundle promises."""

import re
import subprocess
from pathlib import Path

import numpy as np
from c_programs import tool

# Glow's bundles are not position independent.
HOST = ["gcc", "-std=c99", "-no-pie"]
BOARD = Path(__file__).resolve().parents[2] / "examples" / "digits"
QEMU = ["qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none"]

STATIC_PROGRAM = r"""
#include <stdio.h>
#include <string.h>
#include "net.h"

GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t constantWeight[NET_CONSTANT_MEM_SIZE] = {
#include "net.weights.txt"
};
GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t mutableWeight[NET_MUTABLE_MEM_SIZE];
GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t activations[NET_ACTIVATIONS_MEM_SIZE];

int (*const entry)(uint8_t *, uint8_t *, uint8_t *) = net;

static void show(const uint8_t *bytes, int count) {
  for (int i = 0; i < count; ++i) printf("%02x", bytes[i]);
  puts("");
}

@DEFINITIONS@

int main(void) {
  memset(mutableWeight, 0xA5, sizeof mutableWeight);
  memset(activations, 0xA5, sizeof activations);
@STEPS@
  return 0;
}
"""


class ModelCompiler:
    """Works in one folder, which also receives the bundle `net`."""

    def __init__(self, ingot, folder):
        self.binary = ingot.binary.with_name("model-compiler")
        self.folder = folder

    def call(self, *arguments, status=0):
        command = [self.binary, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
        assert "internal error" not in done.stderr
        return done

    def save(self, model, name=None):
        is_onnx = hasattr(model, "SerializeToString")
        name = name or ("net.onnx" if is_onnx else "net.tflite")
        (self.folder / name).write_bytes(model.SerializeToString() if is_onnx else bytes(model))
        return name

    def compile(self, model, *flags, status=0):
        return self.call("-backend=CPU", f"-model={self.save(model)}", "-emit-bundle=.", *flags, status=status)

    def refusal(self, model, *flags, status=1):
        (self.folder / "net.o").unlink(missing_ok=True)
        message = self.compile(model, *flags, status=status).stderr
        assert not (self.folder / "net.o").exists()
        return message

    def text(self, name):
        return (self.folder / name).read_text()

    def offsets(self):
        """By placeholder, in the order of the offsets."""
        macros = re.findall(r"^#define NET_(\w+) +(\d+)$", self.text("net.h"), re.MULTILINE)
        pairs = [(name, int(offset)) for name, offset in macros if not name.endswith(("_MEM_SIZE", "MEM_ALIGN"))]
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    def types(self):
        """By placeholder, as the header's comments give them."""
        return dict(re.findall(r'Name: "(\w+)"\n// +Type: (.*)', self.text("net.h")))

    def build_and_run(self, source, compiler=HOST, runner=(), arguments=()):
        (self.folder / "main.c").write_text(source)
        tool(*compiler, "-Wall", "-Werror", "main.c", "-x", "none", "net.o", "-lm", "-o", "main", cwd=self.folder)
        return tool(*runner, "./main", *arguments, cwd=self.folder)

    def run(self, steps, like, definitions="", **options):
        """Runs the static API once for each step's inputs, and gives each step's outputs. Both are dicts by
        placeholder, and `like` has the outputs' types and shapes."""
        lines = []
        for step in steps:
            for name, array in step.items():
                literal = "".join(f"\\x{byte:02x}" for byte in array.tobytes())
                lines.append(f'memcpy(GLOW_GET_ADDR(mutableWeight, NET_{name}), "{literal}", {array.nbytes});')
            lines.append("if (entry(constantWeight, mutableWeight, activations) != GLOW_SUCCESS) return 1;")
            lines += [f"show(GLOW_GET_ADDR(mutableWeight, NET_{name}), {x.nbytes});" for name, x in like.items()]
        source = STATIC_PROGRAM.replace("@DEFINITIONS@", definitions).replace("@STEPS@", "\n".join(lines))
        rows = iter(self.build_and_run(source, **options).splitlines()[-len(steps) * len(like) :])
        return [{name: from_hex(next(rows), x) for name, x in like.items()} for _ in steps]

    def outputs(self, inputs, like, **options):
        return self.run([inputs], like, **options)[0]


def from_hex(text, like):
    return np.frombuffer(bytes.fromhex(text), like.dtype).reshape(like.shape)


def on_cortex_m4(float_abi):
    """Options for `run`."""
    compiler = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", f"-mfloat-abi={float_abi}", "-mfpu=fpv4-sp-d16"]
    compiler += [BOARD / "startup.c", "-T", BOARD / "mps2-an386.ld", "-nostartfiles", "-Wl,--gc-sections"]
    return {
        "compiler": [*compiler, "--specs=nano.specs", "--specs=rdimon.specs"],
        "runner": [*QEMU, "-semihosting", "-kernel"],
    }
