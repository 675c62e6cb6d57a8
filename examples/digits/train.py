"""Trains the digit classifier, quantises it, and compiles it for a Cortex-M4.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak, from the
UCI Machine Learning Repository.
"""

import argparse
from pathlib import Path

import numpy as np
from export_onnx import to_onnx
from network import Floats, Labels, train
from sklearn.datasets import load_digits

import ingot

HELD_OUT = 360
CALIBRATION = 200


def count_right(model: ingot.Model, images: Floats, labels: Labels) -> int:
    (image,) = model.inputs
    if image.scale is not None:
        images = np.clip(np.round(images / image.scale) + image.zero_point, -128, 127)
    answers = [model(x.reshape(image.shape).astype(image.dtype)).argmax() for x in images]
    return int(np.sum(answers == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="receives the model, its samples and the bundle")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    digits = load_digits()
    images, labels = digits.images[..., None] / 16, digits.target
    network = train(images[:-HELD_OUT], labels[:-HELD_OUT])
    model, samples = folder / "digits.onnx", folder / "samples.npz"
    model.write_bytes(to_onnx(network))
    np.savez_compressed(samples, image=images[:CALIBRATION].reshape(-1, 1, 1, 8, 8).astype(np.float16))

    # An int8 model gives the same bytes here as on the microcontroller.
    int8 = ingot.ModelOptions(quantize="int8", calibration=samples)
    for name, loaded in {"float": ingot.load(model), "int8": ingot.load(model, **int8)}.items():
        right = count_right(loaded, images[-HELD_OUT:], labels[-HELD_OUT:])
        print(f"{name}: {right} of {HELD_OUT} held-out digits are right")

    bundle = ingot.compile(model, folder, target="cortex-m4", wrapper=True, **int8)
    print(f"{bundle.name}.o for {bundle.target}: {bundle.flash_bytes} bytes of flash, {bundle.ram_bytes} of RAM")


if __name__ == "__main__":
    main()
