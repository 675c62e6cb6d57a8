"""Ingot compiles an ONNX or TFLite model, ahead of time, into an object file, a C header and weights.

bundle = ingot.compile("kws.tflite", "out", target="cortex-m4")
scores = ingot.load("kws.tflite")(features)

Every function may be called from several threads at once. Failures are subclasses of `Error`.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._compile import compile, compile_entries, dump, dump_after, inspect, outline, passes, targets
from ._errors import Error, ExternalError, InternalError, InvalidError, UnsupportedError, UsageError
from ._facts import (
    BankInfo,
    BundleInfo,
    Chip,
    DeclaredTensor,
    EntryInfo,
    LayerProfile,
    ModelInfo,
    ModelOutline,
    Plan,
    Profile,
    QuantizationInfo,
    QuantizedLayer,
    QuantizedOutput,
    TargetInfo,
    TensorInfo,
    VaryingAxis,
    Verification,
    VerifiedOutput,
)
from ._measure import profile, verify
from ._options import ChainOptions, CompileOptions, LoadOptions, ModelOptions, ProfileOptions
from ._planner import Buffer, Overlap, plan, verify_plan
from ._run import Model, load, load_bundle

__version__ = _native.version
__all__ = [
    "BankInfo",
    "Buffer",
    "BundleInfo",
    "ChainOptions",
    "Chip",
    "CompileOptions",
    "DeclaredTensor",
    "EntryInfo",
    "Error",
    "ExternalError",
    "InternalError",
    "InvalidError",
    "LayerProfile",
    "LoadOptions",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "ModelOutline",
    "Overlap",
    "Plan",
    "Profile",
    "ProfileOptions",
    "QuantizationInfo",
    "QuantizedLayer",
    "QuantizedOutput",
    "TargetInfo",
    "TensorInfo",
    "UnsupportedError",
    "UsageError",
    "VaryingAxis",
    "Verification",
    "VerifiedOutput",
    "compile",
    "compile_entries",
    "dump",
    "dump_after",
    "inspect",
    "load",
    "load_bundle",
    "outline",
    "passes",
    "plan",
    "profile",
    "targets",
    "verify",
    "verify_plan",
]

if TYPE_CHECKING:
    from . import backend as backend
else:

    def __getattr__(name: str) -> ModuleType:
        # The backend alone needs the package onnx.
        if name == "backend":
            return importlib.import_module(".backend", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
