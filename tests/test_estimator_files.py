"""Saving and loading scikit-learn estimators, and the checks on stored trees."""

from pathlib import Path

import numpy as np
import pytest
import skops.io
from imblearn.combine import SMOTEENN
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from atmsim import InputError
from atmsim_predictors import trees
from atmsim_predictors.estimator_files import load_estimator, save_estimator
from atmsim_predictors.storage import load_arrays, save_arrays
from atmsim_predictors.trajectory.residual.first_version.neighbours import CaseIndex

INPUTS = np.random.default_rng(0).random((120, 3))
LABELS = (INPUTS[:, 0] > 0.7).astype(int)
FILE = Path("model.skops")
FOREST = RandomForestClassifier(3)
BOOSTING = GradientBoostingClassifier(n_estimators=3)
HISTOGRAMS = HistGradientBoostingClassifier(max_iter=3)


def fitted(estimator):
    return clone(estimator).fit(INPUTS, LABELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        make_sampling_pipeline(SMOTE(), StandardScaler(), LogisticRegression()),
        make_sampling_pipeline(SMOTEENN(), FOREST),
        BalancedRandomForestClassifier(3),
        make_pipeline(SimpleImputer(), FunctionTransformer(np.cumsum, kw_args={"axis": 1}), SVC()),
        BaggingClassifier(make_pipeline(PolynomialFeatures(), DecisionTreeClassifier()), 2),
        StackingClassifier([("a", BOOSTING), ("b", HISTOGRAMS)], cv=2),
        GridSearchCV(KNeighborsClassifier(), {"p": [1, 2]}, scoring="roc_auc", cv=2),
        CalibratedClassifierCV(MLPClassifier(4, max_iter=5), cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_estimator_comes_back_with_the_same_answers(estimator):
    model = fitted(estimator)
    save_estimator(model, FILE, estimator)
    assert (load_estimator(FILE, estimator).predict(INPUTS) == model.predict(INPUTS)).all()


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        (make_pipeline(FunctionTransformer(np.cumsum), LogisticRegression()), "numpy.cumsum"),
        (FOREST, "sklearn.tree._tree.Tree"),
    ],
)
def test_a_file_may_not_hold_what_the_plug_in_does_not_need(stored, name):
    skops.io.dump(fitted(stored) if stored is FOREST else stored, FILE)
    with pytest.raises(ValueError, match=f"it holds {name}"):
        load_estimator(FILE, LogisticRegression())


class Marker:
    made = 0

    def __init__(self):
        Marker.made += 1

    def __reduce__(self):
        return (Marker, ())


def test_a_type_that_the_plug_in_only_names_is_not_called():
    skops.io.dump(FunctionTransformer(kw_args={"kind": Marker()}), FILE)
    made = Marker.made
    with pytest.raises(ValueError, match="Marker"):
        load_estimator(FILE, FunctionTransformer(kw_args={"kind": Marker}))
    assert Marker.made == made


class Table:
    pass


class Lookup(BaseEstimator):
    def fit(self, inputs, labels):
        self.table_ = Table()
        return self


def test_what_could_not_be_loaded_is_not_saved():
    with pytest.raises(InputError, match=r"not saved.*Table.*trusted_types"):
        save_estimator(fitted(Lookup()), FILE, Lookup())
    nameless = FunctionTransformer(lambda x: x)
    with pytest.raises(InputError, match=r"not saved.*lambda"):
        save_estimator(nameless, FILE, nameless)
    assert not FILE.exists()
    save_estimator(fitted(Lookup()), FILE, Lookup(), [Table])
    assert isinstance(load_estimator(FILE, Lookup(), [Table]).table_, Table)


@pytest.mark.parametrize(
    ("estimator", "indices", "wrong"),
    [
        (FOREST, lambda model: model.estimators_[1].tree_.children_right, 999),
        (FOREST, lambda model: model.estimators_[1].tree_.children_left, 0),
        (BOOSTING, lambda model: model.estimators_[1, 0].tree_.feature, 3),
        (HISTOGRAMS, lambda model: model._predictors[1][0].nodes["left"], 999),
        (HISTOGRAMS, lambda model: model._predictors[1][0].nodes["feature_idx"], 3),
        (KNeighborsClassifier(), lambda model: model._tree.get_arrays()[1], 999),
        (KNeighborsClassifier(), lambda model: model._tree.get_arrays()[2]["idx_end"], 999),
    ],
)
def test_an_index_that_points_outside_its_tree_is_refused(estimator, indices, wrong):
    model = fitted(estimator)
    indices(model)[0] = wrong
    skops.io.dump(make_pipeline(model), FILE)
    with pytest.raises(ValueError, match=r"not whole|out-of-bounds|invalid"):
        load_estimator(FILE, make_pipeline(estimator))


@pytest.mark.parametrize(
    ("name", "place", "wrong"),
    [("links", (0, 0), 3), ("links", (0, 1), 0), ("links", (0, 2), 999), ("roots", 1, 999)],
)
def test_the_built_in_predictors_check_their_stored_trees(name, place, wrong):
    arrays = trees.from_forest(fitted(FOREST))
    arrays[name][place] = wrong
    save_arrays(Path("model.npz"), {"inner": arrays})
    with pytest.raises(ValueError, match="not whole"):
        load_arrays(Path("model.npz"))


def test_stored_flights_of_the_wrong_shape_are_refused():
    cases = {"states": np.zeros((9, 8)), "flown_m": np.zeros((4, 2, 3), np.float32)}
    with pytest.raises(ValueError, match="not whole"):
        CaseIndex(cases, prefers_newer=False).features(np.zeros((1, 8)), np.array([30.0, 60.0]))
