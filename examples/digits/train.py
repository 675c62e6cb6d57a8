"""Trains the digit classifier, and writes digits.onnx and digits_int8.tflite beside this file.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the
UCI Machine Learning Repository.
"""

from pathlib import Path

import numpy as np
from export_onnx import to_onnx
from export_tflite import to_tflite
from network import train
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
HELD_OUT = 360


def main() -> None:
    digits = load_digits()
    images, labels = digits.images[..., None] / 16, digits.target
    network = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    (HERE / "digits.onnx").write_bytes(to_onnx(network))
    (HERE / "digits_int8.tflite").write_bytes(to_tflite(network, images[:-HELD_OUT]))
    answers = network.forward(images[-HELD_OUT:]).logits.argmax(axis=-1).ravel()
    print(f"{np.sum(answers == labels[-HELD_OUT:])} of {HELD_OUT} held-out digits are classified right")


if __name__ == "__main__":
    main()
