"""Bundles whose sizes and offsets are in the object, as NAME_config."""

import itertools
import struct

import numpy as np
import pytest
from c_programs import STRICT, build_and_run, tool
from small_models import counter_model, dense_model, model_from_text

DYNAMIC = ["--api", "dynamic"]

HELPERS = r"""
static uint8_t* region(const BundleConfig* config, uint64_t bytes) {
  uint8_t* start = (uint8_t*)calloc(1, bytes + config->alignment);
  return start + (config->alignment - (uintptr_t)start % config->alignment);
}

static const struct SymbolTableEntry* find(struct BundleConfig* config, const char* name) {
  uint64_t i;
  for (i = 0; i < config->numSymbols; ++i) {
    const SymbolTableEntry* entry = &config->symbolTable[i];
    if (strcmp(entry->name, name) == 0 && entry->kind == 1) return entry;
  }
  exit(7);
}
"""


@pytest.mark.parametrize("target", ["host", "x86-64"])
def test_a_program_finds_everything_in_the_config(ingot, target):
    if target == "x86-64" and tool("uname", "-m").strip() != "x86_64":
        pytest.skip("needs an x86-64 processor")
    model, weights = dense_model()
    model.graph.input[0].name = model.graph.node[0].input[0] = "gpu_0/data:0"
    folder, manifest = ingot.compile(model, name="net", target=target, flags=DYNAMIC)
    assert sorted(path.name for path in folder.iterdir()) == ["net.h", "net.json", "net.o", "net.weights.bin"]
    assert manifest["api"] == "dynamic"
    source = r"""
        #ifdef NET_MUTABLE_MEM_SIZE
        #error "the header would change with the model"
        #endif
        int main(void) {
          uint8_t* constants = region(&net_config, net_config.constantWeightVarsMemSize);
          uint8_t* io = region(&net_config, net_config.mutableWeightVarsMemSize);
          const SymbolTableEntry *x = find(&net_config, "gpu_0_data_0"), *y = find(&net_config, "y");
          FILE* file = fopen("net.weights.bin", "rb");
          uint64_t i;
          if (fread(constants, net_config.constantWeightVarsMemSize, 1, file) != 1) return 1;
          for (i = 0; i < x->size; ++i) ((float*)(io + x->offset))[i] = (float)i;
          if (net(constants, io, region(&net_config, net_config.activationsMemSize)) != GLOW_SUCCESS) return 2;
          for (i = 0; i < y->size; ++i) printf("%g ", ((float*)(io + y->offset))[i]);
          return 0;
        }
    """
    printed = build_and_run(folder, '#include "net.h"\n' + HELPERS + source, "net.o")
    assert printed == list(np.maximum(np.arange(8) @ weights, 0))


def test_any_mix_of_bundles_shares_a_source_file(ingot, tmp_path):
    bundles = {"a": DYNAMIC, "b": [], "c": [*DYNAMIC, "--embed-weights"]}
    for name, flags in bundles.items():
        ingot.call(
            "compile", ingot.file(counter_model()), "-o", tmp_path, "--name", name, "--state", "sum=next", *flags
        )
    main = 'int main(void) { printf("%d %d", (int)(a_config.numSymbols + c_config.numSymbols), B_x_BYTES); return 0; }'
    for order in ["abc", "bca"]:
        includes = "".join(f'#include "{name}.h"\n' for name in order)
        assert build_and_run(tmp_path, includes + main, "a.o", "b.o", "c.o") == [6, 8]


def test_headers_mix_with_those_that_glow_wrote(ingot, tmp_path):
    """Glow's two APIs put different definitions under one guard."""
    guard = "#ifndef _GLOW_BUNDLE_COMMON_DEFS\n#define _GLOW_BUNDLE_COMMON_DEFS\n#define GLOW_SUCCESS 0\n{}\n#endif\n"
    (tmp_path / "old_dynamic.h").write_text(guard.format("struct SymbolTableEntry {}; struct BundleConfig {};"))
    (tmp_path / "old_static.h").write_text(guard.format("#define GLOW_MEM_ALIGN(n)\n#define GLOW_GET_ADDR(a, b) 0"))
    for name, flags in {"dynamic": DYNAMIC, "fixed": []}.items():
        ingot.call("compile", ingot.file(counter_model()), "-o", tmp_path, "--name", name, *flags)
    orders = [
        *(("old_dynamic", *ours) for ours in itertools.permutations(["dynamic", "fixed"])),
        *itertools.permutations(["old_static", "dynamic", "fixed"]),
        ("dynamic", "old_dynamic"),
    ]
    for order in orders:
        includes = "".join(f'#include "{name}.h"\n' for name in order)
        (tmp_path / "use.cpp").write_text(includes + "GLOW_MEM_ALIGN(8) BundleConfig copy = dynamic_config;\n")
        tool("g++", *STRICT, "-fsyntax-only", tmp_path / "use.cpp")


def test_the_config_has_glows_layout_on_32_bit_arm(ingot):
    folder, manifest = ingot.compile(dense_model()[0], name="net", target="cortex-m4", flags=DYNAMIC)
    assert tool("arm-none-eabi-size", "net.o", cwd=folder).split()[7:9] == ["0", "0"]
    tool("arm-none-eabi-ld", "-Ttext=0", "-enet", "net.o", "-o", "net.elf", cwd=folder)
    tool("arm-none-eabi-objcopy", "-Obinary", "net.elf", "flash", cwd=folder)
    flash = (folder / "flash").read_bytes()
    (line,) = [line for line in tool("arm-none-eabi-nm", "-S", "net.elf", cwd=folder).splitlines() if "config" in line]
    address, size = (int(word, 16) for word in line.split()[:2])
    assert size == 48

    *sizes, count, table = struct.unpack_from("<5QI", flash, address)
    assert sizes == [manifest["memory"][key] for key in ("constants", "mutable", "activations", "alignment")]
    entries = [struct.unpack_from("<I4xQQb", flash, table + 32 * i) for i in range(count)]
    found = [(flash[name:].split(b"\0")[0], *rest) for name, *rest in entries]
    assert found == [(b"x", 0, 8, 1), (b"y", manifest["outputs"][0]["offset"], 5, 1)]


def test_a_name_stays_inside_its_comment_and_string(ingot):
    model = model_from_text("(float[1] x, float[1] z) => (float[1] y) { y = Add(x, z) }")
    for i, name in enumerate(['"*/\n#error\0', '"*/ #error ']):
        model.graph.input[i].name = model.graph.node[0].input[i] = name
    folder, _ = ingot.compile(model, name="net", flags=DYNAMIC)
    main = """int main(void) {
      printf("%d", find(&net_config, "_____error_") != find(&net_config, "_____error___1"));
      return region(&net_config, 0) == 0;
    }"""
    assert build_and_run(folder, '#include "net.h"\n' + HELPERS + main, "net.o") == [1]
