"""Runs fuzzers one after another, each for some seconds of processor time, and fails if one finds anything."""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from seeds import LARGEST

BUILD = Path(__file__).resolve().parents[2] / "build-sanitize"
WORK = BUILD / "fuzz"
# The folders that each starts from, beside its own finds. The last starts from what the importers' fuzzers found.
NAMES = ["onnx", "tflite", "ir", "npy", "csv", "calibration", "profile", "trees", "weights"]
SEEDS = {name: [f"seeds/{name}"] for name in NAMES}
SEEDS["compile"] = ["seeds/onnx", "seeds/tflite", "corpus/onnx", "corpus/tflite"]
# As in the test preset. LLVM's headers poison memory that its uninstrumented library then hands out.
SANITIZERS = {"ASAN_OPTIONS": "allow_user_poisoning=0", "UBSAN_OPTIONS": "print_stacktrace=1"}


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(name, seconds):
    folders = [WORK / folder for folder in (f"corpus/{name}", *SEEDS[name])]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    log = WORK / f"{name}.log"
    flags = [f"-max_len={LARGEST}", "-timeout=120", "-malloc_limit_mb=1024", "-rss_limit_mb=4096"]
    flags += ["-print_final_stats=1", "-print_funcs=0", f"-artifact_prefix={WORK}/{name}-"]
    with log.open("w") as output:
        fuzzer = subprocess.Popen(
            [BUILD / "tests/fuzz" / f"fuzz_{name}", *flags, *folders], stderr=output, env=os.environ | SANITIZERS
        )
    spent = 0
    while fuzzer.poll() is None:
        if (spent := processor_seconds(fuzzer)) >= seconds:
            fuzzer.send_signal(signal.SIGUSR1)
        try:
            fuzzer.wait(1)
        except subprocess.TimeoutExpired:
            continue

    text = log.read_text(errors="replace")
    if fuzzer.returncode != 0:
        print(
            f"{name}: a finding, after {spent:.0f} s; see {log}", *re.findall("Test unit written to .*", text), sep="\n"
        )
        return False
    runs = re.findall(r"number_of_executed_units: (\d+)", text)[-1]
    edges = [0, *re.findall(r" cov: (\d+)", text)][-1]
    print(f"{name}: {int(runs):,} inputs in {spent:.0f} s reached {int(edges):,} edges, and found nothing")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--only", nargs="+", choices=list(SEEDS), default=list(SEEDS))
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    clean = [fuzz(name, arguments.seconds) for name in arguments.only]
    return int(not all(clean))


if __name__ == "__main__":
    sys.exit(main())
