"""`--flash-limit`, as a user meets it."""

import re

import numpy as np
import pytest
from onnx_models import Graph

TARGET = "cortex-m4"


@pytest.fixture(scope="module")
def network():
    """Winograd's method would make its 18 KB of weights 64 KB, which is more than the default allows."""
    random = np.random.default_rng(0)
    g = Graph()
    x = g.input(random.integers(-128, 128, (1, 32, 16, 16), np.int8))
    weights = random.integers(-127, 128, (64, 32, 3, 3), np.int8)
    scale, zero = np.float32(0.01), np.int8(0)
    return g.output(g.op("QLinearConv", x, scale, zero, weights, scale, zero, np.float32(0.2), zero, pads=[1] * 4))


def memory(ingot, network, *flags):
    sizes = ingot.compile(network.model(), target=TARGET, flags=flags)[1]["memory"]
    return sizes["constants"] + sizes["code"], sizes["mutable"] + sizes["activations"] + sizes["stack"]


def test_spare_flash_buys_fewer_cycles_and_the_same_bits(ingot, network):
    def cycles(*flags):
        return ingot.facts("profile", ingot.file(network.model()), "--target", TARGET, *flags)["modelled_cycles"]

    assert cycles("--flash-limit", "1M") < 0.9 * cycles()
    (fast,) = ingot.run(network.model(), network.feeds, target=TARGET, flags=["--flash-limit", "1M"])
    np.testing.assert_array_equal(fast, ingot.run(network.model(), network.feeds)[0])


def test_each_limit_holds_down_to_the_one_that_the_refusal_names(ingot, network):
    message = ingot.refusal(network.model(), flags=["--target", TARGET, "--flash-limit", "1K"])
    assert "1024 bytes of flash" in message
    least = int(re.search(r"--flash-limit (\d+)", message)[1])
    most, _ = memory(ingot, network, "--flash-limit", "1M")
    assert least < memory(ingot, network, "--flash-limit", most - 1)[0] < most
    assert memory(ingot, network, "--flash-limit", least)[0] == least


def test_it_combines_with_a_limit_on_ram(ingot, network):
    flags = ["--target", TARGET, "--flash-limit", "24K"]
    least = int(re.search(r"--ram-limit (\d+)", ingot.refusal(network.model(), flags=[*flags, "--ram-limit", 1]))[1])
    flash, ram = memory(ingot, network, *flags[2:], "--ram-limit", least)
    assert flash <= 24 << 10
    assert ram <= least


def test_another_compiler_leaves_the_size_unknown(ingot, network):
    flags = ["--llvm-compiler", "llc-22", "--flash-limit", "1M"]
    assert "--flash-limit counts the code" in ingot.refusal(network.model(), flags=flags, status=2)
