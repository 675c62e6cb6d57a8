import numpy as np
import pytest
from flatbuffers import flexbuffers
from glow_models import rename
from tflite_writer import F32, I32, Model, difference

BANDS = {
    "lower_frequency_limit": 20,
    "upper_frequency_limit": 3800,
    "filterbank_channel_count": 12,
    "dct_coefficient_count": 7,
}


def spectrogram(model, x, size, stride, squared=True):
    options = flexbuffers.Dumps({"window_size": size, "stride": stride, "magnitude_squared": squared})
    return model.op("AudioSpectrogram", [x], custom=options)


def mfcc(model, powers, rate, **options):
    return model.op("Mfcc", [powers, rate], custom=flexbuffers.Dumps(BANDS | options))


def test_spectrograms_and_cepstra(ingot):
    model = Model()
    stereo = model.input(F32, (300, 2), -1, 1)
    for size, stride, squared in [(64, 64, True), (100, 37, False), (2, 90, True), (300, 1, True)]:
        model.expect(spectrogram(model, stereo, size, stride, squared), f"{size} {stride}")
    powers = spectrogram(model, stereo, 120, 60)
    model.expect(mfcc(model, powers, [16000]))
    model.expect(mfcc(model, powers, [8000], lower_frequency_limit=300, dct_coefficient_count=12))
    # The first coefficient is a sum of the very terms that cancel in the others.
    model.expect(mfcc(model, model.given(F32, np.zeros((1, 2, 65))), [16000]), "silence", tolerance=1e-5)
    model.check(ingot)


def test_refusals(ingot):
    model = Model()
    model.expect(spectrogram(model, model.input(F32, (30, 1)), 8, 0))
    assert "stride is 0" in ingot.refusal(model)
    model = Model()
    model.expect(mfcc(model, model.input(F32, (1, 2, 33)), [16000], upper_frequency_limit=10))
    assert "cannot cover" in ingot.refusal(model)


@pytest.mark.parametrize(("rate", "flags"), [(16000, []), (8000, ["-tflite-mfcc-sample-rate=8000"])])
def test_model_compiler_fixes_the_sample_rate(glow, rate, flags):
    model = Model()
    x = rename(model, model.input(F32, (200, 1), -1, 1), "x")
    model.expect(rename(model, mfcc(model, spectrogram(model, x, 100, 50), model.given(I32, [rate])), "y"))
    glow.compile(model, *flags)
    assert list(glow.offsets()) == ["x", "y"]
    ((want,),) = model.reference()
    assert not difference(glow.outputs({"x": model.steps[0][0]}, {"y": want})["y"], want, None)
