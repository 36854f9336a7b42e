"""Whether a classifier can tell two datasets' arrival tracks apart (docs/explanation/airports.md).

    python realism_tell_apart.py SIMULATED REAL [--flights 300] [--sigma 10] [--modes raw,smooth]

Windows last two minutes, do not overlap, and lie between an arrival's entry and 30 s before its
landing. No feature holds a position, an altitude, a heading or a time. Folds are by flight.

    raw     The reports as they are: their timing, their columns, and differences of positions.
    smooth  Positions and altitudes only, through one Gaussian filter, on one grid of 10 s.

The figure is the area under the ROC curve (AUC), and 0.5 means alike. Two real airports differ too,
so read it beside such a pair's. One folder, given twice, is halved. Where a recording has no speeds
the import derives them, so the `rep_` features then partly measure the import. Nothing is imported
from atmsim, so that no change to it can change the yardstick.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

WINDOW_S = 120
STEP_S = 10
KT = 1852 / 3600
EARTH_RADIUS_M = 6_371_000


def arrivals(folder, most):
    """For each of a sample of the arrivals, its reports from entry to landing, as arrays."""
    flights = pl.read_parquet(Path(folder) / "flights/*.parquet")
    flights = flights.drop_nulls(["entry_time", "landing_time"]).sort("flight_id")
    flights = flights.sample(min(most, flights.height), seed=0)
    tracks = (
        pl.read_parquet(Path(folder) / "tracks/*.parquet")
        .join(flights.select("flight_id", "entry_time", "landing_time"), on="flight_id")
        .filter(pl.col("timestamp").is_between(pl.col("entry_time"), pl.col("landing_time")))
        .drop_nulls(["latitude", "longitude", "altitude"])
        .sort("flight_id", "timestamp")
    )
    each_flight = tracks.partition_by("flight_id")
    return [as_arrays(track) for track in each_flight if track.height >= 20]


def as_arrays(track):
    def column(name):
        return track[name].cast(pl.Float64).to_numpy()

    times_s = track["timestamp"].dt.epoch("ms").to_numpy() / 1000
    latitude = np.radians(column("latitude"))
    longitude = np.unwrap(np.radians(column("longitude")))
    eastward = np.cumsum(np.diff(longitude) * np.cos(latitude[1:]))
    return {
        "time_s": times_s - times_s[0],
        "x_m": np.insert(eastward, 0, 0) * EARTH_RADIUS_M,
        "y_m": (latitude - latitude[0]) * EARTH_RADIUS_M,
        "altitude_ft": column("altitude"),
        "groundspeed": column("groundspeed"),
        "track": column("track"),
        "vertical_rate": column("vertical_rate"),
    }


def describe(name, values, times_s, is_signed=True):
    """Features of one quantity: its size, how fast it changes, and how rough it is."""
    rates = np.diff(values) / np.diff(times_s)
    variance = rates.std() * rates.std()
    centred = rates - rates.mean()
    sizes = values if is_signed else np.abs(values)
    features = {
        "mean": sizes.mean(),
        "sd": values.std(),
        "min": sizes.min(),
        "max": sizes.max(),
        "median_abs": np.median(np.abs(values)),
        "d_sd": rates.std(),
        "d_max": np.abs(rates).max(),
        "d_median": np.median(np.abs(rates)),
        "rough": np.median(np.abs(np.diff(values, 2))),
        "d_autocorr": (centred[1:] * centred[:-1]).mean() / variance if variance > 0 else 0.0,
    }
    return {f"{name}_{feature}": value for feature, value in features.items()}


def motion_features(times_s, x_m, y_m, altitude_ft):
    steps_s = np.diff(times_s)
    middles_s = (times_s[1:] + times_s[:-1]) / 2
    speed_kt = np.hypot(np.diff(x_m), np.diff(y_m)) / steps_s / KT
    track_rad = np.unwrap(np.arctan2(np.diff(x_m), np.diff(y_m)))
    turn_dps = np.degrees(np.diff(track_rad)) / np.diff(middles_s)
    climb_fpm = np.diff(altitude_ft) / steps_s * 60
    slope_deg = np.degrees(np.arctan2(climb_fpm * 0.00508, speed_kt * KT))
    features = describe("speed", speed_kt, middles_s)
    features |= describe("turn", turn_dps, times_s[1:-1], is_signed=False)
    features |= describe("climb", climb_fpm, middles_s)
    features |= describe("slope", slope_deg, middles_s)
    features["speed_trend"] = (speed_kt[-1] - speed_kt[0]) / (middles_s[-1] - middles_s[0])
    return features


def raw(flight, sigma_s):
    """The features of each window of the reports as they are."""
    all_s = flight["time_s"]
    for start_s in np.arange(30, all_s[-1] - 30 - WINDOW_S, WINDOW_S):
        is_inside = (all_s >= start_s) & (all_s <= start_s + WINDOW_S)
        window = {name: values[is_inside] for name, values in flight.items()}
        times_s = window["time_s"]
        if len(times_s) < 10:
            continue
        steps_s = np.diff(times_s)
        turn_dps = ((np.diff(window["track"]) + 180) % 360 - 180) / steps_s
        features = motion_features(times_s, window["x_m"], window["y_m"], window["altitude_ft"])
        features |= describe("rep_gs", window["groundspeed"], times_s)
        features |= describe("rep_vr", window["vertical_rate"], times_s)
        features |= describe("rep_turn", turn_dps, times_s[1:], is_signed=False)
        for name, column in (
            ("rep_gs", "groundspeed"),
            ("rep_vr", "vertical_rate"),
            ("rep_track", "track"),
            ("altitude", "altitude_ft"),
        ):
            features[f"{name}_repeats"] = (np.diff(window[column]) == 0).mean()
        features["dt_sd_over_median"] = steps_s.std() / np.median(steps_s)
        features["dt_max_over_median"] = steps_s.max() / np.median(steps_s)
        yield features


def smooth(flight, sigma_s):
    """The features of each window of the filtered track. Windows with a gap are left out."""
    times_s = flight["time_s"]
    reach_s = int(3 * sigma_s)
    seconds = np.arange(0, times_s[-1])
    if len(seconds) < 2 * reach_s + WINDOW_S:
        return
    weights = np.exp(-0.5 * (np.arange(-reach_s, reach_s + 1) / sigma_s) ** 2)

    def filtered(name):
        each_second = np.interp(seconds, times_s, flight[name])
        return np.convolve(each_second, weights / weights.sum(), "valid")[::STEP_S]

    x_m, y_m, altitude_ft = map(filtered, ("x_m", "y_m", "altitude_ft"))
    grid_s = seconds[reach_s : len(seconds) - reach_s][::STEP_S]
    steps = WINDOW_S // STEP_S
    for first in range(0, len(grid_s) - steps, steps):
        rows = slice(first, first + steps + 1)
        is_near = (times_s >= grid_s[first] - reach_s) & (times_s <= grid_s[rows][-1] + reach_s)
        if is_near.sum() > 5 and np.diff(times_s[is_near]).max() <= 20:
            yield motion_features(grid_s[rows], x_m[rows], y_m[rows], altitude_ft[rows])


def cross_validate(features, labels, flights, generator):
    """Each window's score from the other folds, and the AUC that each feature loses if shuffled."""
    scores = np.zeros(len(labels))
    losses = np.zeros(features.shape[1])
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0).split(features, labels, flights)
    for fold, (train, test) in enumerate(folds):
        model = HistGradientBoostingClassifier(
            max_iter=100, max_leaf_nodes=15, early_stopping=False
        )
        model.fit(features[train], labels[train])
        scores[test] = model.decision_function(features[test])
        if fold >= 2:
            continue
        auc = roc_auc_score(labels[test], scores[test])
        for column in range(features.shape[1]):
            shuffled = features[test].copy()
            shuffled[:, column] = generator.permutation(shuffled[:, column])
            shuffled_auc = roc_auc_score(labels[test], model.decision_function(shuffled))
            losses[column] += (auc - shuffled_auc) / 2
    return scores, losses


def interval(labels, scores, flights, generator):
    """The AUC's 95 % interval, from resampling whole flights."""
    members = [np.flatnonzero(flights == flight) for flight in np.unique(flights)]
    aucs = []
    for _ in range(100):
        drawn = generator.integers(len(members), size=len(members))
        rows = np.concatenate([members[index] for index in drawn])
        aucs.append(roc_auc_score(labels[rows], scores[rows]))
    return np.percentile(aucs, [2.5, 97.5])


def judge(sides, windows, sigma_s):
    """Print the AUC, and the features that tell the most."""
    rows = []
    labels = []
    flights = []
    for label, side in enumerate(sides):
        for number, flight in enumerate(side):
            for row in windows(flight, sigma_s):
                rows.append(row)
                labels.append(label)
                flights.append(2 * number + label)
    names = list(rows[0])
    features = np.nan_to_num(np.array([list(row.values()) for row in rows]))
    labels = np.array(labels)
    flights = np.array(flights)
    generator = np.random.default_rng(0)
    scores, losses = cross_validate(features, labels, flights, generator)
    low, high = interval(labels, scores, flights, generator)
    print(
        f"{windows.__name__}: AUC {roc_auc_score(labels, scores):.3f} ({low:.3f} to {high:.3f}); "
        f"{(labels == 0).sum()} + {(labels == 1).sum()} windows of {len(set(flights))} flights"
    )
    alone = np.array([abs(roc_auc_score(labels, values) - 0.5) + 0.5 for values in features.T])
    telling = np.concatenate([np.argsort(-alone)[:4], np.argsort(-losses)[:3]])
    for column in dict.fromkeys(telling):
        medians = [np.median(features[labels == label, column]) for label in (0, 1)]
        print(
            f"  {names[column]:22} alone {alone[column]:.3f}  "
            f"AUC lost if shuffled {losses[column]:.3f}  "
            f"medians {medians[0]:.4g} / {medians[1]:.4g}"
        )


def tell_apart(simulated, real, most_flights=300, sigma_s=10, modes=("raw", "smooth")):
    """Print the figures of two dataset folders."""
    sides = [arrivals(folder, most_flights) for folder in (simulated, real)]
    if Path(simulated).resolve() == Path(real).resolve():
        sides = [sides[0][::2], sides[0][1::2]]
    for mode in modes:
        judge(sides, {"raw": raw, "smooth": smooth}[mode], sigma_s)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("simulated")
    parser.add_argument("real")
    parser.add_argument("--flights", type=int, default=300, help="the most from each folder")
    parser.add_argument("--sigma", type=float, default=10, help="of the filter, in seconds")
    parser.add_argument("--modes", default="raw,smooth")
    options = parser.parse_args()
    modes = options.modes.split(",")
    tell_apart(options.simulated, options.real, options.flights, options.sigma, modes)
