"""The wheel, in a fresh environment outside the checkout.

It is configured, linked and packed as a user's is, but its objects are copied from the ordinary build.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from c_programs import tool
from cmake_projects import build, configure
from conftest import BUILD, ROOT

pytestmark = pytest.mark.xdist_group("wheel")

DIGITS = ROOT / "examples" / "digits"
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# What any Linux with a C++ program has.
SYSTEM_LIBRARIES = r"linux-vdso|ld-linux|lib(c|m|gcc_s|stdc\+\+)\.so"


@pytest.fixture(scope="module", autouse=True)
def _without_the_checkout():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH")
        patch.setenv("PIP_ROOT_USER_ACTION", "ignore")
        yield


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    launcher = f"{Path(__file__).with_name('reuse_object.sh')};{BUILD}"
    defines = {"CMAKE_CXX_COMPILER_LAUNCHER": launcher}
    settings = [f"--config-settings=cmake.define.{name}={value}" for name, value in defines.items()]
    tool(*PIP, "wheel", "--no-build-isolation", "--no-deps", "--no-index", *settings, "-w", folder, ROOT)
    (file,) = folder.iterdir()
    return file


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    tool(sys.executable, "-m", "venv", "--without-pip", folder)
    tool(*PIP, "--python", folder / "bin" / "python", "install", "--no-deps", "--no-index", wheel)
    (packages,) = folder.glob("lib/*/site-packages")
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    return folder


def test_it_is_small_and_typed(wheel, venv):
    assert wheel.name.startswith("ingot_compiler-") and wheel.stat().st_size < 60_000_000
    (package,) = venv.glob("lib/*/site-packages/ingot")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()


def test_it_needs_no_library_and_shows_none_of_llvm(venv):
    (library,), (module,) = venv.glob("lib/*/*/ingot/lib/libingot.so"), venv.glob("lib/*/*/ingot/_native*.so")
    for file in (library, module, venv / "bin" / "ingot", venv / "bin" / "model-compiler"):
        needed = tool("ldd", file).splitlines()
        assert [line for line in needed if str(venv) not in line and not re.search(SYSTEM_LIBRARIES, line)] == []
    exported = tool("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert exported and [name for name in exported if not re.match(r"_Z(N|NK|T[ISV]N)5ingot", name)] == []


def test_the_commands_compile_and_run(venv, tmp_path):
    assert "agrees" in tool(venv / "bin" / "ingot", "verify", DIGITS / "digits.onnx")
    model = DIGITS / "digits_int8.tflite"
    tool(venv / "bin" / "model-compiler", "-backend=CPU", f"-model={model}", "-emit-bundle=.", cwd=tmp_path)
    assert (tmp_path / "digits_int8.o").exists()


def test_the_module_compiles_for_every_preset_beside_another_llvm(ingot, venv, tmp_path):
    (other_llvm,) = re.findall(r"=> (\S*libLLVM\S*)", tool("ldd", BUILD / "libingot.so"))
    program = """if True:
        import ctypes, sys
        ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
        import ingot, numpy
        for target in ingot.targets():
            ingot.compile(sys.argv[1], target.name, name="model", target=target.name)
        image = numpy.arange(64, dtype="int8").reshape(1, 8, 8, 1)
        print(ingot.load(sys.argv[1])(image).tolist(), ingot.load_bundle("host")(image).tolist(), sep="\\n")"""
    model = DIGITS / "digits_int8.tflite"
    printed = tool(venv / "bin" / "python", "-c", program, model, other_llvm, cwd=tmp_path)
    (scores,) = ingot.run(model, [np.arange(64, dtype=np.int8).reshape(1, 8, 8, 1)])
    assert printed.splitlines() == [str(scores.tolist())] * 2
    for line in ingot.call("targets").stdout.splitlines():
        folder, _ = ingot.compile(model, target=line.split()[0])
        assert (tmp_path / line.split()[0] / "model.o").read_bytes() == (folder / "model.o").read_bytes()


@pytest.mark.parametrize("by_path", [True, False])
def test_cmake_finds_it(venv, tmp_path, by_path):
    project = shutil.copytree(DIGITS, tmp_path / "digits", ignore=shutil.ignore_patterns("build"))
    if by_path:
        configure(project, PATH=f"{venv / 'bin'}:{os.environ['PATH']}")
    else:
        configure(project, "-DIngot_DIR=" + tool(venv / "bin" / "python", "-m", "ingot", "--cmake-dir").strip())
    assert f"Ingot_DIR:PATH={venv}" in (project / "build" / "CMakeCache.txt").read_text().replace(
        "UNINITIALIZED", "PATH"
    )
    assert "firmware: it is a 3" in build(project, "run")
