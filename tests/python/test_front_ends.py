"""Spectrograms as the exporters write them: right, without dense products, and a frame at a time."""

import numpy as np
import pytest
import tflite_writer
from numpy.lib.stride_tricks import sliding_window_view
from onnx_models import Graph, assert_same, check

SAMPLES, SIZE, STEP, BANDS = 8000, 400, 160, 40
FRAMES = (SAMPLES - SIZE) // STEP + 1
WINDOW = np.hanning(SIZE).astype(np.float32)
PCM = np.random.default_rng(0).integers(-9000, 9000, (1, SAMPLES)).astype(np.int16)


def triangles(bins):
    edges = np.geomspace(8, bins + 6, BANDS + 2) - 7
    bands = sliding_window_view(edges, 3) + np.array([-1, 0, 1])
    return np.stack([np.interp(np.arange(bins), corners, [0, 1, 0]) for corners in bands], 1)


def mel_spectrogram(length, exponent, margin=0):
    frames = sliding_window_view(np.pad(PCM[0] / 32768, margin, "reflect"), SIZE)[::STEP] * WINDOW
    return (np.abs(np.fft.rfft(frames, length)) ** exponent @ triangles(length // 2 + 1)).astype(np.float32)


def as_onnx(style):
    g = Graph(18)
    samples = g.op("Div", g.op("Cast", g.input(PCM), to=1), 32768.0)
    margin = SIZE // 2 if style == "centred" else 0
    if margin:
        padded = g.op("Pad", g.op("Unsqueeze", samples, [0]), [0, 0, margin, 0, 0, margin], mode="reflect")
        samples = g.op("Squeeze", padded, [0])
    bins = g.op("Transpose", g.op("STFT", samples, STEP, WINDOW, SIZE), perm=[0, 2, 1, 3])
    bands = triangles(SIZE // 2 + 1).astype(np.float32)
    if style == "parts":
        squares = [g.op("Pow", g.op("Gather", bins, part, axis=3), 2.0) for part in (0, 1)]
        g.case("Transpose", g.op("MatMul", bands.T, g.op("Add", *squares)), perm=[0, 2, 1])
    else:
        magnitudes = g.op("ReduceL2", bins, [-1], keepdims=0)
        g.case("MatMul", g.op("Transpose", magnitudes, perm=[0, 2, 1]), bands)
    return g.model(), PCM, mel_spectrogram(SIZE, 2 if style == "parts" else 1, margin)[None]


def as_tensorflow(_):
    model = tflite_writer.Model()
    real, complex = tflite_writer.F32, tflite_writer.Format("complex64")
    samples = (PCM[0] / 32768).astype(np.float32)
    runs = model.op("RESHAPE", [model.given(real, samples), [-1, 80]])
    frames = model.op("GATHER", [runs, 2 * np.arange(FRAMES)[:, None] + np.arange(5)], axis=0)
    weighed = model.op("MUL", [model.op("RESHAPE", [frames, [FRAMES, SIZE]]), model.constant(WINDOW, real)])
    padded = model.op("RESHAPE", [model.op("PAD", [weighed, [[0, 0], [0, 112]]]), [FRAMES, 1, 512]])
    bins = model.op("RESHAPE", [model.op("RFFT2D", [padded, [1, 512]], complex), [FRAMES, 257]])
    magnitudes = model.op("COMPLEX_ABS", [bins], real)
    model.expect(model.op("FULLY_CONNECTED", [magnitudes, model.constant(triangles(257).T, real), None]))
    return bytes(model), samples, mel_spectrogram(512, 1)


@pytest.mark.parametrize(("write", "style"), [(as_onnx, "parts"), (as_onnx, "centred"), (as_tensorflow, "")])
def test_frames_pass_one_at_a_time(ingot, write, style):
    model, samples, expected = write(style)
    flags = ["--optimize", "ram"]
    for target in ["host", "cortex-m4"]:
        assert_same(ingot.run(model, [samples], target=target, flags=flags if target != "host" else [])[0], expected)
    memory = ingot.compile(model, target="cortex-m4", flags=flags)[1]["memory"]
    assert memory["mutable"] + memory["activations"] < samples.nbytes + expected.nbytes + 8000
    assert memory["constants"] < 10000


@pytest.mark.parametrize("length", [1, 17, 34, 441, 2053])
def test_any_length(ingot, length):
    g = Graph(20)
    x = g.normal(2, length, 2)
    z = x[..., 0].astype(np.float64) + 1j * x[..., 1]
    half = length // 2 + 1
    g.case("DFT", g.input(x), None, 1)
    g.case("DFT", g.input(x[..., :1]), None, 1, onesided=1)
    g.case("DFT", g.input(x[:, :half]), length, 1, inverse=1, onesided=1)
    wanted = [np.fft.fft(z), np.fft.rfft(z.real), np.fft.irfft(z[:, :half], length)]
    parts = [np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], -1).astype(np.float32) for y in wanted]
    check(ingot, g, oracle=lambda model, feeds: parts)


def test_frames_of_an_awkward_length_under_a_given_window(ingot):
    g = Graph(20)
    x, window = g.normal(2, 200, 1), g.normal(38)
    g.case("STFT", g.input(x), 25, g.input(window))
    bins = np.fft.rfft(sliding_window_view(x[..., 0], 38, axis=1)[:, ::25] * window.astype(np.float64))
    check(ingot, g, oracle=lambda model, feeds: [np.stack([bins.real, bins.imag], -1).astype(np.float32)])


def test_a_nan_stays_in_its_frames_and_bands(ingot):
    g = Graph(20)
    samples, powers = g.normal(1, 256, 1), np.abs(g.normal(1, 201))
    samples[0, 100], powers[0, 150] = np.nan, np.inf
    g.case("STFT", g.input(samples), 32, None, 64)
    g.case("MatMul", g.input(powers), triangles(201).astype(np.float32))
    bins, bands = ingot.run(g.model(), g.feeds, target="cortex-m4")
    assert list(np.flatnonzero(np.isnan(bins).any(axis=(0, 2, 3)))) == [2, 3]
    assert not np.isfinite(bands[0, triangles(201)[150] > 0]).any()
    assert np.isfinite(bands[0, :30]).all()
    ingot.call("verify", ingot.file(g.model()))
