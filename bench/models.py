"""The benchmark's models, from Hugging Face and from the `onnx` package, and inputs for them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from networks import Array as Array
from networks import LlamaDecoder, ResNet, WhisperEncoder
from onnx import helper, numpy_helper

Feeds = dict[str, Array]


@dataclass(frozen=True)
class Model:
    path: Path
    feeds: Feeds


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        write(partial)
        partial.rename(path)
    return path


def published_weights(repository: str) -> dict[str, Array]:
    """As float32."""
    import ml_dtypes  # noqa: F401 - teaches NumPy bfloat16.
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download(repository, "model.safetensors"))
    return {name: array.astype(np.float32) for name, array in stored.items()}


def resnet50(folder: Path) -> Model:
    def write(path: Path) -> None:
        path.write_bytes(ResNet(published_weights("microsoft/resnet-50")).model([3, 4, 6, 3]).SerializeToString())

    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    return Model(cached(folder / "resnet50.onnx", write), {"image": image})


def minilm(folder: Path) -> Model:
    """all-MiniLM-L6-v2 at 128 tokens, of which the last few are padding."""

    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)

    mask = (np.arange(128) < 120).astype(np.int64)[None]
    tokens = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    feeds = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}
    return Model(cached(folder / "minilm.onnx", write), feeds)


def whisper(folder: Path) -> Model:
    """The encoder of whisper-tiny, on 30 seconds."""

    def write(path: Path) -> None:
        encoder = WhisperEncoder(published_weights("openai/whisper-tiny"))
        path.write_bytes(encoder.model(layers=4, heads=6).SerializeToString())

    mel = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    return Model(cached(folder / "whisper.onnx", write), {"mel": mel})


def smollm2(folder: Path) -> Path:
    """SmolLM2-135M-Instruct in 4 bits, for one token a call."""

    def write(path: Path) -> None:
        decoder = LlamaDecoder(published_weights("HuggingFaceTB/SmolLM2-135M-Instruct"), heads=9, groups=3)
        path.write_bytes(decoder.model(layers=30, slots=512, rope_base=100_000).SerializeToString())

    return cached(folder / "smollm2.onnx", write)


def with_seeded_weights(name: str, folder: Path) -> Path:
    """One of IMAGENET, whose weights the package leaves as `ConstantOfShape` nodes. It ends with the logits."""
    source = onnx.load(Path(onnx.__file__).parent / "backend" / "test" / "data" / "light" / f"light_{name}.onnx")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in source.graph.initializer}
    random, nodes = np.random.default_rng(0), []
    for node in source.graph.node:
        if node.op_type == "ConstantOfShape":
            shape = constants[node.input[0]]
            # Variances must be positive, and filters keep their input's size.
            spread = np.sqrt(3 / np.prod(shape[1:]))
            low, high = (-spread, spread) if len(shape) > 1 else (0.5, 1)
            constants[node.output[0]] = random.uniform(low, high, shape).astype(np.float32)
        elif node.op_type != "Softmax":
            nodes.append(node)
    used = {value for node in nodes for value in node.input}
    graph = helper.make_graph(
        nodes,
        name,
        [port for port in source.graph.input if port.name not in constants],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, key) for key, array in constants.items() if key in used],
    )
    path = folder / f"{name}.onnx"
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=source.opset_import), path)
    return path


def from_file(path: Path) -> Model:
    """Open dimensions become 1. Floats are drawn from [-1, 1], and integers from 0 and 1."""
    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(0)
    feeds = {}
    for port in graph.input:
        if port.name not in constants:
            dtype = helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            shape = [extent.dim_value or 1 for extent in port.type.tensor_type.shape.dim]
            values = random.uniform(-1, 1, shape) if dtype.kind == "f" else random.integers(0, 2, shape)
            feeds[port.name] = values.astype(dtype)
    return Model(path, feeds)


IMAGENET = ["resnet50", "squeezenet", "shufflenet", "inception_v2", "densenet121"]
NAMED = {"resnet50": resnet50, "minilm": minilm, "whisper": whisper}
DECODERS = {"smollm2": smollm2}
