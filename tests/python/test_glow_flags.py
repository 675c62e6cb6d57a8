"""Each of Glow's flags is honoured, or refused with what to do instead."""

import platform
import re

import pytest
from c_programs import tool
from conftest import ROOT
from glow_models import quantized_classifier
from small_models import dense_model, model_from_text

DENSE = dense_model()[0]

REFUSED = [
    ("-load-profile=profile.yaml", 1, "profile.yaml"),
    ("-dump-profile profile.yaml", 1, "model-profiler"),
    ("-input-dataset=x,rawbin,dir,.", 1, "model-profiler"),
    ("-quantization-schema=even", 2, "symmetric_with_uint8"),
    ("-convert-to-fp16", 1, "Export the model as float16"),
    ("-model=init_net.pb", 1, "Export the model to ONNX"),
    ("-backend=Interpreter", 2, "give -backend=CPU"),
    ("-emit-bundle=", 2, "-emit-bundle=DIR"),
    ("-bundle-objects=missing.o", 1, "give its path"),
    ("-model-input=x,bfloat16,[1,8]", 1, "use float"),
    ("-model-input=x,float,[1,9]", 1, "--input-shape"),
    ("-model-input=x,float,[8]", 1, "rank 2"),
    ("-model-input=z,float,[1,8]", 1, "it has 'x'"),
    ("-model-input=x -model-input=x", 2, "twice"),
    ("-model-input=x,double,[1,8]", 2, "not 'double'"),
    ("-model-input=x,int8q,[1,8]", 2, "SCALE,OFFSET"),
    ("-model-input=x,int8q,0,0,[1,8]", 2, "scale 0"),
    ("-model-input=x,int8q,1,200,[1,8]", 2, "zero point 200"),
    ("-model-input=x,float,[]", 2, "NAME,TYPE"),
    ("-model-input=x,float", 2, "NAME,TYPE"),
    ("-onnx-define-symbol=N", 2, "NAME,N"),
    ("-bundle-api=dynamik", 2, "did you mean 'dynamic'"),
    ("-emit-bundel=out", 2, "did you mean '-emit-bundle'"),
    ("-g=maybe", 2, "true or false"),
    ("-g false", 2, "'false' is no flag"),
    ("-mcpu", 2, "needs a value"),
    ("-target=arm -mcpu=cortex-m44", 2, "did you mean"),
    ("-target=nonsense", 2, "no back end"),
    ("-tflite-mfcc-sample-rate=fast", 2, "takes a number"),
    ("-instrument-ir-only=nowhere", 2, "'nowhere'"),
    ("@missing.rsp", 1, "missing.rsp"),
]


@pytest.mark.parametrize(("flags", "status", "advice"), REFUSED, ids=[case[0] for case in REFUSED])
def test_refused(glow, flags, status, advice):
    assert advice in glow.refusal(DENSE, *flags.split(), status=status)


def test_refused_models(glow):
    required = ["-backend=CPU", "-emit-bundle=out"]
    assert "Caffe2" in glow.call(*required, "-model=.", status=1).stderr
    assert "-model=FILE" in glow.call(*required, status=2).stderr
    assert "missing.onnx" in glow.call(*required, "-model=missing.onnx", status=1).stderr
    assert "corrupt" in glow.refusal(bytes(quantized_classifier())[:200])
    assert not (glow.folder / "out").exists()


def test_spellings_and_flags_that_ask_for_nothing(glow):
    def files():
        return [(glow.folder / name).read_bytes() for name in ("net.o", "net.h", "net.weights.bin")]

    assert glow.compile(DENSE).stderr == ""
    plain = files()
    (glow.folder / "net.o").unlink()
    (glow.folder / "outer.rsp").write_text("--backend CPU\n'@in ner.rsp' -g -g=False \\\n")
    (glow.folder / "in ner.rsp").write_text('-emit-bundle="." -m net\\.onnx')
    harmless = """-quantization-schema=asymmetric -quantization-precision Int8 -quantization-precision-bias=Int32
        -quantization-calibration=none -enable-channelwise=false -convert-placeholders=0 -load-profile=
        -bundle-api=static -relocation-model=static -float-abi=hard -model-input-name=x"""
    assert glow.call("@outer.rsp", *harmless.split()).stderr == ""
    assert files() == plain

    without_effect = [
        "-tflite-float-inputs",
        "-loop-unroll-limit=5",
        "-llvm-compiler-opt=-O3",
        "-onnx-export-rnn-states",
    ]
    notes = glow.compile(DENSE, *without_effect).stderr
    assert all(re.search(rf"note: {flag.split('=')[0]} .*no effect", notes) for flag in without_effect)
    assert "no effect without -load-profile" in glow.compile(DENSE, "-convert-placeholders").stderr
    assert files() == plain
    assert "note: -model-input has no" in glow.compile(quantized_classifier(), "-model-input=a,float,[9]").stderr

    (glow.folder / "loop.rsp").write_text("@loop.rsp")
    assert "recursive expansion" in glow.call("@loop.rsp", status=2).stderr


# What `readelf` must then say of the object, and what its assembly must hold.
TARGETS = [
    ("-target=arm -mcpu=cortex-m0", r"Tag_CPU_arch: v6S?-M", "__aeabi_f"),
    ("-target=arm -mcpu=cortex-m4", r"v7E-M(?s:.*)Thumb-2(?!(?s:.*)VFP registers)", ".f32"),
    ("-target=arm -mcpu=cortex-m4 -float-abi=soft", r"VFPv4(?!(?s:.*)VFP registers)", ".f32"),
    ("-target=thumbv7em-none-eabi -mcpu=cortex-m7 -float-abi=hard", "VFP registers", ".f32"),
    ("-target=arm -march=thumb -mcpu=cortex-m33 -mattr=-dsp", r"v8-M.mainline(?!(?s:.*)DSP)", ".f32"),
    ("-target=arm -mcpu=cortex-m55", "MVE", "vfma"),
    ("-target=aarch64 -mcpu=cortex-a53 -float-abi=hard -bundle-code-model=large", "AArch64", "fmla"),
    ("-target=riscv32 -target-feature=m,+f -mabi=ilp32f", "single-float ABI", "fmadd.s"),
    ("-target=i386", "Intel 80386", "fmul"),
    ("-target=x86_64 -mattr=+avx2 -mattr=+fma", "X86-64", "vfmadd"),
]


@pytest.mark.parametrize(("flags", "attributes", "instruction"), TARGETS, ids=[case[0] for case in TARGETS])
def test_targets(glow, flags, attributes, instruction):
    glow.compile(DENSE, *flags.split(), "-llvm-save-asm")
    assert re.search(attributes, tool("readelf", "-hA", glow.folder / "net.o"))
    assert instruction in glow.text("net.s")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX-512 is x86's")
def test_the_host_lacks_avx512_and_is_not_position_independent(glow):
    model = model_from_text("(float[256] x) => (float[256] y) { y = Exp(x) }")
    code = glow.compile(model, "-dump-llvm-asm").stdout
    assert "xmm" in code or "ymm" in code
    assert "zmm" not in code
    assert "zmm" in glow.compile(model, "-dump-llvm-asm", "-mattr=+avx512f").stdout
    for flags in [[], ["-relocation-model=pic"]]:
        glow.compile(model, "-bundle-api=dynamic", *flags)
        assert (".data.rel.ro" in tool("readelf", "-SW", glow.folder / "net.o")) == bool(flags)


def test_seeing_inside(glow):
    drawings = {"dump-graph-DAG": "after.dot", "dump-graph-DAG-before-compile": "in/before.dot"}
    flags = [f"-{flag}={file}" for flag, file in drawings.items()]
    printed = glow.compile(
        DENSE, "-g", "-bundle-api-verbose", "-dump-graph", "-dump-llvm-ir", "-verbose", *flags
    ).stdout
    before, after = glow.text("in/before.dot"), glow.text("after.dot")
    assert before.startswith("digraph")
    assert 0 < after.count("->") < before.count("->")
    assert all(part in printed for part in ("matmul", "define", "float32[1, 5]"))
    assert ".debug_info" in tool("readelf", "-SW", glow.folder / "net.o")
    assert "Constants:" in glow.text("net.h")


def test_the_manual_has_every_flag(glow):
    flags = set(re.findall(r"^  (-[\w-]+)", glow.call("-help").stdout, re.MULTILINE))
    assert {"-emit-bundle", "-load-profile"} < flags
    assert not flags - set(re.findall(r"`(-[\w-]+)", (ROOT / "docs" / "from-glow.md").read_text()))
    assert "Ingot" in glow.call("--version").stdout
