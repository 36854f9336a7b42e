"""A scikit-learn estimator as a plug-in: `--predictor examples/with_sklearn.py:Boosting`."""

from sklearn.ensemble import HistGradientBoostingRegressor

from atmsim_predictors.adapters import Estimator


class Boosting(Estimator):
    """Predicts approach time with boosted trees."""

    task = "approach"
    features = ("route_to_go_m", "groundspeed_mps", "altitude_m", "arrivals_inside", "entry_fix")

    def build(self):
        return HistGradientBoostingRegressor(loss="absolute_error", random_state=0)
