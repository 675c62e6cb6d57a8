"""Seeded chains of operators on tensors whose lengths vary, against ONNX Runtime at every length.

INGOT_TEST_SEED=N draws other graphs, and INGOT_TEST_SCALE=N draws N times as many.
"""

import os

import pytest
from varying_models import RandomChain, assert_agrees

FIRST = int(os.environ.get("INGOT_TEST_SEED", "0"))
COUNT = 10 * int(os.environ.get("INGOT_TEST_SCALE", "1"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_chain_agrees_at_every_length(seed):
    chain = RandomChain(seed)
    options = chain.random.choice([{}, {}, {"optimize": "ram"}, {"optimize": "size"}, {"threads": 2}])
    assert_agrees(chain.model(), chain.dims, **options)
