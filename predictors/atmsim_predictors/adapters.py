"""Make a plug-in of a scikit-learn estimator or a torch module. `examples/` has one of each."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions
from atmsim_predictors.encoding import encode, fit_encoding
from atmsim_predictors.storage import load_arrays, save_arrays

Floats = NDArray[np.float64]

_POSITION = ("x_m", "y_m", "altitude_m")
_ENCODING_FILE, _WEIGHTS_FILE, _ESTIMATOR_FILE = "encoding.npz", "weights.npz", "model.skops"


class _Tabular:
    """Turns `features` into numbers, and a task's labels into targets and back.

    Features are as in `encoding`. Targets are standardised; a trajectory's are displacements.
    """

    task: ClassVar[str]
    features: ClassVar[tuple[str, ...]]
    stateless = True
    _encoding: dict[str, Any]

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.features, *_POSITION)

    @property
    def _is_regression(self) -> bool:
        return self.task in ("approach", "trajectory")

    def _prepare(
        self, questions: Questions, labels: NDArray[Any]
    ) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
        """Inputs, targets and their flights."""
        self._encoding = {"features": fit_encoding(questions.columns, self.features)}
        inputs, flights = self._inputs(questions), questions["flight_id"]
        if self.task == "phase":
            return inputs, np.array([SCORED_PHASES.index(name) for name in labels]), flights
        if self.task == "conflict":
            return inputs, labels.astype(np.int64), flights
        targets = (labels - self._origin(questions)).reshape(len(labels), -1)
        is_whole = ~np.isnan(targets).any(axis=1)  # Near its end a flight lacks the far horizons.
        centre, spread = targets[is_whole].mean(axis=0), targets[is_whole].std(axis=0) + 1e-9
        self._encoding["targets"] = np.stack([centre, spread])
        return inputs[is_whole], (targets[is_whole] - centre) / spread, flights[is_whole]

    def _inputs(self, questions: Questions) -> Floats:
        return encode(self._encoding.get("features", {}), questions.columns)

    def _origin(self, questions: Questions) -> Any:
        return questions.stack(*_POSITION)[:, None] if self.task == "trajectory" else 0.0

    def _answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        """From standardised targets, or from the probability of each class."""
        if self.task == "phase":
            return np.asarray(np.array(SCORED_PHASES)[outputs.argmax(axis=1)])
        if self.task == "conflict":
            return outputs[:, 1]
        centre, spread = self._encoding["targets"]
        shape = (
            (len(questions), len(centre) // 3, 3)
            if self.task == "trajectory"
            else (len(questions),)
        )
        return np.asarray((outputs * spread + centre).reshape(shape) + self._origin(questions))

    def _outputs(self) -> int:
        return (
            len(self._encoding["targets"][0])
            if self._is_regression
            else len(SCORED_PHASES)
            if self.task == "phase"
            else 2
        )

    def _save_encoding(self, folder: Path) -> None:
        save_arrays(folder / _ENCODING_FILE, self._encoding)

    def _load_encoding(self, folder: Path) -> None:
        self._encoding = load_arrays(folder / _ENCODING_FILE)


class Estimator(_Tabular):
    """Subclass it with `task`, `features` and `build`."""

    model: Any = None
    trusted_types: ClassVar[tuple[type, ...]] = ()
    """Classes from other libraries that the estimator gains in fitting, and may be loaded with."""

    @property
    def trained(self) -> bool:
        return self.model is not None

    def build(self) -> Any:
        """A regressor for approach and trajectory, and a classifier for phase and conflict."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        (inputs, targets, _), model = self._prepare(questions, labels), self.build()
        if self.task == "trajectory" and not get_tags(model).target_tags.multi_output:
            model = MultiOutputRegressor(model)
        self.model = model.fit(inputs, targets.ravel() if self.task == "approach" else targets)

    def predict(self, questions: Questions) -> NDArray[Any]:
        outputs, inputs = np.zeros((len(questions), self._outputs())), self._inputs(questions)
        if len(inputs) and self._is_regression:
            outputs[:] = self.model.predict(inputs).reshape(outputs.shape)
        elif len(inputs) and hasattr(self.model, "predict_proba"):
            outputs[:, self.model.classes_] = self.model.predict_proba(inputs)
        elif len(inputs):
            outputs[np.arange(len(inputs)), self.model.predict(inputs)] = 1
        return self._answers(questions, outputs)

    def save(self, folder: Path) -> None:
        from atmsim_predictors.estimator_files import save_estimator

        save_estimator(self.model, folder / _ESTIMATOR_FILE, self.build(), self.trusted_types)
        self._save_encoding(folder)

    def load(self, folder: Path) -> None:
        from atmsim_predictors.estimator_files import load_estimator

        self.model = load_estimator(folder / _ESTIMATOR_FILE, self.build(), self.trusted_types)
        self._load_encoding(folder)


class Network(_Tabular):
    """Subclass it with `task`, `features` and `build`. It trains in the shared loop."""

    def __init__(
        self, epochs: int = 20, learning_rate: float = 3e-3, batch_size: int = 256, seed: int = 0
    ) -> None:
        import torch  # noqa: F401  So that a missing extra shows at once.

        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.seed = seed
        self.trained = False

    def build(self, inputs: int, outputs: int) -> Any:
        """A module from `inputs` numbers to `outputs`, which for phase and conflict are logits."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from torch.nn import functional

        from atmsim_predictors import learning

        inputs, targets, flights = self._prepare(questions, labels)
        self._encoding["inputs"] = inputs.shape[1]
        steps = self.epochs * -(-len(inputs) // self.batch_size)
        self._module = learning.train(
            self._built,
            inputs,
            targets,
            learning.hold_out_flights(flights),
            functional.smooth_l1_loss if self._is_regression else functional.cross_entropy,
            learning.Schedule(steps, self.batch_size, self.learning_rate, seed=self.seed),
        )
        self.trained = True

    def predict(self, questions: Questions) -> NDArray[Any]:
        from scipy.special import softmax

        from atmsim_predictors import learning

        outputs = learning.predict(self._module, self._inputs(questions))
        return self._answers(
            questions, outputs if self._is_regression else softmax(outputs, axis=1)
        )

    def save(self, folder: Path) -> None:
        from atmsim_predictors import learning

        self._save_encoding(folder)
        save_arrays(folder / _WEIGHTS_FILE, learning.weights_of(self._module))

    def load(self, folder: Path) -> None:
        from atmsim_predictors import learning

        self._load_encoding(folder)
        self._module = learning.restore(self._built, load_arrays(folder / _WEIGHTS_FILE))
        self.trained = True

    def _built(self) -> Any:
        return self.build(int(self._encoding["inputs"]), self._outputs())
