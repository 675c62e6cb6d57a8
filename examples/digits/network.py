"""A small convolutional classifier for 8x8 images, and its training, in NumPy.

image 8x8x1 -> conv 3x3, ReLU 6x6x8 -> conv 3x3, ReLU 4x4x16 -> max pool 2x2x16 -> dense 10 -> softmax
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]


@dataclass
class Layer:
    """A convolution without padding. The dense layer is one too, with a filter as large as its input."""

    weights: Floats  # output channel, row, column, input channel
    bias: Floats

    @staticmethod
    def random(shape: tuple[int, int, int, int], rng: np.random.Generator) -> "Layer":
        return Layer(rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape), np.zeros(shape[0]))

    def windows(self, x: Floats) -> Floats:
        return np.moveaxis(sliding_window_view(x, self.weights.shape[1:3], axis=(1, 2)), 3, -1)

    def forward(self, x: Floats) -> Floats:
        return np.tensordot(self.windows(x), self.weights, axes=([3, 4, 5], [1, 2, 3])) + self.bias

    def learn(self, x: Floats, gradient: Floats, rate: float) -> Floats:
        """Takes one step against the gradient of the layer's result, and returns the gradient of its input."""
        below = np.zeros_like(x)
        _, rows, columns, _ = gradient.shape
        for i, j in np.ndindex(self.weights.shape[1:3]):
            below[:, i : i + rows, j : j + columns] += gradient @ self.weights[:, i, j]
        self.weights -= rate * np.tensordot(gradient, self.windows(x), axes=([0, 1, 2], [0, 1, 2]))
        self.bias -= rate * gradient.sum(axis=(0, 1, 2))
        return below


@dataclass
class Activations:
    first: Floats
    second: Floats
    pooled: Floats
    logits: Floats


@dataclass
class Network:
    first: Layer
    second: Layer
    dense: Layer

    def forward(self, images: Floats) -> Activations:
        first = np.maximum(self.first.forward(images), 0)
        second = np.maximum(self.second.forward(first), 0)
        pooled = second.reshape(len(images), 2, 2, 2, 2, -1).max(axis=(2, 4))
        return Activations(first, second, pooled, self.dense.forward(pooled))

    def learn(self, images: Floats, labels: Labels, rate: float) -> None:
        """One step of gradient descent on the cross-entropy."""
        seen = self.forward(images)
        odds = np.exp(seen.logits - seen.logits.max(axis=-1, keepdims=True))
        gradient = (odds / odds.sum(axis=-1, keepdims=True) - np.eye(10)[labels, None, None]) / len(labels)
        gradient = unpool(self.dense.learn(seen.pooled, gradient, rate)) * (seen.second == unpool(seen.pooled))
        gradient = self.second.learn(seen.first, gradient * (seen.second > 0), rate)
        self.first.learn(images, gradient * (seen.first > 0), rate)


def unpool(x: Floats) -> Floats:
    return x.repeat(2, axis=1).repeat(2, axis=2)


def train(images: Floats, labels: Labels, seed: int = 0, epochs: int = 40, batch: int = 16) -> Network:
    rng = np.random.default_rng(seed)
    network = Network(*(Layer.random(shape, rng) for shape in [(8, 3, 3, 1), (16, 3, 3, 8), (10, 2, 2, 16)]))
    for epoch in range(epochs):
        for chosen in np.array_split(rng.permutation(len(images)), len(images) // batch):
            network.learn(images[chosen], labels[chosen], rate=0.1 * (1 - epoch / epochs))
    return network
