import numpy as np

import ingot

bundle = ingot.compile("digits_int8.tflite", "out", name="digits", target="cortex-m4")
print(bundle.flash_bytes, bundle.ram_bytes, bundle.inputs[0].scale)

model = ingot.load("digits.onnx")
scores = model(np.zeros((1, 1, 8, 8), np.float32))
