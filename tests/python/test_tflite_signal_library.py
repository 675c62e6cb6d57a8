"""TFLite Micro's Signal operators, against TFLite Micro."""

import importlib
import platform

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_writer import BOOL, F32, I32, Format, Model, difference

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="TFLite Micro's wheel is for x86-64")

S16, U32, U64 = Format("int16"), Format("uint32"), Format("uint64")
TYPE_CODES = {F32: 0, I32: 2, S16: 7}


def signal(model, name, inputs, *results, **options):
    """Each result is a format and a shape, which TFLite Micro does not infer."""
    outputs = model.op(f"Signal{name}", inputs, [format for format, _ in results], custom=flexbuffers.Dumps(options))
    for output, (_, shape) in zip(outputs, results, strict=True):
        model.stored.tensors[output.index].shape = list(shape)
    return outputs if len(outputs) > 1 else outputs[0]


def reference(model):
    runtime = importlib.import_module("tflite_micro.python.tflite_micro.runtime")
    interpreter = runtime.Interpreter.from_bytes(bytes(model), arena_size=1 << 22)
    results = []
    for step in model.steps:
        for i, value in enumerate(step):
            interpreter.set_input(value, i)
        interpreter.invoke()
        results.append([np.array(interpreter.get_output(i)) for i in range(len(model.cases))])
    return results


def check(ingot, model, target="host"):
    results = ingot.run_steps(bytes(model), model.steps, target=target)
    for step, (gots, wants) in enumerate(zip(results, reference(model), strict=True)):
        for (label, tolerance), got, want in zip(model.cases, gots, wants, strict=True):
            assert not difference(got, want.reshape(got.shape), tolerance), f"{label} at step {step}"


def of_any_size(model, format, count):
    """An input whose numbers have every count of bits."""
    bits = 8 * np.dtype(format.dtype).itemsize

    def draw():
        full = model.generator.integers(0, 2**bits, count, np.uint64)
        return full >> model.generator.integers(0, bits, count).astype(np.uint64)

    return model.given(format, *(draw() for _ in model.steps))


@pytest.mark.parametrize(("format", "lengths"), [(S16, [4, 12, 30, 400, 480, 512]), (I32, [16, 240]), (F32, [96])])
def test_transforms(ingot, format, lengths):
    model = Model(steps=2)
    limit = 2**31 - 1 if format == I32 else None
    for length in lengths:
        options = {"T": TYPE_CODES[format], "fft_length": length}
        x = model.input(format, (2, length - length // 16), limit and -limit, limit)
        model.expect(signal(model, "Rfft", [x], (format, (2, length + 2)), **options), length)
        bins = model.input(format, (2, length + 2), limit and -limit // 2, limit and limit // 2)
        model.expect(signal(model, "Irfft", [bins], (format, (2, length)), **options), length)
    if format == S16:
        clipped = model.given(S16, *model.generator.choice([-32768, 32767], (2, 64)))
        model.expect(signal(model, "Rfft", [clipped], (S16, (66,)), T=7, fft_length=64), "clipped")
    check(ingot, model)


def test_scaling_follows_a_peak_that_wraps(ingot):
    frames = [[0] * 5, [3, -4, 1, 0, 0], [32767, 0, 1, 2, 3], [9000, -32768, -70, -9, 3], [5, 4, -32768, -3, -2]]
    frames += [[-32768, -100, -200, 7, 0], [1, 2, 3, 4, -32768], [-16384, 0, 0, 0, 0]]
    model = Model(steps=len(frames))
    for output in signal(model, "FftAutoScale", [model.given(S16, *frames)], (S16, (5,)), (I32, ())):
        model.expect(output)
    check(ingot, model)


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_square_roots(ingot, target):
    model = Model(steps=2)
    roots = [0, 1, 2, 3, 4095, 65535, 65536, 2**20 - 1, 2**20, 2**24 + 1, 3037000499, 2**32 - 2, 2**32 - 1]
    roots += [int(2**x) for x in model.generator.uniform(0, 32, 200)]
    edges = [min(max(r * r + d, 0), 2**64 - 1) for r in roots for d in (-1, 0, r, r + 1, 2 * r)]
    places = model.given(I32, 0, 3)
    for x in [model.given(U64, edges, edges), of_any_size(model, U64, 1000)]:
        model.expect(signal(model, "FilterBankSquareRoot", [x, places], (U32, x.shape)))
    check(ingot, model, target)


def filter_bank(model, x, channels, widths, low=0):
    firsts = np.concatenate([[0], np.cumsum(widths)[:-1]])
    tables = [model.weights(S16, (sum(widths),), low, 4096) for _ in range(2)]
    tables += [model.constant(table, S16) for table in (firsts + 1, firsts, widths)]
    return signal(model, "FilterBank", [x, *tables], (U64, (channels,)), num_channels=channels)


def subtraction(model, x, channels, clamping):
    options = {"smoothing": 409, "one_minus_smoothing": 15975, "alternate_smoothing": 9830, "smoothing_bits": 10}
    options |= {"alternate_one_minus_smoothing": 6554, "min_signal_remaining": 819, "spectral_subtraction_bits": 14}
    results = [(U32, (channels,))] * 2
    return signal(
        model, "FilterBankSpectralSubtraction", [x], *results, num_channels=channels, clamping=clamping, **options
    )


def test_bands(ingot):
    model = Model(steps=5)
    bins = model.input(S16, (66,))
    model.expect(signal(model, "Energy", [bins], (U32, (33,)), start_index=0, end_index=33))
    energies = of_any_size(model, U32, 257)
    model.expect(filter_bank(model, energies, 40, [2 + i // 6 for i in range(41)]), "sparse")
    model.expect(filter_bank(model, energies, 2, [100, 0, 150], low=-4096), "dense and signed")
    for clamping in (False, True):
        for output in subtraction(model, energies, 257, clamping):
            model.expect(output, f"clamping {clamping}")
    noise = model.given(U32, *([np.arange(257)] * 5))
    for estimate in (noise, of_any_size(model, U32, 257)):
        gains = model.weights(S16, (125,))
        model.expect(signal(model, "PCAN", [energies, estimate, gains], (U32, (257,)), snr_shift=6))
    for bits, scale in [(0, 1600), (3, 64)]:
        options = {"input_correction_bits": bits, "output_scale": scale}
        model.expect(signal(model, "FilterBankLog", [energies], (S16, (257,)), **options))
    check(ingot, model)


def test_windows_delays_and_overlaps(ingot):
    model = Model(steps=6)
    x = model.input(S16, (2, 3, 8))
    model.expect(signal(model, "Window", [x, model.weights(S16, (8,))], (S16, x.shape), shift=12))
    for length in (0, 3, 19):
        model.expect(signal(model, "Delay", [x], (S16, x.shape), delay_length=length), length)
    for frames in (x, model.input(S16, (1, 8)), model.input(F32, (11, 8))):
        for step in (3, 8):
            result = (frames.format, (*frames.shape[:-2], frames.shape[-2] * step))
            options = {"T": TYPE_CODES[frames.format], "frame_step": step}
            model.expect(signal(model, "OverlapAdd", [frames], result, **options), step, tolerance=1e-30)
    check(ingot, model)


def test_framers_and_stackers_say_when_they_are_valid(ingot):
    model = Model(steps=9)
    x = model.input(S16, (2, 6))
    pairs = []
    for size, step, prefill in [(7, 3, True), (3, 3, True), (14, 3, False), (2, 6, False), (12, 6, False)]:
        options = {"frame_size": size, "frame_step": step, "prefill": prefill}
        pairs.append(signal(model, "Framer", [x], (S16, (2, 6 // step, size)), (BOOL, ()), **options))
    frame = model.input(S16, (4,))
    for left, right, step in [(0, 0, 1), (2, 0, 1), (1, 2, 3), (0, 1, 2)]:
        options = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
        results = (S16, (4 * (left + right + 1),)), (BOOL, ())
        pairs.append(signal(model, "Stacker", [frame], *results, num_channels=4, **options))
    for pair in pairs:
        for output in pair:
            model.expect(output)

    flags = []
    for got, want in zip(ingot.run_steps(bytes(model), model.steps), reference(model), strict=True):
        for i in range(0, len(got), 2):
            flags.append(bool(got[i + 1]))
            assert flags[-1] == bool(want[i + 1]), model.cases[i]
            assert not flags[-1] or np.array_equal(got[i], want[i]), model.cases[i]
    assert 0 < sum(flags) < len(flags)


def test_a_whole_front_end_on_a_microcontroller(ingot):
    model = Model(steps=4)
    samples = model.input(S16, (480,), -3000, 3000)
    x = signal(model, "Window", [samples, model.weights(S16, (480,), 0, 4096)], (S16, (480,)), shift=12)
    x, places = signal(model, "FftAutoScale", [x], (S16, (480,)), (I32, ()))
    x = signal(model, "Rfft", [x], (S16, (514,)), T=7, fft_length=512)
    x = signal(model, "Energy", [x], (U32, (257,)), start_index=1, end_index=241)
    x = filter_bank(model, x, 40, [2 + i // 6 for i in range(41)])
    x = signal(model, "FilterBankSquareRoot", [x, places], (U32, (40,)))
    x, noise = subtraction(model, x, 40, clamping=False)
    x = signal(model, "PCAN", [x, noise, model.weights(S16, (125,), 0, 300)], (U32, (40,)), snr_shift=6)
    model.expect(signal(model, "FilterBankLog", [x], (S16, (40,)), input_correction_bits=3, output_scale=64))
    check(ingot, model, "cortex-m4")


@pytest.mark.parametrize(
    ("name", "shape", "options", "message"),
    [
        ("Rfft", (14,), {"fft_length": 14}, "no prime factor above 5"),
        ("Rfft", (20,), {"fft_length": 16}, "does not suit a transform of length 16"),
        ("Irfft", (16,), {"fft_length": 16}, "does not suit a transform of length 16"),
        ("Energy", (8,), {"start_index": 0, "end_index": 5}, "end_index is 5"),
        ("FilterBankLog", (8,), {"output_scale": 1}, "must be uint32"),
        ("OverlapAdd", (2, 4), {"frame_step": 5}, "frame_step is 5"),
        ("Framer", (7,), {"frame_size": 4, "frame_step": 2}, "no multiple of its step"),
        ("Delay", (), {"delay_length": 1}, "rank 1 or more"),
    ],
)
def test_refusals(ingot, name, shape, options, message):
    model = Model()
    model.expect(signal(model, name, [model.input(S16, shape)], (S16, shape), **options))
    assert message in ingot.refusal(model)


def test_a_band_beyond_the_spectrum_is_refused(ingot):
    model = Model()
    model.expect(filter_bank(model, model.input(U32, (8,)), 1, [4, 4]))
    assert "band 1 reaches beyond" in ingot.refusal(model)
