"""Runs clang-tidy on all that the build compiles, or on the files and folders given.

Most of clang-tidy's time goes to the headers, so the files of a folder are joined and checked as one. If that fails,
each is checked alone.
"""

import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"

Flags = tuple[str, ...]


def parsing_flags(command: str) -> Flags:
    flags = []
    for previous, word in itertools.pairwise(shlex.split(command)):
        if previous == "-isystem":
            flags.append(previous + word)
        elif word.startswith(("-I", "-D", "-std=")):
            flags.append(word)
    return tuple(flags)


def sources_of(compiled: Path) -> list[Path]:
    """Some checks look only at the main file, so the files that the build joins by #include will not do."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'^#include "(.*)"', compiled.read_text(), re.MULTILINE)]


def batches(wanted: list[Path]) -> list[tuple[list[Path], Flags]]:
    """The largest come first, so that no core is left with one at the end."""
    groups: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        for file in sources_of(Path(entry["file"]).resolve()):
            if not file.is_relative_to(BUILD.resolve()) and any(file.is_relative_to(path) for path in wanted):
                groups[file.parent, parsing_flags(entry["command"])].append(file)
    return sorted(((sorted(files), flags) for (_, flags), files in groups.items()), key=lambda batch: -len(batch[0]))


def tidy(file: Path | str, flags: Flags) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file), "--", *flags]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def pass_together(files: list[Path], flags: Flags) -> bool:
    with tempfile.NamedTemporaryFile(suffix=".cpp") as joined:
        joined.write(b"\n".join(file.read_bytes() for file in files))
        joined.flush()
        return tidy(joined.name, flags).returncode == 0


def count_failures(files: list[Path], flags: Flags) -> int:
    if len(files) > 1 and pass_together(files, flags):
        return 0
    failures = 0
    for file in files:
        if (done := tidy(file, flags)).returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
            failures += 1
    return failures


def main() -> int:
    work = batches([Path(name).resolve() for name in sys.argv[1:]] or [ROOT])
    total = sum(len(files) for files, _ in work)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(pool.map(lambda batch: count_failures(*batch), work))
    print(f"clang-tidy: {total - failures} of {total} files pass")
    return int(failures > 0 or total == 0)


if __name__ == "__main__":
    sys.exit(main())
