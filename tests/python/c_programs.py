"""Links bundles into C programs."""

import subprocess

import numpy as np

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wundef", "-Werror"]

# The regions of a bundle named model, and files to fill them from and save them to.
PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"

GLOW_MEM_ALIGN(MODEL_MEM_ALIGN) static uint8_t weights[MODEL_CONSTANT_MEM_SIZE + 1];
GLOW_MEM_ALIGN(MODEL_MEM_ALIGN) static uint8_t io[MODEL_MUTABLE_MEM_SIZE];
GLOW_MEM_ALIGN(MODEL_MEM_ALIGN) static uint8_t activations[MODEL_ACTIVATIONS_MEM_SIZE + 1];

static void transfer(const char* path, const char* mode, uint8_t* region, size_t bytes) {
  FILE* file = fopen(path, mode);
  if (!file || (*mode == 'r' ? fread(region, 1, bytes, file) : fwrite(region, 1, bytes, file)) != bytes) exit(9);
  fclose(file);
}

static void prepare(void) {
  transfer("model.weights.bin", "rb", weights, MODEL_CONSTANT_MEM_SIZE);
  transfer("inputs.bin", "rb", io, sizeof io);
  memset(activations, 0xFF, sizeof activations);
}

static void save(const char* path) { transfer(path, "wb", io, sizeof io); }
"""


def tool(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def build_and_run(folder, source, *inputs):
    """Builds a program as C99 and as C++, and returns the numbers that it prints, which must be the same."""
    (folder / "main.c").write_text("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n" + source)
    printed = []
    for language in (["gcc", "-std=c99"], ["g++", "-std=c++11"]):
        tool(*language, *STRICT, "-O2", "main.c", *inputs, "-Wl,--fatal-warnings", "-o", "main", cwd=folder)
        printed.append(tool("./main", cwd=folder))
    assert printed[0] == printed[1]
    return [float(word) for word in printed[0].split()]


def link(folder, source, compiler=("gcc", "-std=c99")):
    (folder / "main.c").write_text(PRELUDE + source)
    tool(*compiler, *STRICT, "-pthread", "main.c", "model.o", "-Wl,--fatal-warnings", "-o", "main", cwd=folder)


def write_inputs(folder, manifest, feeds):
    region = np.zeros(manifest["memory"]["mutable"], np.uint8)
    for tensor in manifest["inputs"]:
        np.ndarray(tensor["shape"], tensor["dtype"], region, tensor["offset"])[...] = feeds[tensor["name"]]
    region.tofile(folder / "inputs.bin")


def read_outputs(path, manifest):
    region = path.read_bytes()
    return [np.ndarray(tensor["shape"], tensor["dtype"], region, tensor["offset"]) for tensor in manifest["outputs"]]
