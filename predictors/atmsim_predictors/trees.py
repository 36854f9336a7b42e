"""Decision trees as plain arrays. They load without scikit-learn, and answer in microseconds.

The nodes of all trees are in one list. `roots` has the first node of each tree. For each node,
`links` has the feature that it tests, its left and right children, and whether a missing value goes
left. A leaf's left child is -1, and `value` has its outputs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel

Arrays = dict[str, NDArray[Any]]
_ROWS_FOR_THREADS = 30_000
_WALKS_AT_ONCE = 256  # So many rows and a tree fit in the processor's cache.
_FEATURE, _LEFT, _RIGHT, _MISSING_GOES_LEFT = range(4)  # The columns of `links`.


def from_forest(forest: Any) -> Arrays:
    """The arrays of a fitted tree or forest. A classifier's outputs are its classes' shares."""
    trees = [each.tree_ for each in getattr(forest, "estimators_", [forest])]
    nodes = [
        {
            "feature": tree.feature,
            "threshold": tree.threshold,
            "left": tree.children_left,
            "right": tree.children_right,
            "missing_left": tree.missing_go_to_left,
            "value": tree.value[:, 0] / len(trees),
        }
        for tree in trees
    ]
    arrays = _join_trees(nodes, 0.0, forest)
    arrays["is_single_precision"] = np.array(True)
    return arrays


def from_boosting(model: Any, inputs: NDArray[Any]) -> Arrays:
    """The arrays of fitted histogram boosting with one output, before its link function.

    scikit-learn has no public view of these trees, so the copy is checked on some `inputs`.
    """
    nodes = [
        {
            "feature": tree.nodes["feature_idx"],
            "threshold": tree.nodes["num_threshold"],
            "left": np.where(tree.nodes["is_leaf"], -1, tree.nodes["left"].astype(np.int64)),
            "right": tree.nodes["right"],
            "missing_left": tree.nodes["missing_go_to_left"],
            "value": tree.nodes["value"][:, None],
        }
        for (tree,) in model._predictors
    ]
    arrays = _join_trees(nodes, model._baseline_prediction.item(), model)
    arrays["is_single_precision"] = np.array(False)
    sample = inputs[:: 1 + len(inputs) // 200]
    if hasattr(model, "decision_function"):
        expected = model.decision_function(sample)
    elif model.loss == "gamma":
        expected = np.log(model.predict(sample))
    else:
        expected = model.predict(sample)
    if not np.allclose(predict(arrays, sample)[:, 0], expected):
        raise RuntimeError("this scikit-learn stores boosted trees in a new way; upgrade atmsim")
    return arrays


def fit_boosting(inputs: NDArray[Any], targets: NDArray[Any], **settings: Any) -> Arrays:
    """Fit scikit-learn's histogram boosting with these settings, and return its arrays."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    # A feature that is never known cannot be binned.
    inputs = np.where(np.isnan(inputs).all(axis=0), 0, inputs)
    model = HistGradientBoostingRegressor(early_stopping=False, **settings)
    # With few rows more threads gain nothing, and wait on each other if a core is busy.
    with threadpool_limits(1 if len(inputs) < _ROWS_FOR_THREADS else None, "openmp"):
        return from_boosting(model.fit(inputs, targets), inputs)


def predict(trees: Arrays, inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The sum of the leaves that each row reaches, of shape (rows, outputs)."""
    if inputs.shape[1] != trees["features"]:
        raise ValueError(f"these trees take {trees['features']} features, not {inputs.shape[1]}")
    if trees["is_single_precision"]:  # As the thresholds were chosen.
        inputs = inputs.astype(np.float32)
    inputs = np.ascontiguousarray(inputs, np.float64)
    sums = _sum_leaves(inputs, trees["roots"], trees["links"], trees["threshold"], trees["value"])
    return np.asarray(sums + trees["start"])


def check(trees: Arrays) -> None:
    """Raise a `ValueError` if an index in trees from a file is wrong. Compiled code trusts them."""
    feature, left, right, _ = trees["links"].T
    node_count = len(left)
    if not (
        trees["threshold"].shape == (node_count,)
        and trees["value"].shape[:-1] == (node_count,)
        and np.isin(trees["roots"], np.arange(node_count)).all()
        and links_are_valid(left >= 0, left, right, feature, trees["features"].item())
    ):
        raise ValueError("its trees are not whole")


def links_are_valid(
    is_split: NDArray[np.bool_],
    left: NDArray[Any],
    right: NDArray[Any],
    feature: NDArray[Any],
    feature_count: int,
) -> bool:
    """Whether each split tests a feature that exists, and leads to two later nodes."""
    node_count = len(is_split)
    splits = np.flatnonzero(is_split)
    children = np.stack([left[splits], right[splits]])
    return bool(
        node_count > 0
        and ((children > splits) & (children < node_count)).all()
        and ((feature[splits] >= 0) & (feature[splits] < feature_count)).all()
    )


def _join_trees(trees: list[Arrays], start: float, model: Any) -> Arrays:
    """Put the trees' nodes into one list. `start` is added to every output."""
    sizes = [len(tree["left"]) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    own_root = np.repeat(roots, sizes)
    left = np.where(nodes["left"] < 0, -1, nodes["left"] + own_root)
    right = nodes["right"] + own_root
    links = [nodes["feature"], left, right, nodes["missing_left"]]
    return {
        "roots": roots,
        "links": np.stack(links, axis=1).astype(np.int32),
        "threshold": nodes["threshold"],
        "value": nodes["value"],
        "features": np.array(model.n_features_in_),
        "start": np.array(start),
    }


@kernel
def _sum_leaves(inputs: Any, roots: Any, links: Any, thresholds: Any, values: Any) -> Any:
    sums = np.zeros((len(inputs), values.shape[1]))
    # Each walk is one row's way down one tree. With few rows, several trees are walked at once.
    rows_at_once = max(min(len(inputs), _WALKS_AT_ONCE), 1)
    trees_at_once = _WALKS_AT_ONCE // rows_at_once
    rows = np.empty(_WALKS_AT_ONCE, np.uint32)
    nodes = np.empty(_WALKS_AT_ONCE, np.uint32)
    unfinished = np.empty(_WALKS_AT_ONCE, np.uint32)
    for first_row in range(0, len(inputs), rows_at_once):
        for first_tree in range(0, len(roots), trees_at_once):
            walks = 0
            for tree in range(first_tree, min(first_tree + trees_at_once, len(roots))):
                for row in range(first_row, min(first_row + rows_at_once, len(inputs))):
                    rows[walks] = row
                    nodes[walks] = roots[tree]
                    walks += 1
            _walk_to_leaves(inputs, links, thresholds, rows[:walks], nodes, unfinished)
            for walk in range(walks):
                for output in range(values.shape[1]):
                    sums[rows[walk], output] += values[nodes[walk], output]
    return sums


@kernel
def _walk_to_leaves(
    inputs: Any, links: Any, thresholds: Any, rows: Any, nodes: Any, unfinished: Any
) -> None:
    """Move each of `nodes` down to the leaf that its row reaches.

    All go a level at a time, and without a branch, which the processor would often mispredict.
    """
    count = 0
    for walk in range(len(rows)):
        unfinished[count] = walk
        count += links[nodes[walk], _LEFT] >= 0
    while count:
        kept = 0
        for place in range(count):
            walk = unfinished[np.uint32(place)]
            node = nodes[walk]
            value = inputs[rows[walk], np.uint32(links[node, _FEATURE])]
            is_missing_to_left = np.isnan(value) & (links[node, _MISSING_GOES_LEFT] != 0)
            goes_left = (value <= thresholds[node]) | is_missing_to_left
            child = np.uint32(links[node, np.uint32(_RIGHT - goes_left)])
            nodes[walk] = child
            unfinished[np.uint32(kept)] = walk
            kept += links[child, _LEFT] >= 0
        count = kept
