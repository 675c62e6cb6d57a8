"""Fits a convolution that takes hiss out of low tones, and writes it as hiss.onnx in the working folder.

The model takes a whole signal of any length, as it would in training. Its window is centred, so it looks ahead.
"""

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE, REACH = 16000, 32
TAPS = 2 * REACH + 1


def fit_taps() -> NDArray[np.float32]:
    rng = np.random.default_rng(0)
    time = np.arange(4 * RATE) / RATE
    tones = np.sin(2 * np.pi * (rng.uniform(100, 800, (200, 1)) * time + rng.uniform(size=(200, 1))))
    clean = 0.03 * tones.sum(axis=0)
    windows = sliding_window_view(clean + rng.normal(0, 0.1, len(clean)), TAPS)
    taps = np.linalg.lstsq(windows, clean[REACH:-REACH], rcond=None)[0]
    return np.asarray(taps, np.float32)


def main() -> None:
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        hiss (float[1, 1, time] noisy) => (float[1, 1, time] clean) {{
            clean = Conv<pads = [{REACH}, {REACH}]>(noisy, taps)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(fit_taps().reshape(1, 1, TAPS), "taps"))
    onnx.save(model, "hiss.onnx")


if __name__ == "__main__":
    main()
