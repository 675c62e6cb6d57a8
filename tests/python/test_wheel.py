"""The README from top to bottom, as a new user would run it, and the package that it builds with GCC."""

import json
import os
import re
import shutil
import subprocess
import zlib

import numpy as np
import pytest
from c_programs import tool
from cmake_projects import build, configure
from conftest import BUILD, ROOT
from readme import BLOCKS, as_shell, is_for_contributors

pytestmark = pytest.mark.xdist_group("wheel")

DIGITS = ROOT / "examples" / "digits"
# The same place every time, so that ccache knows the files again.
CHECKOUT = BUILD / "readme"
# What any Linux with a C++ program has.
SYSTEM_LIBRARIES = r"linux-vdso|ld-linux|lib(c|m|gcc_s|stdc\+\+)\.so"


@pytest.fixture(scope="module", autouse=True)
def _without_the_checkout():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH")
        patch.setenv("PIP_ROOT_USER_ACTION", "ignore")
        yield


def building_environment():
    environment = {name: value for name, value in os.environ.items() if name not in {"CC", "CXX"}}
    return environment | {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "SKBUILD_BUILD_DIR": "build-wheel"}


@pytest.fixture(scope="module")
def printed():
    shutil.rmtree(CHECKOUT, ignore_errors=True)
    shutil.copytree(ROOT, CHECKOUT, ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    # Nothing is installed into the system.
    script = 'sudo() { "$@" --simulate; }\n' + "".join(
        as_shell(language, block) for language, block in BLOCKS if not is_for_contributors(block)
    )
    done = subprocess.run(
        ["bash", "-eu"], input=script, cwd=CHECKOUT, env=building_environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (
        'CMAKE_CXX_COMPILER_ID "GNU"'
        in next(CHECKOUT.glob("build-wheel/CMakeFiles/*/CMakeCXXCompiler.cmake")).read_text()
    )
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def venv(printed):
    """With the wheel that a maintainer would publish, and without the sources and the build that it came from."""
    make = ["make", "wheel", f"VENV={BUILD}/venv/bin", "--assume-old=python"]
    subprocess.run(make, cwd=CHECKOUT, env=building_environment(), check=True)
    (wheel,) = CHECKOUT.glob("dist/ingot_compiler-*-manylinux_*.whl")
    subprocess.run([CHECKOUT / ".venv/bin/pip", "install", "--force-reinstall", "--no-deps", wheel], check=True)
    for folder in ("build-wheel", "cmake", "include", "python", "src"):
        shutil.rmtree(CHECKOUT / folder)
    return CHECKOUT / ".venv"


def test_the_readme_runs_from_top_to_bottom(printed):
    (promised,) = re.findall(r"^\./classify +# (.*)", "".join(block for _, block in BLOCKS), re.MULTILINE)
    assert promised in printed
    assert (CHECKOUT / "m4" / "digits_int8.html").exists()
    (library,) = CHECKOUT.glob("firmware/build/**/libdigits.a")
    assert "digits_run" in tool("arm-none-eabi-nm", library)


def test_it_is_small_and_typed(venv):
    (package,) = venv.glob("lib/*/site-packages/ingot")
    assert list(package.parent.glob("ingot_compiler-*"))
    assert sum(len(zlib.compress(file.read_bytes())) for file in package.rglob("*") if file.is_file()) < 60_000_000
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()


def test_it_needs_no_library_and_shows_none_of_llvm(venv):
    (library,), (module,) = venv.glob("lib/*/*/ingot/lib/libingot.so"), venv.glob("lib/*/*/ingot/_native*.so")
    for file in (library, module, *(venv / "bin" / name for name in ("ingot", "model-compiler", "model-profiler"))):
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
        target = line.split()[0]
        flags = ["-o", tmp_path / "alone", "--name", "model", "--target", target]
        subprocess.run([venv / "bin" / "ingot", "compile", model, *flags], check=True)
        (code,) = json.loads((tmp_path / target / "model.json").read_text())["code_files"]
        assert (tmp_path / target / code).read_bytes() == (tmp_path / "alone" / code).read_bytes()


@pytest.mark.parametrize(
    "target", ["x86-64", "aarch64", "cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m55", "rv32imc"]
)
def test_its_code_is_right(venv, target):
    """GCC evaluates arguments in another order than Clang, so the generators order their instructions otherwise."""
    for model in ("digits.onnx", "digits_int8.tflite"):
        assert "agrees" in tool(venv / "bin" / "ingot", "verify", DIGITS / model, "--target", target)


def test_it_models_cycles(venv):
    model = DIGITS / "digits_int8.tflite"
    profile = json.loads(tool(venv / "bin" / "ingot", "profile", model, "--target", "cortex-m4", "--json"))
    assert profile["modelled_cycles"] > profile["cost"]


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
