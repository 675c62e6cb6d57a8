"""What users' programs are written against, pinned line by line in surface/. A line that disappears is a break.

`INGOT_UPDATE_DOCS=1` adds new lines to the files. It never removes one.
"""

import inspect
import json
import os
import re
from pathlib import Path

import pytest
from c_programs import tool
from conftest import BUILD, ROOT
from small_models import counter_model

import ingot as module

DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"


def flags(ingot):
    for command in ("compile", "inspect", "run", "profile", "verify", "plan", "targets"):
        for names, form in re.findall(
            r"^  (-[\w-]+(?:, -\S+)?)(?: (\S+))?", ingot.call(command, "--help").stdout, re.M
        ):
            words = form.split("|") if "|" in form else ["VALUE" if form else ""]
            yield from (f"ingot {command} {name} {word}".strip() for name in names.split(", ") for word in words)
    yield from (f"--target {line.split()[0]}" for line in ingot.call("targets").stdout.splitlines())
    for command in ("model-compiler", "model-profiler"):
        for name in re.findall(r"^ +(-[\w-]+)", tool(BUILD / command, "-help"), re.M):
            yield f"{command} {name}"


def bundles(ingot):
    yield ingot.compile(DIGITS, flags=["--wrapper", "--embed-weights", "--threads", "2"])
    yield ingot.compile(DIGITS, flags=["--api", "dynamic", "--instrument"])
    yield ingot.compile(counter_model(), flags=["--wrapper", "--state", "sum=next", "--entry", "a", "--entry", "b"])


def headers(ingot):
    for folder, _ in bundles(ingot):
        yield from (f"file {path.name}" for path in folder.iterdir())
        for header in folder.glob("model*.h"):
            code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
            code = re.sub(r"_object_[0-9a-f]{16}", "_object_HASH", code)
            yield from (f"#define {name}" for name in re.findall(r"^#define (\w+(?:\(.*?\))?)", code, re.M))
            for declaration in re.findall(
                r'^(?:int|void|extern [^"]|static inline|typedef struct \w+ {[^}]*)[^;{]*', code, re.M
            ):
                yield " ".join(declaration.split())


def keys_of(value, path):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from keys_of(member, f"{path}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for member in value:
            yield from keys_of(member, f"{path}[]")
    else:
        yield f"{path}: {type(value).__name__}"


def manifest(ingot):
    for _, contents in bundles(ingot):
        yield from keys_of(contents, "manifest")


def parameters_of(function, path):
    yield path
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{path}({parameter.name}{place}{'' if parameter.default is parameter.empty else ', optional'})"


def members_of(thing, path):
    if inspect.isfunction(thing):
        yield from parameters_of(thing, path)
        return
    yield path
    if not inspect.isclass(thing):
        return
    yield from (f"{path} is {base.__name__}" for base in thing.__bases__ if issubclass(base, Exception))
    yield from (f"{path}.{name}" for name in getattr(thing, "__annotations__", ()) if not name.startswith("_"))
    for name, member in vars(thing).items():
        if name == "__call__" or not name.startswith("_"):
            yield from members_of(member, f"{path}.{name}")


def python(_):
    for name in module.__all__:
        yield from members_of(getattr(module, name), f"ingot.{name}")
    for name in ("prepare", "run_model", "run_node", "is_compatible", "supports_device"):
        yield from parameters_of(getattr(module.backend, name), f"ingot.backend.{name}")


def declarations_of(node, scope):
    path = f"{scope}::{node.get('name')}".removeprefix("::")
    if node["kind"] in {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "VarDecl", "TypeAliasDecl"}:
        yield f"{path}: {node['type']['qualType']}"
    elif node["kind"] == "EnumConstantDecl":
        yield path
    elif node["kind"] in {"NamespaceDecl", "CXXRecordDecl", "EnumDecl", "FunctionTemplateDecl"}:
        public, fields = node.get("tagUsed") != "class", 0
        for child in node.get("inner", []):
            public = child["access"] == "public" if child["kind"] == "AccessSpecDecl" else public
            if not public or child.get("isImplicit"):
                continue
            if child["kind"] == "FieldDecl":
                # An aggregate's initialiser relies on the order.
                yield f"{path}::{child['name']}: {child['type']['qualType']}, field {fields}"
                fields += 1
            yield from declarations_of(child, scope if node["kind"] == "FunctionTemplateDecl" else path)


def cpp(ingot):
    files = sorted((ROOT / "include" / "ingot").iterdir())
    yield from (f"#include <ingot/{file.name}>" for file in files)
    source = ingot.scratch / "surface.cpp"
    source.write_text("".join(f'#include "{file}"\n' for file in files))
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=ingot"]
    text = tool("clang++-22", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", *dump, source)
    for tree in re.findall(r"^\{.*?^\}", text, re.MULTILINE | re.DOTALL):
        yield from declarations_of(json.loads(tree), "")


@pytest.mark.parametrize("surface", [flags, headers, manifest, python, cpp])
def test_nothing_is_lost_and_nothing_unrecorded(ingot, surface):
    file = Path(__file__).with_name("surface") / f"{surface.__name__}.txt"
    pinned, current = set(file.read_text().splitlines()), set(surface(ingot))
    assert sorted(pinned - current) == [], "this breaks programs that users have written"
    if os.environ.get("INGOT_UPDATE_DOCS"):
        file.write_text("".join(f"{line}\n" for line in sorted(current)))
    else:
        assert sorted(current - pinned) == [], "record these with INGOT_UPDATE_DOCS=1"
