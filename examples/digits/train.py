"""Trains the digit classifier, quantises it, and compiles it for a Cortex-M4.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the
UCI Machine Learning Repository.
"""

import argparse
from pathlib import Path

import numpy as np
from export_onnx import to_onnx
from export_tflite import to_tflite
from network import Floats, Labels, train
from sklearn.datasets import load_digits

import ingot

HELD_OUT = 360


def count_right(model: ingot.Model, images: Floats, labels: Labels) -> int:
    (image,) = model.inputs
    if image.scale is not None:
        images = np.round(images / image.scale) + image.zero_point
    answers = [model(x.reshape(image.shape).astype(image.dtype)).argmax() for x in images]
    return int(np.sum(answers == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="receives the two models and the bundle")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    digits = load_digits()
    images, labels = digits.images[..., None] / 16, digits.target
    network = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    models = {"digits.onnx": to_onnx(network), "digits_int8.tflite": to_tflite(network, images[:-HELD_OUT])}

    # An int8 model gives the same bytes here as on the microcontroller.
    for name, model in models.items():
        (folder / name).write_bytes(model)
        right = count_right(ingot.load(model), images[-HELD_OUT:], labels[-HELD_OUT:])
        print(f"{name}: {right} of {HELD_OUT} held-out digits are right")

    bundle = ingot.compile(models["digits_int8.tflite"], folder, name="digits", target="cortex-m4", wrapper=True)
    print(f"{bundle.name}.o for {bundle.target}: {bundle.flash_bytes} bytes of flash, {bundle.ram_bytes} of RAM")


if __name__ == "__main__":
    main()
