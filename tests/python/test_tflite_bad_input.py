"""What is refused, with which message, and which flaws are tolerated."""

import io
import zipfile

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import F32, I8, I32, Format, Model


def layer(open_shape=None):
    """Its tensors are the input, the filter, the bias and the output."""
    m = Model()
    x = m.input(I8, [1, 3, 3, 2])
    m.stored.tensors[0].shapeSignature = open_shape
    filter = m.weights(Format("int8", (0.01, 0.02), 0, 3), [1, 2, 2, 2])
    bias = m.weights(Format("int32", (0.00047, 0.00094)), [2])
    m.case("DEPTHWISE_CONV_2D", [x, filter, bias], I8.scaled(4), strideH=1, strideW=1, depthMultiplier=1)
    return m


def archive(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as writer:
        writer.writestr(name, "contents")
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html></html>", "web page"),
        (b"404: Not Found", "is text"),
        (archive("net/data.pkl"), "torch.onnx.export"),
        (b"\x80\x02\x8a\x0a", "torch.onnx.export"),
        (archive("config.json"), "from_keras_model"),
        (b"\x89HDF\r\n\x1a\n", "from_keras_model"),
        (archive("model.tflite"), "unpack"),
        (b"\x08\x01\x12\x10\x0a\x05Const", "from_saved_model"),
        (b"\x00\x01\x02\x03", "neither an ONNX nor a TFLite model"),
        (bytes(layer())[:300], "truncated or corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files(ingot, contents, message, tmp_path):
    file = tmp_path / "my modèl.TFLITE"
    file.write_bytes(contents)
    refusal = ingot.refusal(file)
    assert message in refusal
    assert str(file) in refusal


def test_a_saved_model_folder(ingot, tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b"\x08\x01")
    assert "from_saved_model" in ingot.refusal(tmp_path)


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        ("operator", "inputs", [0, 9, 2], "tensor 9"),
        ("operator", "inputs", [3, 1, 2], "before anything gives it a value"),
        ("operator", "inputs", [0], "input 1 is missing"),
        ("operator", "outputs", [0], "a value twice"),
        ("operator", "opcodeIndex", 5, "operator code 5"),
        ("options", "strideW", 0, "DEPTHWISE_CONV_2D 'DEPTHWISE_CONV_2D_3': a window's size (2), stride (0)"),
        ("input", "shape", [1, 3, 3, -2], "negative"),
        ("input", "shape", [2**31 - 1] * 4, "too"),
        ("input", "shape", [1] * 40, "rank"),
        ("input", "shape", [3, 3], "does not suit an input of int8[3, 3]"),
        ("input", "quantization", None, "no quantisation scale"),
        ("filter", "shape", [1, 3, 3, 2], "8 bytes of data do not suit int8[1, 3, 3, 2]"),
        ("filter", "buffer", 77, "buffer 77"),
        ("buffer", "offset", 10**6, "outside the file"),
        ("output scale", "scale", [0.0], "scale 0"),
        ("output scale", "scale", [np.inf], "scale inf"),
        ("output scale", "zeroPoint", [200], "zero point 200"),
        ("filter scale", "scale", [0.1, np.nan], "scale nan"),
        ("filter scale", "scale", [0.1] * 3, "3 scales for 2 channels"),
        ("graph", "outputs", [], "no outputs"),
    ],
)
def test_invalid_models(ingot, part, field, value, message):
    m = layer()
    x, filter, _, output = m.stored.tensors
    (operator,) = m.stored.operators
    parts = {
        "graph": m.stored,
        "operator": operator,
        "options": operator.builtinOptions,
        "input": x,
        "filter": filter,
        "buffer": m.root.buffers[filter.buffer],
        "filter scale": filter.quantization,
        "output scale": output.quantization,
    }
    setattr(parts[part], field, value)
    assert message in ingot.refusal(m)


def test_a_constant_index_out_of_range(ingot):
    m = Model()
    m.case("GATHER", [m.input(F32, [3]), [0, 3]])
    assert "'GATHER_2': a constant index is out of range for float32[3]" in ingot.refusal(m)


@pytest.mark.parametrize("diagonal", [[1, 3], [2, 1], [2, 4], [3]])
def test_a_diagonal_is_not_broadcast(ingot, diagonal):
    m = Model()
    m.case("MATRIX_SET_DIAG", [m.input(F32, [2, 4, 3]), m.input(F32, diagonal)])
    assert "does not suit float32[2, 4, 3]" in ingot.refusal(m)


def test_recursive_subgraphs(ingot):
    m = Model()
    m.op("CALL_ONCE", [], [], initSubgraphIndex=0)
    m.expect(m.constant([1]))
    assert "recursive" in ingot.refusal(m)


def test_one_run_lists_every_unsupported_operator(ingot):
    m = Model()
    x = m.input(F32, [4])
    custom = m.op("Mystery", [m.op("Mystery", [x], shape=[4])], shape=[4])
    m.case("RESHAPE", [m.op("NEG", [custom]), m.input(I32, [2])])
    m.case("REDUCE_PROD", [m.input(I8, [4]), 0])
    lines = ingot.refusal(m).splitlines()
    assert "3 unsupported operators" in lines[0]
    assert [line.strip() for line in lines[1:]] == [
        "CUSTOM:Mystery (2 nodes, such as 'Mystery_1'): an unknown custom operator; "
        "--custom-op Mystery=FUNCTION binds it to a C function",
        "REDUCE_PROD (1 node, 'REDUCE_PROD_8'): a quantised product is not supported",
        "RESHAPE (1 node, 'RESHAPE_5'): 'input_4' decides a shape, but is not known at compile time; "
        "if its value never changes, add --input-value input_4=N,...",
    ]


def test_lists_of_tensors_call_for_a_fixed_batch(ingot):
    m = Model()
    m.case("FlexTensorListReserve", [m.input(I32, [2])])
    assert "export the model with a fixed batch" in ingot.refusal(m)


def test_a_size_limit_is_no_unsupported_operator(ingot):
    m = Model()
    m.case("BROADCAST_TO", [m.input(F32, [1]), [2**20, 2**20]])
    message = ingot.refusal(m)
    assert "BROADCAST_TO" in message and "too large" in message and "unsupported operator" not in message


def test_inspect_shows_what_the_file_declares(ingot):
    done = ingot.call("inspect", ingot.file(layer([-1, -1, 3, 2])), status=1)
    assert "input_0: int8[?, ?, 3, 2]" in done.stdout and "1 x DEPTHWISE_CONV_2D" in done.stdout
    assert "--input-shape" in done.stderr


def test_harmless_flaws_are_accepted(ingot):
    m = layer()
    expected = m.reference()
    _, _, bias, output = m.stored.tensors
    bias.quantization.quantizedDimension = 3
    output.shape = [5, 5]
    m.root.operatorCodes[0].builtinCode = schema.BuiltinOperator.ADD  # Old files have only the small field.
    m.tensor(Format("string"), [2])
    m.tensor(Format("int8", np.nan), [2])
    m.check(ingot, expected)


def test_open_dimensions(ingot):
    assert ingot.compile(layer([-1, 3, 3, 2]))[1]["outputs"][0]["shape"] == [1, 3, 3, 2]
    m = layer([-1, -1, 3, 2])
    assert "--input-shape input_0=1xNx3x2" in ingot.refusal(m)
    assert ingot.compile(m, flags=["--input-shape", "input_0=2x7x3x2"])[1]["outputs"][0]["shape"] == [2, 7, 3, 2]
    assert "it has 'input_0'" in ingot.refusal(m, flags=["--input-shape", "image=1x3x3x2"])
