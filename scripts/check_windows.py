"""Has MinGW's GCC compile the product's sources for Windows. Debian has no LLVM for Windows, so nothing is linked."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import BUILD, ROOT, Flags, parsing_flags, sources_of


def units() -> list[tuple[Path, Flags]]:
    found = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        source = sources_of(file)[0]
        if source.is_relative_to(ROOT / "src"):
            unit = source.with_stem("windows") if source == ROOT / "src/system/posix.cpp" else file
            found.append((unit, parsing_flags(entry["command"])))
    return found


def compiles(file: Path, flags: Flags) -> bool:
    # The headers of the other libraries are the same on every system.
    headers = ["-idirafter", "/usr/include", "-include", str(ROOT / "scripts" / "llvm_for_windows.h")]
    command = ["x86_64-w64-mingw32-g++-posix", "-fsyntax-only", *flags, *headers, str(file)]
    return subprocess.run(command).returncode == 0


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: compiles(*unit), units()))
    print(f"MinGW: {sum(results)} of {len(results)} units compile")
    return int(not (results and all(results)))


if __name__ == "__main__":
    sys.exit(main())
