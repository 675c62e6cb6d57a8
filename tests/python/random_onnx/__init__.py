"""Seeded ONNX graphs, on which compiled code is held against ONNX Runtime and the interpreter."""
