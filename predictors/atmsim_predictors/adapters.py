"""Make a plug-in of a scikit-learn estimator or a torch module. `examples/` has one of each."""

import copy
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim_predictors.encoding import encode, fit_encoding
from atmsim_predictors.storage import load_arrays, save_arrays
from atmsim_predictors.targets import POSITION_COLUMNS, TARGETS, Targets

Floats = NDArray[np.float64]

_ENCODING_FILE = "encoding.npz"
_WEIGHTS_FILE = "weights.npz"
_ESTIMATOR_FILE = "model.skops"
_EARLIER_FOLDER = "earlier"
_FINE_TUNING_RATE_SHARE = 0.3


class _Examples(NamedTuple):
    """What a model is trained on, with a row for each question."""

    inputs: Floats
    targets: NDArray[Any]
    flight_ids: NDArray[Any]


def _is_whole(targets: Floats) -> NDArray[np.bool_]:
    """Near its end a flight lacks the far horizons."""
    return np.asarray(~np.isnan(targets).any(axis=1))


class _Tabular:
    """Turns `features` into numbers, and a task's labels into targets and back.

    Features are encoded as in `encoding`. Targets are as in `targets`, and numbers among them are
    standardised.
    """

    task: ClassVar[str]
    features: ClassVar[tuple[str, ...]]
    stateless = True
    _encoding: dict[str, Any]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.features, *POSITION_COLUMNS)

    @property
    def _targets(self) -> Targets:
        return TARGETS[self.task]

    @property
    def _is_regression(self) -> bool:
        return not self._targets.class_count

    def _fit_encoding(self, questions: Questions, targets: NDArray[Any]) -> None:
        """Learn how to encode the features, and the scale of the targets."""
        self._encoding = {"features": fit_encoding(questions.columns, self.features)}
        if self._is_regression:
            whole = targets[_is_whole(targets)]
            self._encoding["targets"] = np.stack([whole.mean(axis=0), whole.std(axis=0) + 1e-9])

    def _examples(self, questions: Questions, targets: NDArray[Any]) -> _Examples:
        inputs = self._inputs(questions)
        if not self._is_regression:
            return _Examples(inputs, targets, questions["flight_id"])
        is_whole = _is_whole(targets)
        centre, spread = self._encoding["targets"]
        standardised = (targets[is_whole] - centre) / spread
        return _Examples(inputs[is_whole], standardised, questions["flight_id"][is_whole])

    def _inputs(self, questions: Questions) -> Floats:
        return encode(self._encoding.get("features", {}), questions.columns)

    def _answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        """From standardised targets, or from the probability of each class."""
        return self._targets.to_answers(questions, self._unscaled(outputs))

    def _unscaled(self, outputs: Floats) -> Floats:
        if not self._is_regression:
            return outputs
        centre, spread = self._encoding["targets"]
        return np.asarray(outputs * spread + centre)

    def _output_count(self) -> int:
        return self._targets.class_count or int(self._encoding["targets"].shape[1])

    def _save_encoding(self, folder: Path) -> None:
        save_arrays(folder / _ENCODING_FILE, self._encoding)

    def _load_encoding(self, folder: Path) -> None:
        self._encoding = load_arrays(folder / _ENCODING_FILE)


class Estimator(_Tabular):
    """Wraps a scikit-learn estimator. Subclass it with `task`, `features` and `build`.

    >>> from sklearn.linear_model import LinearRegression
    >>> class Linear(Estimator):
    ...     task = "approach"
    ...     features = ("route_to_go_m",)
    ...
    ...     def build(self):
    ...         return LinearRegression()

    atmsim calls `fit` and `predict`. Here they are called on three made-up questions:

    >>> columns = {"time_s": np.zeros(3), "flight_id": np.array(["A", "B", "C"], object)}
    >>> columns["route_to_go_m"] = np.array([10_000.0, 20_000.0, 40_000.0])
    >>> questions = Questions(context=None, columns=columns)
    >>> predictor = Linear()
    >>> predictor.fit(questions, labels=np.array([100.0, 200.0, 400.0]))
    >>> predictor.predict(questions).round().tolist()
    [100.0, 200.0, 400.0]

    `fine_tune` fits a second estimator. A regressor's learns what the first gets wrong, and a
    classifier's probabilities are averaged with the first's.

    >>> predictor.fine_tune(questions, labels=np.array([130.0, 230.0, 430.0]))
    >>> predictor.predict(questions).round().tolist()
    [130.0, 230.0, 430.0]
    """

    model: Any = None
    trusted_types: ClassVar[tuple[type, ...]] = ()
    """Classes from other libraries that the estimator gains in fitting, and may be loaded with."""
    _earlier: "Estimator | None" = None
    """The plug-in as it was before it was last fine-tuned."""

    @property
    def trained(self) -> bool:
        return self.model is not None

    def build(self) -> Any:
        """A regressor for approach and trajectory, and a classifier for phase and conflict."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        self._earlier = None
        self._fit_model(questions, self._targets.from_labels(questions, labels))

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        targets = self._targets.from_labels(questions, labels)
        if self._is_regression:
            targets = targets - self._outputs(questions)
        self._earlier = copy.deepcopy(self)
        self._fit_model(questions, targets)

    def _fit_model(self, questions: Questions, targets: NDArray[Any]) -> None:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        self._fit_encoding(questions, targets)
        examples = self._examples(questions, targets)
        targets = examples.targets
        model = self.build()
        if self._is_regression and self._output_count() == 1:
            targets = targets.ravel()
        elif self._is_regression and not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        self.model = model.fit(examples.inputs, targets)

    def predict(self, questions: Questions) -> NDArray[Any]:
        return self._targets.to_answers(questions, self._outputs(questions))

    def _outputs(self, questions: Questions) -> Floats:
        """The targets in their own units, or the probability of each class."""
        outputs = self._unscaled(self._model_outputs(questions))
        if self._earlier is None:
            return outputs
        total = outputs + self._earlier._outputs(questions)
        return total if self._is_regression else total / 2

    def _model_outputs(self, questions: Questions) -> Floats:
        inputs = self._inputs(questions)
        outputs = np.zeros((len(questions), self._output_count()))
        if not len(questions):  # scikit-learn refuses an empty batch.
            return outputs
        if self._is_regression:
            outputs[:] = self.model.predict(inputs).reshape(outputs.shape)
        elif hasattr(self.model, "predict_proba"):
            outputs[:, self.model.classes_] = self.model.predict_proba(inputs)
        else:
            outputs[np.arange(len(inputs)), self.model.predict(inputs)] = 1
        return outputs

    def save(self, folder: Path) -> None:
        from atmsim_predictors.estimator_files import save_estimator

        save_estimator(self.model, folder / _ESTIMATOR_FILE, self.build(), self.trusted_types)
        self._save_encoding(folder)
        if self._earlier is not None:
            (folder / _EARLIER_FOLDER).mkdir()
            self._earlier.save(folder / _EARLIER_FOLDER)

    def load(self, folder: Path) -> None:
        from atmsim_predictors.estimator_files import load_estimator

        self.model = load_estimator(folder / _ESTIMATOR_FILE, self.build(), self.trusted_types)
        self._load_encoding(folder)
        self._earlier = None
        if (folder / _EARLIER_FOLDER).is_dir():
            earlier = copy.copy(self)
            earlier.load(folder / _EARLIER_FOLDER)
            self._earlier = earlier


class Network(_Tabular):
    """Wraps a torch module, and trains it. Subclass it with `task`, `features` and `build`.

    Args:
        epochs: The number of passes over the training data.
        learning_rate: The peak learning rate. Fine-tuning uses 30 % of it.
        batch_size: The number of questions in a batch.
        seed: The seed of its random numbers.
    """

    path_count: ClassVar[int] = 1
    """For a trajectory: if over 1, it answers with so many paths, their weights and spreads."""

    def __init__(
        self, epochs: int = 20, learning_rate: float = 3e-3, batch_size: int = 256, seed: int = 0
    ) -> None:
        import torch  # noqa: F401  So that a missing extra shows at once.

        if not isinstance(self.path_count, int) or self.path_count < 1:
            raise ValueError("`path_count` should be a whole number, of 1 or more")
        if self.path_count > 1 and self.task != "trajectory":
            raise ValueError("`path_count` is only for the trajectory task")
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.seed = seed
        self.trained = False

    def build(self, inputs: int, outputs: int) -> Any:
        """A module from `inputs` numbers to `outputs`, which for phase and conflict are logits."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        targets = self._targets.from_labels(questions, labels)
        self._fit_encoding(questions, targets)
        examples = self._examples(questions, targets)
        self._encoding["inputs"] = examples.inputs.shape[1]
        self._train(self._new_module, examples, self.learning_rate)

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Go on from the present weights, with the same encoding and a lower learning rate."""
        examples = self._examples(questions, self._targets.from_labels(questions, labels))
        self._train(lambda: self._module, examples, _FINE_TUNING_RATE_SHARE * self.learning_rate)

    def _train(self, module: Callable[[], Any], examples: _Examples, learning_rate: float) -> None:
        from atmsim_predictors import learning

        steps = self.epochs * math.ceil(len(examples.inputs) / self.batch_size)
        self._module = learning.train(
            module,
            examples.inputs,
            examples.targets,
            learning.hold_out_flights(examples.flight_ids),
            self._loss(),
            learning.Schedule(steps, self.batch_size, learning_rate, seed=self.seed),
        )
        self.trained = True

    def predict(self, questions: Questions) -> NDArray[Any] | Answers:
        from scipy.special import softmax

        from atmsim_predictors import learning

        outputs = learning.predict(self._module, self._inputs(questions))
        if self.path_count > 1:
            return self._several_paths(questions, outputs)
        if not self._is_regression:
            outputs = softmax(outputs, axis=1)
        return self._answers(questions, outputs)

    def save(self, folder: Path) -> None:
        from atmsim_predictors import learning

        self._save_encoding(folder)
        save_arrays(folder / _WEIGHTS_FILE, learning.weights_of(self._module))

    def load(self, folder: Path) -> None:
        from atmsim_predictors import learning

        self._load_encoding(folder)
        self._module = learning.restore(self._new_module, load_arrays(folder / _WEIGHTS_FILE))
        self.trained = True

    def _new_module(self) -> Any:
        outputs = self._output_count()
        if self.path_count > 1:
            outputs = self.path_count * (2 * outputs + 1)  # As `mixtures.split` reads them.
        return self.build(int(self._encoding["inputs"]), outputs)

    def _loss(self) -> Any:
        from torch.nn import functional

        from atmsim_predictors import mixtures

        if self.path_count > 1:
            return partial(mixtures.loss, count=self.path_count)
        return functional.smooth_l1_loss if self._is_regression else functional.cross_entropy

    def _several_paths(self, questions: Questions, outputs: Floats) -> Answers:
        from scipy.special import softmax

        from atmsim_predictors import mixtures

        means, log_sds, logits = mixtures.split(outputs, self.path_count)
        paths = [self._answers(questions, means[:, path]) for path in range(self.path_count)]
        paths_m = np.stack(paths, axis=1)
        _, target_spread = self._encoding["targets"]
        spreads = (np.exp(log_sds) * target_spread).reshape(paths_m.shape)
        spreads[..., 2] = 90  # The first axis is x. The spread in altitude is not scored.
        return Answers(paths=paths_m, weights=softmax(logits, axis=1), spreads=spreads)
