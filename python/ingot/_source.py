"""The forms in which a model may be given."""

from os import PathLike
from typing import Protocol, runtime_checkable

from ._errors import UnsupportedError, UsageError


@runtime_checkable
class Message(Protocol):
    """An `onnx.ModelProto`, without a need to import onnx."""

    def SerializeToString(self) -> bytes: ...


Path = str | PathLike[str]
Source = Path | bytes | bytearray | memoryview | Message


def is_model(value: object) -> bool:
    kinds = (str, PathLike, bytes, bytearray, memoryview, Message)
    return isinstance(value, kinds) and not isinstance(value, type)


def path_or_bytes(model: Source) -> Path | bytes:
    if isinstance(model, str | PathLike):
        return model
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not is_model(model):
        raise UsageError(f"a model is a path, a file's bytes or an onnx.ModelProto, not {type(model).__name__}")
    try:
        return model.SerializeToString()
    except Exception as error:
        advice = "if it is over 2 GB, save it with external data and give its path"
        raise UnsupportedError(f"the model cannot be serialised ({error}); {advice}") from error
