"""Says where the installed package keeps its files for other build systems."""

import argparse
from pathlib import Path

from . import __version__, _native


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m ingot", description=__doc__, epilog="The compiler is the command ingot."
    )
    wanted = parser.add_mutually_exclusive_group(required=True)
    wanted.add_argument("--version", action="version", version=f"ingot {__version__}")
    for flag, folder, description in [
        ("--cmake-dir", "share/cmake/Ingot", "print the value for CMake's Ingot_DIR"),
        ("--prefix", "", "print the folder that holds bin, include and lib"),
    ]:
        wanted.add_argument(flag, action="store_const", dest="folder", const=folder, help=description)
    print(Path(_native.__file__).parent / parser.parse_args().folder)


if __name__ == "__main__":
    main()
