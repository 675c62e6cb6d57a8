import numpy as np
import onnx

import ingot.backend

prepared = ingot.backend.prepare(onnx.load("digits.onnx"))
scores = prepared.run([np.zeros((1, 1, 8, 8), np.float32)]).scores
