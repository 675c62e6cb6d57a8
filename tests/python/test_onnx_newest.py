"""Forms that are newer than the tests' ONNX Runtime may be, against their definitions."""

import numpy as np
from onnx_models import Graph, assert_same


class Cases(Graph):
    def __init__(self, opset=29):
        super().__init__(opset)
        self.wanted = []

    def expect(self, wanted, kind, *operands, **attributes):
        """Arrays become inputs."""
        wanted = wanted if isinstance(wanted, tuple) else (wanted,)
        self.case(kind, *(x if x is None else self.input(x) for x in operands), results=len(wanted), **attributes)
        self.wanted += [np.asarray(x, operands[0].dtype) for x in wanted]

    def check(self, ingot):
        for output, got, want in zip(self.outputs, ingot.run(self.model(), self.feeds), self.wanted, strict=True):
            assert_same(got, want, output.name)


def silu(x):
    return x / (1 + np.exp(-x))


def test_small_results_keep_their_digits(ingot):
    g = Graph(29)
    x = np.float32([1e-30, 1e-8, -1e-7, 3e-5, -0.01, 0.7, -0.99, 50, np.inf])
    g.case("Log1p", g.input(x))
    g.case("Expm1", g.input(-x))
    for got, want in zip(ingot.run(g.model(), g.feeds), (np.log1p(x), np.expm1(-x)), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)


def test_new_operators_and_attributes(ingot):
    g = Cases()
    a, b, w = g.normal(2, 3, 4), g.normal(2, 3, 4), g.normal(3, 5)
    g.expect(silu(a) * b, "SwiGLU", a, b)
    g.expect(a / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (a + 0.044715 * a**3))) * b, "GeGLU", a, b, approximate="tanh")
    steep = np.float32([[-np.inf, -np.inf, 1, 2, 500, 499], [3, -200, 2, np.inf, np.inf, 0]])
    g.expect(np.logaddexp.accumulate(steep, 1), "LogCumSumExp", steep, axis=1)
    g.expect(a.swapaxes(1, 2) @ w, "Gemm", a, w, transA=1)
    g.expect(
        (a - a.mean((0, 2), keepdims=True)) / (a.std((0, 2), keepdims=True) + 0.5),
        "MeanVarianceNormalization",
        a,
        axes=[0, 2],
        epsilon=0.5,
    )
    rows, groups, bias = g.normal(3, 4), g.integers(0, 2, 3, 2), g.normal(2, 3)
    g.expect(
        np.einsum("mk,msnk->msn", rows, a[groups]) + bias[groups], "GroupedMatMul", rows, a, groups, bias, transB=1
    )
    at = np.int64([0, 1, 0])
    g.expect([2, 2.5, 5], "ScatterElements", np.float32([1, 2, 5]), at, np.float32([1, 3, 4]), reduction="mean")
    g.expect([-2, 110, 5], "ScatterND", np.int8([1, 100, 5]), at[:, None], np.int8([-1, 121, -4]), reduction="mean")
    g.case("HammingWindow", np.int32(7), periodic=0)
    g.wanted.append(np.float32(np.hamming(7)))
    g.check(ingot)


def test_layers_with_state(ingot):
    g = Cases()
    x, taps, bias, past = g.normal(2, 3, 5), g.normal(3, 1, 2), g.normal(3), g.normal(2, 3, 2)
    samples = np.concatenate([past, x], 2)
    y = silu(samples[..., :-2] * taps[..., 0] + x * taps[..., 1] + bias[:, None])
    g.expect((y, x[..., -2:]), "CausalConvWithState", x, taps, bias, past, dilation=2, activation="silu")

    q, k, v, decay, rate = (g.normal(1, 3, width) / 2 for width in (8, 4, 3, 4, 1))
    first = g.normal(1, 1, 4, 3)
    state, outputs = first[0, 0], []
    for t in range(3):
        state = state * np.exp(decay[0, t, :, None])
        state = state + np.outer(k[0, t], rate[0, t] * (v[0, t] - k[0, t] @ state))
        outputs.append((q[0, t].reshape(2, 4) @ state).ravel() / 2)
    g.expect(([outputs], [[state]]), "LinearAttention", q, k, v, first, decay, rate, q_num_heads=2, kv_num_heads=1)
    g.check(ingot)


def test_attention_hides_keys(ingot):
    g = Cases(25)
    q, k, v = g.normal(2, 1, 3, 4), g.normal(2, 1, 5, 4), g.normal(2, 1, 5, 4)
    scores = q @ k.swapaxes(2, 3) / 2
    query, key = np.ogrid[:3, :5]

    def attend(scores, visible):
        weights = np.exp(scores) * visible
        return weights / np.maximum(weights.sum(3, keepdims=True), 1e-30) @ v

    window = (key >= query - 1) & (key <= query + 2)
    g.expect(attend(scores, window), "Attention", q, k, v, left_window_size=1, right_window_size=2)
    lengths = np.int64([5, 2])
    causal = key <= query + lengths[:, None, None, None] - 3
    g.expect(attend(scores, causal), "Attention", q, k, v, None, None, None, lengths, is_causal=1)
    mask = np.where(key < query, g.normal(3, 5), np.float32(-np.inf))
    g.expect(attend(np.tanh(scores) + mask, True), "Attention", q, k, v, mask, softcap=1.0)
    g.check(ingot)
