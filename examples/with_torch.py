"""A torch module as a plug-in: `--predictor examples/with_torch.py:SmallNet`."""

from torch import nn

from atmsim_predictors.adapters import Network


class SmallNet(Network):
    """Predicts a trajectory from the present state, with two hidden layers."""

    task = "trajectory"
    features = ("x_m", "y_m", "altitude_m", "east_mps", "north_mps", "vertical_rate_mps", "kind")

    def build(self, inputs, outputs):
        return nn.Sequential(
            nn.Linear(inputs, 64),
            nn.ReLU(),
            nn.Linear(64, 64),
            nn.ReLU(),
            nn.Linear(64, outputs),
        )


class FivePaths(SmallNet):
    """The same network, which now answers with five possible futures and their chances."""

    path_count = 5
