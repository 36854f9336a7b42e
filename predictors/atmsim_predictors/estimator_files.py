"""Save and load a scikit-learn estimator, without letting the file choose what code runs.

skops stores an estimator as a tree of named types, and rebuilds those that it is told to trust. The
trusted names come from the plug-in's own code, and never from the file: they are what its unfitted
estimator holds, and the parts that such an estimator gains in fitting. Each name is trusted only in
the role that it has there, so a file cannot turn a stored function into a call with its arguments.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import skops.io

from atmsim.errors import InputError
from atmsim_predictors.trees import links_are_valid


class _Part(NamedTuple):
    """A type or function in a skops file, and the name of the skops loader that rebuilds it."""

    loader: str
    name: str


def _objects(module: str, *names: str) -> list[_Part]:
    return [_Part("ObjectNode", f"{module}.{name}") for name in names]


_ARRAYS = [
    _Part("DTypeNode", "numpy.dtype"),
    _Part("DictNode", "sklearn.utils._bunch.Bunch"),
    _Part("SparseMatrixNode", "scipy.sparse._csr.csr_matrix"),
    _Part("SparseMatrixNode", "scipy.sparse._csc.csc_matrix"),
    *_objects("scipy.sparse._csr", "csr_array"),
    *_objects("scipy.sparse._csc", "csc_array"),
]
_TREE = [_Part("TreeNode", "sklearn.tree._tree.Tree")]
_BOOSTED_TREE = [
    *_objects("sklearn.ensemble._hist_gradient_boosting.predictor", "TreePredictor"),
    _Part("PartialNode", "functools.partial"),
    _Part("FunctionNode", "sklearn.utils.validation.check_array"),
]
_METRICS = (
    "BrayCurtis",
    "Canberra",
    "Chebyshev",
    "Euclidean",
    "Hamming",
    "Haversine",
    "Mahalanobis",
    "Manhattan",
    "Minkowski",
    "PyFunc",
    "SEuclidean",
)
_NEIGHBOUR_TREE = [
    *_objects("sklearn.neighbors._kd_tree", "KDTree"),
    *_objects("sklearn.neighbors._ball_tree", "BallTree"),
    *_objects("sklearn.metrics._dist_metrics", *[f"{name}Distance64" for name in _METRICS]),
]
_SEARCH = [
    *_objects("sklearn.metrics._scorer", "_Scorer", "_CurveScorer", "_PassthroughScorer"),
    *_objects("sklearn.model_selection._split", "KFold", "StratifiedKFold"),
    *_objects("sklearn.utils._metadata_requests", "MetadataRequest", "MethodMetadataRequest"),
]
_CONSTANT_CLASSIFIER = _objects("sklearn.multiclass", "_ConstantPredictor")

# What the estimators of each package gain in fitting, beyond the types that skops itself trusts.
_FITTED_PARTS = {
    "imblearn.": _NEIGHBOUR_TREE + _TREE + _objects("imblearn.pipeline", "Pipeline"),
    "sklearn.calibration.": _objects(
        "sklearn.calibration", "_CalibratedClassifier", "_SigmoidCalibration", "_TemperatureScaling"
    ),
    "sklearn.cluster.": [
        *_objects("sklearn.cluster._bisect_k_means", "_BisectingTree"),
        _Part("FunctionNode", "sklearn.cluster._kmeans._kmeans_single_elkan"),
        _Part("FunctionNode", "sklearn.cluster._kmeans._kmeans_single_lloyd"),
    ],
    "sklearn.ensemble.": _TREE,
    "sklearn.ensemble._hist_gradient_boosting.": _BOOSTED_TREE + _SEARCH,
    "sklearn.gaussian_process.": [
        *_objects("sklearn.gaussian_process.kernels", "ConstantKernel", "Product", "RBF"),
        *_objects("sklearn.gaussian_process._gpc", "_BinaryGaussianProcessClassifierLaplace"),
        *_CONSTANT_CLASSIFIER,
    ],
    "sklearn.impute.": [_Part("TupleNode", "sklearn.impute._iterative._ImputerTriplet")],
    "sklearn.linear_model.": _objects(
        "sklearn._loss.loss", "HalfTweedieLoss", "HalfTweedieLossIdentity"
    ),
    "sklearn.manifold.": _NEIGHBOUR_TREE,
    "sklearn.model_selection.": _SEARCH,
    "sklearn.multiclass.": _CONSTANT_CLASSIFIER,
    "sklearn.neighbors.": _NEIGHBOUR_TREE,
    "sklearn.neural_network.": _objects(
        "sklearn.neural_network._stochastic_optimizers", "AdamOptimizer", "SGDOptimizer"
    ),
    "sklearn.preprocessing._polynomial.": [
        *_objects("scipy.interpolate._bsplines", "BSpline"),
        _Part("FunctionNode", "scipy._lib.array_api_compat.numpy._aliases.asarray"),
    ],
    "sklearn.semi_supervised.": _NEIGHBOUR_TREE,
    "sklearn.tree.": _TREE,
}


def save_estimator(
    fitted: Any, path: Path, unfitted: Any, trusted_types: Iterable[type] = ()
) -> None:
    """Write `fitted` to a file, unless `load_estimator` could not read it back."""
    try:
        data = skops.io.dumps(fitted)
        _from_bytes(data, unfitted, trusted_types)
    except Exception as error:
        problem = str(error)
        if "<lambda>" in problem:
            problem = "it holds a lambda; use a function that its module defines by name"
        message = f"the estimator is not saved, as it could not be loaded: {problem}"
        raise InputError(message) from None
    path.write_bytes(data)


def load_estimator(path: Path, unfitted: Any, trusted_types: Iterable[type] = ()) -> Any:
    """Read an estimator that is made of the same types as `unfitted`, once that is fitted.

    `trusted_types` are the classes of any other objects that it gains in fitting.
    """
    return _from_bytes(path.read_bytes(), unfitted, trusted_types)


def _from_bytes(data: bytes, unfitted: Any, trusted_types: Iterable[type]) -> Any:
    unknown_to_skops = set(skops.io.get_untrusted_types(data=data))
    allowed = _allowed_parts(unfitted, trusted_types)
    refused = unknown_to_skops - {part.name for part in allowed}
    refused |= unknown_to_skops & {part.name for part in _parts_of(data) - allowed}
    if refused:
        raise ValueError(
            f"it holds {', '.join(sorted(refused))}, which the plug-in's `build` and "
            "`trusted_types` do not call for"
        )
    estimator = skops.io.loads(data, trusted=sorted(unknown_to_skops))
    for each in _objects_inside(estimator):
        if not _has_valid_indices(each):
            raise ValueError(f"the trees of its {type(each).__name__} are not whole")
    return estimator


def _allowed_parts(unfitted: Any, trusted_types: Iterable[type]) -> set[_Part]:
    own = _parts_of(skops.io.dumps(unfitted))

    def uses(package: str) -> bool:
        return any(part.name.startswith(package) for part in own)

    allowed = own.union(_ARRAYS)
    for package, parts in _FITTED_PARTS.items():
        if uses(package):
            allowed.update(parts)
    if allowed.issuperset(_SEARCH):
        allowed.update(_score_functions())
    if uses("imblearn."):
        trusted_types = [*trusted_types, *_samplers()]
    for each in trusted_types:
        allowed.update(_objects(each.__module__, each.__name__))
    return allowed


def _score_functions() -> Iterator[_Part]:
    """The functions behind names such as `scoring="roc_auc"`."""
    from sklearn.metrics import get_scorer, get_scorer_names

    for name in get_scorer_names():
        function = get_scorer(name)._score_func
        yield _Part("FunctionNode", f"{function.__module__}.{function.__name__}")


def _samplers() -> Iterator[type]:
    """The samplers of imbalanced-learn, which its ensembles and combined samplers make in `fit`."""
    from imblearn import over_sampling, under_sampling

    for package in (over_sampling, under_sampling):
        for name in package.__all__:
            yield getattr(package, name)


def _parts_of(data: bytes) -> set[_Part]:
    """All that a skops file names."""
    parts = set()

    def collect(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" in node:
            name = f"{node['__module__']}.{node['__class__']}"
            parts.add(_Part(node["__loader__"], name))
            if node["__loader__"] == "MethodNode":
                parts.add(_Part("MethodNode", f"{name}.{node['content']['func']}"))
        return node

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        json.loads(archive.read("schema.json"), object_hook=collect)
    return parts


def _objects_inside(estimator: Any) -> Iterator[Any]:
    """The estimator, and all that its attributes and containers hold."""
    seen = set()
    waiting = [estimator]
    while waiting:
        each = waiting.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        yield each
        if isinstance(each, dict):
            waiting.extend(each.values())
        elif isinstance(each, list | tuple):
            waiting.extend(each)
        elif isinstance(each, np.ndarray):
            if each.dtype == object:
                waiting.extend(np.asarray(each).flat)
        elif not isinstance(each, type):
            waiting.extend(getattr(each, "__dict__", {}).values())


def _has_valid_indices(model: Any) -> bool:
    """scikit-learn walks trees in compiled code that does not check where their indices point."""
    module = type(model).__module__
    if module in ("sklearn.neighbors._kd_tree", "sklearn.neighbors._ball_tree"):
        return _is_valid_neighbour_tree(model)
    attributes = getattr(model, "__dict__", {})
    if "_predictors" in attributes:
        trees = [tree for iteration in model._predictors for tree in iteration]
        return all(_is_valid_boosted_tree(tree, model.n_features_in_) for tree in trees)
    # A forest checks the width of its input once, and then its trees do not.
    members = attributes.get("estimators_", [])
    if isinstance(members, np.ndarray):
        members = members.flat
    trees = [member.tree_ for member in [model, *members] if hasattr(member, "tree_")]
    return all(
        _is_valid_tree(tree, model.n_features_in_) for tree in trees if hasattr(tree, "node_count")
    )


def _is_valid_tree(tree: Any, feature_count: int) -> bool:
    if not 0 < tree.node_count <= tree.capacity:
        return False
    is_split = tree.children_left != -1
    return links_are_valid(
        is_split, tree.children_left, tree.children_right, tree.feature, feature_count
    )


def _is_valid_boosted_tree(tree: Any, feature_count: int) -> bool:
    nodes = tree.nodes
    is_split = nodes["is_leaf"] == 0
    bitsets = nodes["bitset_idx"][is_split & (nodes["is_categorical"] != 0)]
    if (bitsets >= len(tree.raw_left_cat_bitsets)).any():
        return False
    return links_are_valid(
        is_split, nodes["left"], nodes["right"], nodes["feature_idx"], feature_count
    )


def _is_valid_neighbour_tree(tree: Any) -> bool:
    points, order, nodes, bounds = tree.get_arrays()
    right_children = 2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2
    return bool(
        len(nodes) > 0
        and bounds.shape[1:] == (len(nodes), points.shape[1])
        and np.array_equal(np.sort(order), np.arange(len(points)))
        and (nodes["idx_start"] >= 0).all()
        and (nodes["idx_end"] <= len(points)).all()
        and (right_children < len(nodes)).all()
    )
