"""Make a plug-in of a scikit-learn estimator or a torch module. `examples/` has one of each."""

import json
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions
from atmsim_predictors.storage import StoredModel

Floats = NDArray[np.float64]

_POSITION = ("x_m", "y_m", "altitude_m")
_ENCODING_FILE, _WEIGHTS_FILE = "encoding.json", "weights.npz"


class _Tabular:
    """Turns `features` into numbers, and a task's labels into targets and back.

    Numbers are standardised, with a missing one at the mean. Text is one-hot, and all zeros for a
    value not seen in training. Targets are standardised too; a trajectory's are displacements.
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

    def _prepare(self, questions: Questions, labels: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
        self._encoding = {
            "features": {name: _encoding_of(questions[name]) for name in self.features}
        }
        if self.task == "phase":
            return self._inputs(questions), np.array([SCORED_PHASES.index(name) for name in labels])
        if self.task == "conflict":
            return self._inputs(questions), labels.astype(np.int64)
        targets = labels - self._origin(questions)
        targets = targets.reshape(len(labels), -1)
        is_whole = ~np.isnan(targets).any(axis=1)  # Near its end a flight lacks the far horizons.
        centre, spread = targets[is_whole].mean(axis=0), targets[is_whole].std(axis=0) + 1e-9
        self._encoding["targets"] = [centre.tolist(), spread.tolist()]
        return self._inputs(questions)[is_whole], (targets[is_whole] - centre) / spread

    def _inputs(self, questions: Questions) -> Floats:
        columns = []
        for name, encoding in self._encoding["features"].items():
            if "values" in encoding:
                columns += [questions[name] == value for value in encoding["values"]]
            else:
                columns.append(np.nan_to_num((questions[name] - encoding["mean"]) / encoding["sd"]))
        return np.column_stack(columns).astype(np.float64)

    def _origin(self, questions: Questions) -> Any:
        return questions.stack(*_POSITION)[:, None] if self.task == "trajectory" else 0.0

    def _answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        """From standardised targets, or from the probability of each class."""
        if self.task == "phase":
            return np.asarray(np.array(SCORED_PHASES)[outputs.argmax(axis=1)])
        if self.task == "conflict":
            return outputs[:, 1]
        centre, spread = np.array(self._encoding["targets"])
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
        (folder / _ENCODING_FILE).write_text(json.dumps(self._encoding))

    def _load_encoding(self, folder: Path) -> None:
        self._encoding = json.loads((folder / _ENCODING_FILE).read_text())


def _encoding_of(values: NDArray[Any]) -> dict[str, Any]:
    if values.dtype == object:
        return {"values": sorted(set(values))}
    known = values[~np.isnan(values)].astype(float) if not np.isnan(values).all() else np.zeros(1)
    return {"mean": float(known.mean()), "sd": float(known.std()) or 1.0}


class Estimator(_Tabular, StoredModel):
    """Subclass it with `task`, `features` and `build`."""

    def build(self) -> Any:
        """A regressor for approach and trajectory, and a classifier for phase and conflict."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        (inputs, targets), model = self._prepare(questions, labels), self.build()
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
        super().save(folder)
        self._save_encoding(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._load_encoding(folder)


class Network(_Tabular):
    """Subclass it with `task`, `features` and `build`. It trains with Adam, on the CPU."""

    def __init__(
        self, epochs: int = 20, learning_rate: float = 3e-3, batch_size: int = 256, seed: int = 0
    ) -> None:
        import torch  # noqa: F401  So that a missing extra shows at once.

        self.epochs, self.learning_rate, self.batch_size, self.seed = (
            epochs,
            learning_rate,
            batch_size,
            seed,
        )
        self.trained = False

    def build(self, inputs: int, outputs: int) -> Any:
        """A module from `inputs` numbers to `outputs`, which for phase and conflict are logits."""
        raise NotImplementedError

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        import torch
        from torch.nn import functional

        inputs, targets = (torch.from_numpy(each) for each in self._prepare(questions, labels))
        inputs, targets = inputs.float(), targets.float() if self._is_regression else targets
        loss = functional.smooth_l1_loss if self._is_regression else functional.cross_entropy
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self._encoding["inputs"] = inputs.shape[1]
            self._module = self.build(inputs.shape[1], self._outputs())
            optimiser = torch.optim.Adam(self._module.parameters(), self.learning_rate)
            for _ in range(self.epochs):
                for rows in torch.randperm(len(inputs)).split(self.batch_size):
                    optimiser.zero_grad()
                    loss(self._module(inputs[rows]), targets[rows]).backward()
                    optimiser.step()
        self.trained = True

    def predict(self, questions: Questions) -> NDArray[Any]:
        import torch

        with torch.no_grad():
            outputs = self._module.eval()(
                torch.from_numpy(self._inputs(questions)).float()
            ).double()
        return self._answers(
            questions, (outputs if self._is_regression else outputs.softmax(dim=1)).numpy()
        )

    def save(self, folder: Path) -> None:
        self._save_encoding(folder)
        weights = {name: tensor.numpy() for name, tensor in self._module.state_dict().items()}
        np.savez(folder / _WEIGHTS_FILE, allow_pickle=False, **weights)

    def load(self, folder: Path) -> None:
        import torch

        self._load_encoding(folder)
        self._module = self.build(self._encoding["inputs"], self._outputs())
        with np.load(folder / _WEIGHTS_FILE) as stored:
            self._module.load_state_dict(
                {name: torch.from_numpy(array) for name, array in stored.items()}
            )
        self.trained = True
