from torch import nn

from atmsim_predictors.adapters import Network


class SmallNet(Network):
    task = "trajectory"
    features = ("x_m", "y_m", "altitude_m", "east_mps", "north_mps", "vertical_rate_mps", "kind")

    def build(self, inputs, outputs):
        return nn.Sequential(
            nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
        )
