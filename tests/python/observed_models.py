"""Models whose intermediate tensors have known names and values, and a program that runs one."""

import functools
from dataclasses import dataclass

import numpy as np
import onnx
from c_programs import link, write_inputs
from onnx_models import Graph, run_onnxruntime
from small_models import model_from_text

MAIN = """
int main(void) {
  prepare();
  int status = model(weights, io, activations);
  save("outputs.bin");
  return status;
}
"""


@dataclass
class Subject:
    model: onnx.ModelProto
    feeds: dict

    @functools.cached_property
    def tensors(self):
        """ONNX Runtime's value for every tensor of the main graph."""
        names = [name for node in self.model.graph.node for name in node.output]
        exposed = onnx.ModelProto()
        exposed.CopyFrom(self.model)
        del exposed.graph.output[:]
        exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
        return self.feeds | dict(zip(names, run_onnxruntime(exposed, self.feeds), strict=True))

    def compile(self, ingot, *flags, target="host"):
        folder, manifest = ingot.compile(self.model, target=target, flags=flags)
        write_inputs(folder, manifest, self.feeds)
        return folder, manifest

    def build(self, ingot, *flags, source=MAIN, target="host"):
        folder, manifest = self.compile(ingot, *flags, target=target)
        link(folder, source)
        return folder, manifest


def network():
    """Its plain schedule has fusion, another axis order, parts computed within a whole, and a sum made in place."""
    g = Graph()

    def layer(kind, name, *operands, **attributes):
        return g.op(kind, *operands, name=name, results=[f"{name}:0"], **attributes)

    def conv(name, x, channels, inputs):
        return layer("Conv", name, x, g.normal(channels, inputs, 3, 3) / 4, pads=[1] * 4)

    x = g.input(g.normal(1, 2, 12, 6), "image/in")
    stem = layer("Relu", "stem/relu", conv("stem/conv", x, 8, 2))
    joined = layer("Concat", "join", conv("left", stem, 3, 8), conv("right", stem, 5, 8), axis=1)
    mixed = layer("Add", "residual", conv("mix", joined, 8, 8), stem)
    pooled = layer("MaxPool", "pool", mixed, kernel_shape=[4, 3], strides=[4, 3])
    scores = layer("MatMul", "dense", layer("Flatten", "flat", pooled), g.normal(48, 5) / 16)
    g.output(layer("Softmax", "softmax", scores))
    return Subject(g.model(), g.feeds)


def control_flow():
    """With `--state total=next`, it has a loop, a branch, a state, and a layer of two results."""
    model = model_from_text("""(float[2, 4] x, bool flag, float[2, 4] total)
        => (float[2, 2] best, int64[2, 2] places, float[2, 4] next)
        <int64 trips = {3}, int64[1] k = {2}, float[4, 4] w = {1, 0, 2, 0, 0, -1, 0, 1, 1, 1, 0, 0, 0, 0, -2, 1}> {
      looped = Loop(trips, , x) <body = step (int64 i, bool go, float[2, 4] a) => (bool again, float[2, 4] b) {
        again = Identity(go)
        [product] turned = MatMul(a, w)
        [squash] b = Softmax(turned)
      }>
      chosen = If(flag) <then_branch = yes () => (float[2, 4] t) { [left] t = MatMul(looped, w) },
                         else_branch = no () => (float[2, 4] e) { [right] e = Softmax(looped) }>
      [accumulate] next = Add(total, chosen)
      [rank] best, places = TopK(chosen, k)
    }""")
    x = np.random.default_rng(0).standard_normal((2, 4)).astype(np.float32)
    return Subject(model, {"x": x, "flag": np.array(True), "total": np.zeros((2, 4), np.float32)})
