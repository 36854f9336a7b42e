"""Labels and probabilities of pairs, against independent answers."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from atmsim import InputError, noise
from atmsim.api import Questions
from atmsim.geometry import Zone
from atmsim.geometry.encounters import closest_approach, entry_probability, fly_pairs, make_pairs
from atmsim.scenario.free_flight import Sigma
from atmsim.units import FT, NM

ZONE = Zone(5 * NM, 2000 * FT)
SIGMA = Sigma().m_per_sqrt_s()


def keys(count):
    return noise.draws(noise.key_of(0, "test"), noise.CHILD, np.arange(count))


def straight(offset_m, own_mps, other_mps, lookahead_s, count=1):
    def rows(vector):
        return np.tile(np.array(vector, float), (count, 1))

    never = np.full(count, np.nan)
    return make_pairs(
        rows(offset_m), lookahead_s, (rows(own_mps), never, never), (rows(other_mps), never, never)
    )


@pytest.mark.parametrize("is_cylinder", [False, True])
@pytest.mark.parametrize("closing_mps", [0, 1.0, -0.5])
def test_a_purely_vertical_case_against_the_first_passage_formula(is_cylinder, closing_mps):
    """With drift μ, P = Φ((μT - a) / s) + exp(2μaT / s²) Φ((-μT - a) / s); s is the spread at T."""
    gap_m, time_s, sd = 300, 400, 10 * np.sqrt(2)
    zone = Zone(5 * NM, 2000 * FT, is_cylinder)
    pairs = straight((0, 0, 2000 * FT + gap_m), (0, 230, 0), (0, 230, -closing_mps), time_s)
    spread, drift = sd * np.sqrt(time_s), closing_mps * time_s
    exact = norm.cdf((drift - gap_m) / spread) + np.exp(2 * closing_mps * gap_m / sd**2) * norm.cdf(
        (-drift - gap_m) / spread
    )
    assert entry_probability(zone, pairs, (0.0, 0.0, 10.0), keys(1), 200_000)[0] == pytest.approx(
        exact, abs=0.004
    )


def fine_step_probability(row, zone, generator, paths=1500, step_s=0.25):
    """Euler steps of each aircraft, against a zone that is wider by Broadie's correction."""
    times_s = np.arange(0, row["lookahead_s"], step_s)
    offset = np.zeros((paths, len(times_s), 3), np.float32)
    for side, sign in (("own", -1), ("other", 1)):
        vx, vy, vz = (row[f"{side}_v{axis}_mps"] for axis in "xyz")
        track = np.arctan2(vx, vy) + np.radians(row[f"{side}_turn_deg"]) * (
            times_s >= row[f"{side}_turn_time_s"]
        )
        along, across, up = (
            generator.standard_normal((3, paths, len(times_s)), np.float32)
            * np.float32(np.array(SIGMA) * step_s**0.5)[:, None, None]
        )
        along += np.hypot(vx, vy) * step_s
        steps = (
            along * np.sin(track) + across * np.cos(track),
            along * np.cos(track) - across * np.sin(track),
            up + vz * step_s,
        )
        offset += sign * (
            np.stack(steps, axis=-1).cumsum(axis=1) + [row[f"{side}_{axis}_m"] for axis in "xyz"]
        )
    flat = np.hypot(offset[..., 0], offset[..., 1]) / zone.radius_m
    up = abs(offset[..., 2]) / zone.half_height_m
    return (
        (
            (np.maximum(flat, up) if zone.is_cylinder else np.hypot(flat, up))
            < 1 + 0.5826 * np.hypot(*SIGMA[:2]) * step_s**0.5 / zone.radius_m
        )
        .any(axis=1)
        .mean()
    )


@pytest.mark.parametrize("shape", ["ellipsoid", "cylinder"])
def test_probabilities_against_an_independent_fine_step_simulation(fly, shape):
    changes = {
        "encounters.sampler": "hard",
        "encounters.pairs": 150,
        "encounters.paths": 20_000,
        "encounters.lookahead_min": [2, 3],
    }
    table = fly("encounters-turning", changes | {"tasks.conflict.zone_shape": shape}).table(
        "encounters"
    )
    rows = table.filter(pl.col("probability").is_between(0.15, 0.85)).head(16).rows(named=True)
    zone, generator = Zone(5 * NM, 2000 * FT, shape == "cylinder"), np.random.default_rng(1)
    errors = np.array(
        [row["probability"] - fine_step_probability(row, zone, generator) for row in rows]
    )
    assert len(errors) == 16
    assert abs(errors).max() < 0.05
    assert abs(errors.mean()) < 0.015


def test_without_noise_the_entry_and_the_least_distance_are_exact():
    pairs = straight((3 * NM, 40 * NM, 0), (0, 200, 0), (0, -200, 0), 600)
    (outcome,), (approach,) = (
        fly_pairs(ZONE, pairs, (0.0, 0.0, 0.0), keys(1)),
        closest_approach(ZONE, pairs),
    )
    assert outcome["distance"] == pytest.approx(approach["distance"]) == 0.6
    assert outcome["entry_s"] == pytest.approx(36 * NM / 400, abs=0.2)
    assert approach["time_s"] == pytest.approx(40 * NM / 400)
    assert approach["spread"] * (5 * NM) ** 2 == pytest.approx(
        [0, 2 * approach["time_s"], 0], abs=1e-6
    )


def test_the_miss_distance_spreads_as_sigma_squared_t():
    pairs = straight((12 * NM, 200 * NM, 0), (0, 230, 0), (0, -230, 0), 900, count=20_000)
    miss_m = fly_pairs(ZONE, pairs, SIGMA, keys(20_000))["distance"] * 5 * NM
    assert miss_m.std() == pytest.approx(SIGMA[1] * np.sqrt(2 * 200 * NM / 460), rel=0.03)


@pytest.mark.parametrize(
    ("sampler", "shares"),
    [
        ("wide", (0.005, 0.004)),
        ("near", (0.08, 0.08)),
        ("aimed", (0.27, 0.58)),
        ("hard", (0.52, 0.53)),
        ("mixed", (0.23, 0.56)),
    ],
)
def test_samplers_give_their_reference_shares_of_conflicts(fly, sampler, shares):
    for name, share in zip(("encounters-straight", "encounters-turning"), shares, strict=True):
        result = fly(name, {"encounters.sampler": sampler, "encounters.paths": 20})
        table = result.table("encounters")
        assert table["conflict"].mean() == result.manifest["traffic"]["conflict_share"]
        assert table["conflict"].mean() == pytest.approx(share, abs=0.001 + 0.03 * np.sqrt(share))
        assert table["probability"].mean() == pytest.approx(table["conflict"].mean(), abs=0.008)
        assert table["conflict"].equals(table["least_distance"] < 1)
        assert (table["first_entry_s"].drop_nulls() > 0).all()
        assert set(table["lookahead_s"]) == set(range(60, 901, 60))


def test_pairs_do_not_depend_on_paths_or_predictors_and_replay_alike(fly):
    small = {"encounters.pairs": 2000}
    plain = fly("encounters-turning", small | {"encounters.paths": 0}).table("encounters")
    live = fly("encounters-turning", small, predictors="conflict.cpa")
    assert plain.drop("probability").equals(live.table("encounters").drop("probability"))
    assert fly(live.folder, predictors="conflict.cpa").records == live.records
    table, found = live.table("encounters"), dict(live.scores.select("metric", "value").rows())
    assert found["brier_floor"] == pytest.approx(
        ((table["probability"] - table["conflict"]) ** 2).mean()
    )
    assert found["accuracy_ceiling"] == pytest.approx(
        ((table["probability"] >= 0.5) == table["conflict"]).mean()
    )


def test_a_plug_in_is_given_the_stored_state_and_turns_and_no_label(fly):
    seen = {}

    class Spy:
        task, stateless = "conflict", True

        def predict(self, questions):
            seen.setdefault(questions["time_s"][0], questions)  # Some are asked again.
            return np.zeros(len(questions))

    table = fly("encounters-turning", {"encounters.pairs": 50}, predictors=Spy).table("encounters")
    asked = Questions.join(list(seen.values()))
    for given, stored in {
        "other_x_m": "other_x_m",
        "north_mps": "own_vy_mps",
        "lookahead_s": "lookahead_s",
        "turn_deg": "own_turn_deg",
        "other_turn_time_s": "other_turn_time_s",
    }.items():
        assert asked[given] == pytest.approx(table[stored].to_numpy(), abs=0.01)
    assert not {"conflict", "probability", "least_distance"} & set(asked.columns)


def test_pairs_refuse_what_they_cannot_serve(fly):
    with pytest.raises(InputError, match="only conflict questions"):
        fly("encounters-straight", predictors="phase.rules")
    huge = {
        "encounters.sampler": "near",
        "tasks.conflict.zone_radius_nm": 30,
        "tasks.conflict.zone_shape": "cylinder",
    }
    with pytest.raises(InputError, match="start inside the zone"):
        fly("encounters-straight", huge)
