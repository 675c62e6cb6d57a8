"""Runs clang-tidy on the given C++ files, or on all that the build compiles."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


def compiled_files() -> list[Path]:
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    files = {Path(command["file"]) for command in commands}
    return sorted(file for file in files if BUILD not in file.parents)


def passes(file: Path) -> bool:
    done = subprocess.run(["clang-tidy-22", "--quiet", "-p", BUILD, file], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    files = [Path(name) for name in sys.argv[1:]] or compiled_files()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(passes, files))
    print(f"clang-tidy: {passed} of {len(files)} files pass")
    return int(passed < len(files))


if __name__ == "__main__":
    sys.exit(main())
