"""Tree ensembles, as tables and as branches."""

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_models import Graph, assert_same, check, run_onnxruntime
from onnx_trees import MODES, ensemble, rows_around

REGRESSOR, CLASSIFIER = "ai.onnx.ml.TreeEnsembleRegressor", "ai.onnx.ml.TreeEnsembleClassifier"
AWKWARD = [-np.inf, -3e38, -1.5, -1e-45, 0.0, 1e-45, 0.1, 2.5, 3e38, np.inf]


def many_kinds_of_forest():
    g = Graph()
    random = g.random
    reals, halves = g.normal(700), np.arange(0.5, 16, 0.5)

    def add(targets, thresholds, votes, features=4, dtype=np.float32, attributes=None, **shape):
        trees = ensemble(random, "target", features=features, thresholds=thresholds, votes=votes, **shape)
        x = g.input(rows_around(random, thresholds, 131, features, dtype))
        g.case(REGRESSOR, x, n_targets=targets, **trees, **(attributes or {}))

    def one(_):
        return {0: random.normal()}

    def pure(_):
        return {int(random.integers(5)): 0.01 if random.random() < 0.95 else random.random()}

    add(1, AWKWARD, one, trees=19, depth=4, modes=MODES, missing=0.5)
    add(1, reals, one, features=2, trees=9, depth=10, prune=0.15, attributes={"base_values": [2.5]})
    add(1, np.arange(1, 3000) / 2, one, features=40, trees=3, depth=3, prune=0)
    add(5, halves, pure, features=20, trees=30, depth=5, missing=0.3, modes=MODES[1:2])
    add(5, reals[:40], pure, trees=60, depth=5)
    add(3, reals, lambda tree: {tree % 3: random.normal()}, trees=60, depth=3)
    add(11, reals, lambda _: dict(enumerate(random.random(11))), trees=4, depth=5, prune=0.1)
    add(1, halves, lambda _: {0: 0.1 * random.integers(2)}, trees=10, depth=3, prune=0.4)
    for function in ("AVERAGE", "MIN", "MAX"):
        add(5, halves, pure, trees=3, depth=3, attributes={"aggregate_function": function})
    return g


@pytest.mark.parametrize(
    "target, flags",
    [("host", []), ("cortex-m4", []), ("cortex-m4", ["--optimize", "size"]), ("cortex-m0plus", [])],
)
def test_every_form_takes_the_ways_that_onnx_runtime_takes(ingot, target, flags):
    g = many_kinds_of_forest()
    got = ingot.run(g.model(), g.feeds, target=target, flags=flags)
    for i, pair in enumerate(zip(got, run_onnxruntime(g.model(), g.feeds), strict=True)):
        assert_same(*pair, f"forest {i}")


def test_a_float_unit_gets_branches_and_small_code_gets_tables(ingot):
    g = Graph()
    trees = ensemble(
        g.random, "target", trees=50, depth=5, features=4, thresholds=g.normal(99), votes=lambda _: {0: 1.0}
    )
    g.case(REGRESSOR, g.floats(1, 4), n_targets=1, **trees)
    sizes = [
        ingot.compile(g.model(), target="cortex-m4", flags=["--optimize", goal])[1]["memory"]
        for goal in ("speed", "size")
    ]
    splits = trees["nodes_modes"].count("BRANCH_LEQ")
    assert sizes[0]["code"] > 3 * splits > sizes[0]["constants"]
    assert sizes[1]["code"] < 1000 and sizes[1]["constants"] < 7 * splits


def test_classifiers(ingot):
    g = Graph()
    random, thresholds = g.random, g.normal(30)
    rows = rows_around(random, thresholds, 50, 4)
    x = g.input(rows)

    def add(labels, votes, x=x, **attributes):
        trees = ensemble(random, "class", trees=9, depth=3, features=4, thresholds=thresholds, votes=votes)
        g.case(CLASSIFIER, x, results=2, classlabels_int64s=labels, **trees, **attributes)

    add([7, -2, 9], lambda _: dict(enumerate(np.eye(3)[random.integers(3)] / 9)))
    add([3, 5], lambda _: {0: random.random() / 9})
    add([0, 1], lambda _: {0: random.normal()}, post_transform="LOGISTIC", base_values=[0.3])
    add([0, 1], lambda _: {0: random.normal()}, base_values=[-0.3])
    for transform in ("SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"):
        add([0, 1, 2], lambda tree: {tree % 2: random.normal()}, post_transform=transform, base_values=[1.0, 2.0, 0.0])
    add([0, 1, 2], lambda _: dict(enumerate(random.random(3) / 20)), post_transform="PROBIT")
    for other in (rows.astype(np.float64), g.integers(-2, 3, 50, 4)):
        add([0, 1, 2], lambda _: dict(enumerate(random.random(3))), g.input(other))
    check(ingot, g)
    ingot.call("verify", ingot.file(g.model()))


STUMP = {
    "nodes_treeids": [4, 4, 4],
    "nodes_nodeids": [0, 1, 2],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_featureids": [1, 0, 0],
    "nodes_values": [0.5, 0.0, 0.0],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
    "target_treeids": [4, 4],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [1.0, 2.0],
    "n_targets": 1,
}


def test_a_threshold_in_float64_is_not_rounded_to_nearest(ingot):
    g = Graph()
    stump = {name: value for name, value in STUMP.items() if name != "nodes_values"}
    x = g.input(np.float32([[0, 0.1], [0, np.nextafter(np.float32(0.1), np.float32(0))]]))
    g.case(REGRESSOR, x, **stump, nodes_values_as_tensor=numpy_helper.from_array(np.float64([0.1, 0, 0])))
    assert ingot.run(g.model(), g.feeds)[0].tolist() == [[2], [1]]


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_a_long_chain_whose_tests_share_a_child(ingot, target):
    length = 3000
    g = Graph()
    chain = {
        "nodes_treeids": [0] * (length + 2),
        "nodes_nodeids": list(range(length + 2)),
        "nodes_modes": ["BRANCH_EQ"] * length + ["LEAF"] * 2,
        "nodes_featureids": [0] * (length + 2),
        "nodes_values": [2.0 * i for i in range(length + 2)],
        "nodes_truenodeids": [length + 1] * (length + 2),
        "nodes_falsenodeids": [i + 1 for i in range(length + 2)],
        "target_treeids": [0, 0],
        "target_nodeids": [length, length + 1],
    }
    g.case(REGRESSOR, g.input(np.float32([[0], [1], [5998], [6000], [np.nan]])), **STUMP | chain)
    assert ingot.run(g.model(), g.feeds, target=target)[0].ravel().tolist() == [2, 1, 2, 1, 1]


def test_a_tree_whose_code_no_branch_would_span(ingot):
    splits, votes, targets = 10_500, 6, 28
    g = Graph()
    leaves = np.arange(splits + 1)
    ids, weights = (leaves[:, None] + np.arange(votes)) % targets, g.normal(splits + 1, votes)
    comb = {
        "nodes_treeids": [0] * (2 * splits + 1),
        "nodes_nodeids": list(range(2 * splits + 1)),
        "nodes_modes": ["BRANCH_LEQ", "LEAF"] * splits + ["LEAF"],
        "nodes_featureids": [0] * (2 * splits + 1),
        "nodes_values": [i / 2 for i in range(2 * splits + 1)],
        "nodes_truenodeids": [i + 1 for i in range(2 * splits + 1)],
        "nodes_falsenodeids": [i + 2 for i in range(2 * splits + 1)],
        "target_treeids": [0] * ids.size,
        "target_nodeids": np.minimum(2 * leaves + 1, 2 * splits).repeat(votes).tolist(),
        "target_ids": ids.ravel().tolist(),
        "target_weights": weights.ravel().tolist(),
    }
    reached = [0, 7000, splits]
    g.case(REGRESSOR, g.input(np.float32(reached)[:, None]), n_targets=targets, **comb)
    want = np.zeros((len(reached), targets), np.float32)
    np.put_along_axis(want, ids[reached], weights[reached], 1)
    np.testing.assert_array_equal(ingot.run(g.model(), g.feeds, target="cortex-m4")[0], want)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"nodes_falsenodeids": [0, 0, 0]}, "tree 4: it has a cycle: node 0 leads back to node 0"),
        ({"nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_LT"]}, "tree 4: it has a cycle: node 2 leads back to node 0"),
        ({"nodes_truenodeids": [3, 0, 0]}, "tree 4: a branch names node 3, which does not exist"),
        ({"nodes_featureids": [2, 0, 0]}, "tree 4: node 0 tests feature 2, but the input has 2"),
        ({"nodes_featureids": [-1, 0, 0]}, "tests feature -1"),
        ({"target_nodeids": [1, 9]}, "tree 4: a weight names node 9, which does not exist"),
        ({"target_ids": [0, 1]}, "'target_ids' has 1, which is not in [0, 1)"),
        ({"nodes_nodeids": [0, 1, 1]}, "tree 4 has two nodes 1"),
        ({"nodes_modes": ["LEAF", "LEAF", "BRANCH_LT"]}, "tree 4: its first node is not its root"),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "unknown mode 'BRANCH'"),
        ({"nodes_values": [0.5]}, "'nodes_values' has 1 values, but must have 3"),
        ({"base_values": [1.0, 2.0]}, "'base_values' has 2 values"),
        ({"target_weights": [1.0, np.nan]}, "weight is NaN"),
    ],
)
def test_a_broken_tree_is_refused_by_name(ingot, change, words):
    g = Graph()
    g.case(REGRESSOR, g.floats(1, 2), name="forest", **STUMP | change)
    message = ingot.refusal(g.model())
    assert "node 'forest'" in message and words in message


def newer_model(dtype=np.float32, **changes):
    g = Graph()
    x = g.input(g.random.choice(np.array([-1, 0, 1, 1.5, 3, 7, 8, np.nan], dtype), (200, 2)))
    attributes = {
        "n_targets": 2,
        "tree_roots": [0, 3],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 1, 6, 3])),
        "nodes_featureids": [0, 1, 1, 0],
        "nodes_splits": numpy_helper.from_array(np.array([0, 1.5, 0, 1], dtype)),
        "membership_values": numpy_helper.from_array(np.array([7, 1, 3, np.nan, 0, 8, np.nan], dtype)),
        "nodes_missing_value_tracks_true": [1, 0, 0, 1],
        "nodes_truenodeids": [1, 0, 2, 4],
        "nodes_trueleafs": [0, 1, 1, 1],
        "nodes_falsenodeids": [2, 1, 3, 0],
        "nodes_falseleafs": [0, 1, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 1],
        "leaf_weights": numpy_helper.from_array(np.array([1, 2, 4, 8, 16], dtype)),
    }
    g.case("ai.onnx.ml.TreeEnsemble", x, **attributes | changes)
    model = g.model()
    model.opset_import[1].CopyFrom(helper.make_opsetid("ai.onnx.ml", 5))
    return model, g.feeds


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_newer_operator_with_sets(ingot, dtype):
    model, feeds = newer_model(dtype)
    assert_same(ingot.run(model, feeds)[0], run_onnxruntime(model, feeds)[0])


@pytest.mark.parametrize(
    "change, words",
    [
        ({"nodes_trueleafs": [0, 0, 1, 1]}, "tree 0: it has a cycle: node 1 leads back to node 0"),
        ({"nodes_truenodeids": [1, 0, 2, 5]}, "node 3 names leaf 5, which does not exist"),
        ({"tree_roots": [0, 4]}, "tree 1: its root is node 4"),
        ({"leaf_targetids": [0, 1, 0, 1, 2]}, "'leaf_targetids' has 2"),
        ({"membership_values": numpy_helper.from_array(np.float32([1, np.nan]))}, "no set for node 2"),
    ],
)
def test_a_broken_newer_tree_is_refused_by_name(ingot, change, words):
    assert words in ingot.refusal(newer_model(**change)[0])


def test_trees_that_share_their_nodes_are_counted_before_they_are_built(ingot):
    length = 8192
    chain = {
        "tree_roots": [0] * length,
        "nodes_modes": numpy_helper.from_array(np.zeros(length, np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.arange(length, dtype=np.float32)),
        "nodes_falsenodeids": [*range(1, length), 0],
        "nodes_falseleafs": [0] * (length - 1) + [1],
        "nodes_trueleafs": [1] * length,
        **dict.fromkeys(["nodes_featureids", "nodes_truenodeids", "nodes_missing_value_tracks_true"], [0] * length),
    }
    assert "more than 33554432 splits" in ingot.refusal(newer_model(**chain, membership_values=None)[0])
