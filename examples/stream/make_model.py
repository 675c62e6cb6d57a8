"""Fits a causal convolution that takes hiss out of low tones, and writes it as hiss.onnx in the working folder.

The model handles one frame at a time. The samples that it needs from earlier frames leave as the output next_history
and return as the input history, as in any streaming export.
"""

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE, FRAME, TAPS, DELAY = 16000, 32, 65, 32


def fit_taps() -> NDArray[np.float32]:
    rng = np.random.default_rng(0)
    time = np.arange(4 * RATE) / RATE
    tones = np.sin(2 * np.pi * (rng.uniform(100, 800, (200, 1)) * time + rng.uniform(size=(200, 1))))
    clean = 0.03 * tones.sum(axis=0)
    windows = sliding_window_view(clean + rng.normal(0, 0.1, len(clean)), TAPS)
    taps = np.linalg.lstsq(windows, clean[TAPS - 1 - DELAY : -DELAY], rcond=None)[0]
    return np.asarray(taps, np.float32)


def main() -> None:
    frame, history = f"float[1, 1, {FRAME}]", f"float[1, 1, {TAPS - 1}]"
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        hiss ({frame} noisy, {history} history) => ({frame} clean, {history} next_history) {{
            window = Concat<axis = 2>(history, noisy)
            clean = Conv(window, taps)
            lengths = Constant<value_ints = [{FRAME}, {TAPS - 1}]>()
            oldest, next_history = Split<axis = 2>(window, lengths)
        }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(fit_taps().reshape(1, 1, TAPS), "taps"))
    onnx.save(model, "hiss.onnx")


if __name__ == "__main__":
    main()
