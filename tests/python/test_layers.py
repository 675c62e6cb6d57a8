"""The folders of src/ depend on each other only as docs/internals/architecture.md says."""

import re

import pytest
from conftest import ROOT

LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/internals/architecture.md").read_text(), re.MULTILINE)
PUBLIC = {"ingot", "support", "system"}


def included_by(folder):
    """The first part of each path that the folder's C++ includes."""
    text = "".join(file.read_text() for file in folder.rglob("*") if file.suffix in {".h", ".cpp"})
    return set(re.findall(r'^#include [<"]([\w-]+)/', text, re.MULTILINE))


def test_the_table_has_every_folder():
    assert sorted(LAYERS) == sorted(folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_uses_only_those_above_it(layer):
    used = included_by(ROOT / "src" / layer)
    assert used & set(LAYERS) <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert bool(used & {"llvm", "llvm-c"}) == (layer in {"support", "codegen"})


@pytest.mark.parametrize("folder", ["include", "src/cli", "src/model_compiler", "python"])
def test_the_front_ends_see_only_the_public_headers(folder):
    inner = {*LAYERS[: LAYERS.index("api") + 1], "llvm", "llvm-c"}
    assert included_by(ROOT / folder) & inner <= PUBLIC


def test_only_the_tiles_of_an_instruction_set_speak_llvm():
    kernels = ROOT / "src" / "kernels"
    speakers = {
        file.relative_to(kernels)
        for file in kernels.rglob("*.*")
        if re.search(r'"llvm\.|MachineBuilder|machine_builder\.h|tiles/assembly\.h', file.read_text())
    }
    assert {file.parent.name for file in speakers} == {"tiles"}
    assert not {file.stem for file in speakers} & {"tile", "portable", "outer_product"}


def files_with(pattern, *folders):
    files = (file for folder in folders for file in (ROOT / "src" / folder).rglob("*") if file.suffix in {".h", ".cpp"})
    return {file.stem for file in files if re.search(pattern, file.read_text())}


def test_a_description_is_only_handed_on_or_shown():
    assert files_with(r"[.>]description\b", "schedule") == {"program_builder", "program_text", "cuts"}
    assert files_with(r"description(\(\))?\.\w+\(|description(\(\))? [!=]=", *LAYERS[: LAYERS.index("api")]) == set()


def test_nothing_after_lowering_looks_at_a_node():
    later = ["schedule/threading", "schedule/rows", "lower", "codegen", "bundle", "run"]
    assert files_with(r"\bNode\b|\bop::|[.>]node\b", *later) == set()


def test_support_hides_llvm_and_needs_no_posix():
    support = ROOT / "src" / "support"
    assert [file.name for file in support.glob("*.h") if "<llvm" in file.read_text()] == []
    assert files_with(r"#include <(sys/\w+|\w+)\.h>", "support") == set()


def test_only_one_folder_knows_the_operating_system():
    """The pool is a header for users' programs."""
    headers = r"#include <(sys/\w+|unistd|dlfcn|fcntl|pthread|windows|io)\.h>"
    assert files_with(headers, *LAYERS) == {"posix", "windows", "ingot_pool"}


def test_glow_is_a_layer_on_top():
    # Every bundle's header has the GLOW_ macros, which are public names.
    name = r"Glow|\bglow|_glow"
    core = [layer for layer in LAYERS if layer not in {"glow", "model_compiler"}]
    assert files_with(name, *core) == {"stages", "info", "debug", "object"}
    assert files_with(name, "cli/flags") == {"debug", "object"}
    assert files_with("GLOW_", *core) == {"header", "wrapper", "names", "code"}
    text = "".join((ROOT / "src" / "api" / file).read_text() for file in ("stages.cpp", "info.cpp"))
    calls = re.findall(r"\w*(?:Glow|\bglow)[\w:/]*", text)
    assert set(calls) == {"glow/options", "glow::translate", "glow::describe"}


def test_nothing_changes_a_finished_graph_or_program():
    assert (
        files_with(
            r"\n *mutable \w|const_cast<(Node|Graph|Program)", "graph", "schedule", "codegen", "bundle", "glow", "api"
        )
        == set()
    )
    assert files_with(r"(?<!const )\bProgram&", "codegen", "bundle", "glow") == set()


def test_the_three_regions_are_spelled_out_only_for_public_names():
    both = files_with("Region::Mutable", *LAYERS) & files_with("Region::Activations", *LAYERS)
    assert both == {"address_spaces", "regions", "program"}
