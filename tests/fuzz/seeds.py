"""Writes each fuzzer's first inputs into FOLDER/NAME. The models are the tests' own, cut into one for each output."""

import copy
import hashlib
import io
import os
import re
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "python"))

import onnx_models  # noqa: E402
import tflite_writer  # noqa: E402

LARGEST = 16_000


def names_used_by(node):
    graphs = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
    inner = [name for graph in graphs for each in graph.node for name in names_used_by(each)]
    return [*node.input, *inner, *(output.name for graph in graphs for output in graph.output)]


def onnx_parts(model):
    graph = model.graph
    for output in graph.output:
        needed, nodes = {output.name}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(names_used_by(node))
                nodes.insert(0, node)
        inputs, initializers = ([x for x in listed if x.name in needed] for listed in (graph.input, graph.initializer))
        part = onnx.helper.make_graph(nodes, "", inputs, [output], initializers)
        part.sparse_initializer.extend(graph.sparse_initializer)
        yield onnx.helper.make_model(part, opset_imports=model.opset_import, functions=model.functions)


def tflite_part(model, output):
    graph = model.stored
    needed, operators = {output}, []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs, operator.outputs, operator.intermediates)
            operators.insert(0, copy.copy(operator))
    place = {old: new for new, old in enumerate(sorted(needed - {-1}))}

    part = tflite_writer.Model()
    for old in place:
        tensor = copy.copy(graph.tensors[old])
        if tensor.buffer:
            part.root.buffers.append(model.root.buffers[tensor.buffer])
            tensor.buffer = len(part.root.buffers) - 1
        part.stored.tensors.append(tensor)
    for index, operator in enumerate(operators):
        part.root.operatorCodes.append(model.root.operatorCodes[operator.opcodeIndex])
        operator.opcodeIndex = index
        for field in ("inputs", "outputs", "intermediates"):
            setattr(operator, field, [place.get(old, -1) for old in getattr(operator, field)])
    part.stored.operators = operators
    part.stored.inputs = [place[old] for old in graph.inputs if old in place]
    part.stored.outputs = [place[output]]
    return part


def models_of_the_tests(save):
    """Runs the importers' tests with writers that keep each model, and with no command to try it on."""
    onnx_model, tflite_bytes = onnx_models.Graph.model, tflite_writer.Model.__bytes__

    def keep_onnx(graph):
        model = onnx_model(graph)
        for part in onnx_parts(model):
            save("onnx", part.SerializeToString())
            if any(node.op_type.startswith("TreeEnsemble") for node in part.graph.node):
                save("trees", part.SerializeToString())
        return model

    def keep_tflite(model):
        whole = tflite_bytes(model)
        save("tflite", whole)
        for output in model.stored.outputs if len(model.root.subgraphs) == 1 else []:
            save("tflite", tflite_bytes(tflite_part(model, output)))
        return whole

    onnx_models.Graph.model = keep_onnx
    onnx_models.check = lambda ingot, graph, *_, **__: graph.model()
    tflite_writer.Model.__bytes__ = keep_tflite
    tflite_writer.Model.check = lambda model, *_: bytes(model)
    os.environ["INGOT"] = os.devnull
    sys.modules["ingot"] = mock.MagicMock()
    files = [*TESTS.glob("python/test_onnx_*.py"), *TESTS.glob("python/test_tflite_*.py")]
    status = pytest.main([*map(str, sorted(files)), "-p", "no:terminal", "-p", "no:cacheprovider", "--assert=plain"])
    if status != pytest.ExitCode.TESTS_FAILED:
        sys.exit(f"the tests that make the seeds did not run: {status!r}")


def graph_texts():
    for file in [*TESTS.glob("graph/cases/*.txt"), *TESTS.glob("optimize/cases/*.txt")]:
        text = file.read_text()
        yield from re.split(r"^(?:===.*|---|passes:.*)$", text, flags=re.MULTILINE)
        operands = "input x: float32[2] input image: int8[1, 3, 3, 2] input i: int32[2]\n"
        yield from (operands + line.split(" => ")[0] for line in text.splitlines() if " => " in line)


def npy_files():
    for dtype in ("?", "i1", "<u2", ">i4", "<i8", "<f2", "<f4", ">f8"):
        for shape, order, version in (((), "C", 1), ((0, 2), "F", 1), ((3,), "C", 2), ((2, 1, 3), "F", 3)):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype, order), (version, 0))
            yield file.getvalue()
    for save in (np.savez, np.savez_compressed):
        # The second limit makes the writer use the records of large archives.
        for limit in (zipfile.ZIP64_LIMIT, 1):
            file = io.BytesIO()
            with mock.patch.object(zipfile, "ZIP64_LIMIT", limit):
                save(file, x=np.ones(3, "f4"), y=np.arange(2))
            yield file.getvalue()


def calibration_files():
    yield from npy_files()
    for dtype, shape, order in (
        ("<f4", (20, 1, 3), "C"),
        (">f8", (7, 3), "F"),
        ("<f2", (6, 2), "C"),
        ("u1", (3,), "C"),
    ):
        x = np.arange(np.prod(shape)).reshape(shape).astype(dtype, order)
        y = np.ones((len(x), 2), "i4")
        for save in (
            np.save,
            np.savez,
            lambda file, x, y=y: np.savez_compressed(file, x=x, y=y),
            lambda file, x, y=y: np.savez(file, x, y),
        ):
            file = io.BytesIO()
            save(file, x)
            yield file.getvalue()


def profile_files():
    entry = "- NodeOutputName: '{}'\n  Min: -1.5\n  Max: 2e1\n  Histogram: [ 1, 2 ]\n"
    for version in ("2021-05-01", '"Ingot 0.1.0"'):
        start = f"---\nGlowToolsVersion: {version}\n...\n---\nGraphPreLowerHash: 0x1F\n...\n---\n"
        yield (start + entry.format("x:0") + entry.format("conv__2:0") + "...\n").encode()
    yield b'- {NodeOutputName: "x:0", Scale: 0.5, Offset: 3}\n- NodeOutputName: |\n    y\n'


def csv_files():
    plain = "id,lower,upper,size\na,0,2,1024\nb,1,3,512\nc,2,4,1024\n"
    fancy = 'Title\r\n# note\r\nID;Lower;upper;size;alignment;note\r\n"a;""";0;2;0x40;16;x\r\ntotal;+1;3;64,00;;\r\n'
    for text in (plain, plain.replace(",", "\t"), fancy):
        yield from (text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16"))


def main(folder):
    def save(name, contents):
        (folder / name).mkdir(parents=True, exist_ok=True)
        if len(contents) <= LARGEST:
            (folder / name / hashlib.sha1(contents).hexdigest()).write_bytes(contents)

    models_of_the_tests(save)
    for name, files in {
        "ir": map(str.encode, graph_texts()),
        "npy": npy_files(),
        "csv": csv_files(),
        "calibration": calibration_files(),
        "profile": profile_files(),
        "weights": [bytes(range(3 * count)) for count in (1, 8, 80)],
    }.items():
        for contents in files:
            save(name, contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
