"""Ingot and its peers, each made ready to run one model on some threads."""

import ctypes
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter
from models import Array, Model

HERE = Path(__file__).resolve().parent

Inference = Callable[[], list[Array]]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    threads: int
    compile_seconds: float
    compile_bytes: int


def compile_bundle(ingot: Path, model: Model, threads: int, flags: list[str], folder: Path) -> Bundle:
    """For one thread, it is the ordinary bundle without a parallel entry."""
    command = [str(ingot), "compile", str(model.path), "-o", str(folder), "--name", "model", *flags]
    for name, array in model.feeds.items():
        command += ["--input-shape", f"{name}={'x'.join(map(str, array.shape))}"]
    sources = ["model.o"]
    if threads > 1:
        command += ["--threads", str(threads)]
        sources.append(str(HERE / "pooled.c"))
    seconds, peak, _ = subprocess.check_output([sys.executable, HERE / "measure.py", *command]).split()
    link = ["cc", "-O2", "-shared", "-fPIC", "-pthread", "-I.", *sources, "-lm", "-o", "model.so"]
    subprocess.run(link, cwd=folder, check=True)
    return Bundle(folder, threads, float(seconds), int(peak))


def aligned(size: int, alignment: int) -> Array:
    memory = np.zeros(size + alignment, np.uint8)
    return memory[-memory.ctypes.data % alignment :][:size]


@contextmanager
def start_ingot(bundle: Bundle, model: Model) -> Iterator[Inference]:
    manifest = json.loads((bundle.folder / "model.json").read_text())
    sizes = manifest["memory"]
    regions = [aligned(sizes[region], sizes["alignment"]) for region in ("constants", "mutable", "activations")]
    regions[0][:] = np.fromfile(bundle.folder / "model.weights.bin", np.uint8)
    inputs, outputs = (
        {t["name"]: np.ndarray(t["shape"], t["dtype"], regions[1], t["offset"]) for t in manifest[role]}
        for role in ("inputs", "outputs")
    )
    library = ctypes.CDLL(str(bundle.folder / "model.so"))
    entry = library.run_pooled if bundle.threads > 1 else library.model
    addresses = [ctypes.c_void_p(region.ctypes.data) for region in regions]
    if hasattr(library, "model_reset"):
        library.model_reset(*addresses)

    def infer() -> list[Array]:
        for name, array in model.feeds.items():
            inputs[name][...] = array
        if status := entry(*addresses):
            raise RuntimeError(f"the bundle gave status {status}")
        return list(outputs.values())

    if bundle.threads > 1:
        library.start_pool()
    try:
        yield infer
    finally:
        if bundle.threads > 1:
            library.stop_pool()


def onnxruntime_session(model: Model, threads: int) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # Without VNNI, int8 sums would saturate.
    return onnxruntime.InferenceSession(model.path, options, providers=["CPUExecutionProvider"])


def start_onnxruntime(model: Model, threads: int) -> Inference:
    session = onnxruntime_session(model, threads)
    return lambda: list(session.run(None, model.feeds))


def start_openvino(model: Model, threads: int) -> Inference:
    import openvino  # Only `make bench` installs it.

    core = openvino.Core()
    graph = core.read_model(model.path)
    graph.reshape({name: list(array.shape) for name, array in model.feeds.items()})
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(model.feeds, share_inputs=True, share_outputs=True).to_tuple())


def start_litert(model: Model, threads: int) -> Inference:
    interpreter = Interpreter(str(model.path), num_threads=threads)
    interpreter.allocate_tensors()
    inputs = [(port["index"], model.feeds[port["name"]]) for port in interpreter.get_input_details()]
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def infer() -> list[Array]:
        for index, array in inputs:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return infer


# Those for ONNX files.
PEERS = {"ONNX Runtime": start_onnxruntime, "OpenVINO": start_openvino}
