"""Random tree ensembles, as the attributes of ONNX's operators."""

from collections import defaultdict

import numpy as np

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def ensemble(random, prefix, *, trees, depth, features, thresholds, votes, modes=MODES[:1], missing=0.0, prune=0.2):
    """`prefix` is "class" or "target". `votes(tree)` gives a leaf's weights by target."""
    lists = defaultdict(list)

    def grow(tree, first, levels):
        at = len(lists["nodes_modes"])
        is_leaf = levels == 0 or random.random() < prune
        mode = "LEAF" if is_leaf else modes[random.integers(len(modes))]
        node = {
            "treeids": tree,
            "nodeids": at - first,
            "modes": mode,
            "featureids": int(random.integers(features)),
            "values": float(thresholds[random.integers(len(thresholds))]),
            # In ONNX Runtime, NaN passes every test for inequality.
            "missing_value_tracks_true": int(mode == "BRANCH_NEQ" or random.random() < missing),
            "truenodeids": 0,
            "falsenodeids": 0,
        }
        for name, value in node.items():
            lists[f"nodes_{name}"].append(value)
        for target, weight in votes(tree).items() if is_leaf else []:
            for name, value in {"treeids": tree, "nodeids": at - first, "ids": target, "weights": weight}.items():
                lists[f"{prefix}_{name}"].append(value)
        for side in [] if is_leaf else ["true", "false"]:
            lists[f"nodes_{side}nodeids"][at] = grow(tree, first, levels - 1)
        return at - first

    for tree in range(trees):
        grow(tree, len(lists["nodes_modes"]), depth)
    return dict(lists)


def rows_around(random, thresholds, count, features, dtype=np.float32):
    """Features that are thresholds, their neighbours, or special."""
    exact = np.asarray(thresholds, np.float32).astype(dtype)
    special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e30], dtype)
    near = np.concatenate([exact, np.nextafter(exact, dtype(np.inf)), np.nextafter(exact, dtype(-np.inf))])
    shape = (count, features)
    return np.where(random.random(shape) < 0.15, random.choice(special, shape), random.choice(near, shape))
