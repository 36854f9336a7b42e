"""Decision trees as plain arrays. They load without scikit-learn, and answer in microseconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel

Arrays = dict[str, NDArray[Any]]
_ROWS_FOR_THREADS = 30_000


def of_forest(forest: Any) -> Arrays:
    """From a fitted tree or forest. A classifier's outputs are the shares of its `classes_`."""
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
    return _joined(nodes, 0.0, forest) | {"is_single_precision": np.array(True)}


def of_boosting(model: Any, inputs: NDArray[Any]) -> Arrays:
    """From histogram boosting with one output, before its link function.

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
    arrays = _joined(nodes, model._baseline_prediction.item(), model)
    arrays["is_single_precision"] = np.array(False)
    some = inputs[:: 1 + len(inputs) // 200]
    own = getattr(model, "decision_function", model.predict)(some)
    if not np.allclose(outputs(arrays, some)[:, 0], np.log(own) if model.loss == "gamma" else own):
        raise RuntimeError("this scikit-learn stores boosted trees in a new way; upgrade atmsim")
    return arrays


def boosted(inputs: NDArray[Any], targets: NDArray[Any], **settings: Any) -> Arrays:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    # A feature that is never known cannot be binned.
    inputs = np.where(np.isnan(inputs).all(axis=0), 0, inputs)
    model = HistGradientBoostingRegressor(early_stopping=False, **settings)
    # With few rows more threads gain nothing, and wait on each other if a core is busy.
    with threadpool_limits(1 if len(inputs) < _ROWS_FOR_THREADS else None, "openmp"):
        return of_boosting(model.fit(inputs, targets), inputs)


def outputs(trees: Arrays, inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The sum of the leaves that each row reaches, of shape (rows, outputs)."""
    if inputs.shape[1] != trees["features"]:
        raise ValueError(f"these trees take {trees['features']} features, not {inputs.shape[1]}")
    if trees["is_single_precision"]:  # As the thresholds were chosen.
        inputs = inputs.astype(np.float32)
    parts = (trees[name] for name in ("roots", "links", "threshold", "value"))
    return np.asarray(_walk(np.ascontiguousarray(inputs, np.float64), *parts) + trees["start"])


def check(trees: Arrays) -> None:
    """Compiled code trusts its indices, so those from a file are checked first."""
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


def _joined(trees: list[Arrays], start: float, model: Any) -> Arrays:
    sizes = [len(tree["left"]) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    first = np.repeat(roots, sizes)
    left = np.where(nodes["left"] < 0, -1, nodes["left"] + first)
    links = [nodes["feature"], left, nodes["right"] + first, nodes["missing_left"]]
    return {
        "roots": roots,
        "links": np.stack(links, axis=1).astype(np.int32),
        "threshold": nodes["threshold"],
        "value": nodes["value"],
        "features": np.array(model.n_features_in_),
        "start": np.array(start),
    }


@kernel
def _walk(inputs: Any, roots: Any, links: Any, thresholds: Any, values: Any) -> Any:
    sums = np.zeros((len(inputs), values.shape[1]))
    for first in range(0, len(inputs), 256):  # These rows and a tree fit in the cache.
        for root in roots:
            for row in range(first, min(first + 256, len(inputs))):
                node = root
                while links[node, 1] >= 0:
                    value = inputs[row, links[node, 0]]
                    goes_left = value <= thresholds[node] or (links[node, 3] and np.isnan(value))
                    node = links[node, 1 if goes_left else 2]
                for output in range(values.shape[1]):
                    sums[row, output] += values[node, output]
    return sums
