"""What plug-in controllers did to each flight of a run: its losses, detours and clearances."""

from collections.abc import Callable, Sequence

import numpy as np

from atmsim.compiled import Array
from atmsim.control.hosting import HostedController
from atmsim.control.situations import is_left_to_plug_ins
from atmsim.simulation.traffic import Traffic
from atmsim.units import HOUR
from atmsim.world.separation import Loss
from atmsim.world.world import World


def distances_flown_m(truth: Array, flight_count: int) -> Array:
    """How far each flight goes over the ground in these TRUTH rows."""
    speeds_mps = np.hypot(truth["east_mps"], truth["north_mps"])
    return np.bincount(truth["flight"], speeds_mps, flight_count)


def control_counts(
    world: World,
    flown_m: Array,
    losses: Sequence[Loss],
    plug_ins: Sequence[HostedController],
    without_plug_ins: Callable[[], Traffic],
    is_resequenced: bool,
) -> dict[str, Array]:
    """Columns with a row for each flight of a run that has ended.

    A free flight's detour is measured against the straight way to its exit. That of a flight with
    a route is measured against the same run `without_plug_ins`, which is flown only if need be.
    `flown_m` may be zeros if there is no plug-in, since no flight then has a detour.
    In a run that `is_resequenced`, other flights than the cleared ones differ for that reason too,
    so only the cleared ones are measured.
    """
    flight_count = len(world.flights)
    aircraft = world.states.arrays.aircraft
    has_route = ~world.states.arrays.flights["is_free"]
    clearances = np.zeros(flight_count)
    for plug_in in plug_ins:
        clearances += plug_in.builder.known["clearance_count"]
    extra_s = aircraft["extra_s"].copy()
    extra_m = aircraft["extra_m"].copy()
    if clearances[has_route].any():
        own_end_s, own_flown_m = _fly_to_the_end(without_plug_ins())
        is_measured = has_route & (clearances > 0) if is_resequenced else has_route
        extra_s[is_measured] = (aircraft["end_s"] - own_end_s)[is_measured]
        extra_m[is_measured] = (flown_m - own_flown_m)[is_measured]

    pairs = np.array(list({(loss.flight, loss.other_flight) for loss in losses}), int)
    pairs = pairs.reshape(-1, 2)
    is_counted = is_left_to_plug_ins(world) | (clearances > 0) | (extra_s != 0)
    flown_s = aircraft["end_s"] + 1 - np.array([flight.start_s for flight in world.flights])
    return {
        "flights": is_counted.astype(float),
        "losses": np.bincount(pairs[:, 1], minlength=flight_count).astype(float),
        "has_loss": np.isin(np.arange(flight_count), pairs).astype(float),
        "clearances": clearances,
        "extra_s": extra_s,
        "extra_m": extra_m,
        "direct_s": np.where(is_counted, flown_s - extra_s + _owed_s(world), 0),
        "direct_m": np.where(is_counted, flown_m - extra_m + _owed_m(world), 0),
    }


def _owed_m(world: World) -> Array:
    """How far from its fixed exit each free flight ended. Its detour includes that."""
    aircraft = world.states.arrays.aircraft
    east_m = aircraft["exit_x_m"] - aircraft["x_m"]
    north_m = aircraft["exit_y_m"] - aircraft["y_m"]
    beside_m = east_m * aircraft["exit_north"] - north_m * aircraft["exit_east"]
    owed_m: Array = np.abs(beside_m)
    return owed_m


def _owed_s(world: World) -> Array:
    owed_s: Array = _owed_m(world) / np.maximum(world.states.arrays.aircraft["ground_mps"], 1)
    return owed_s


def _fly_to_the_end(traffic: Traffic) -> tuple[Array, Array]:
    """When each flight ends, and how far it has flown."""
    world = traffic.world
    flown_m = np.zeros(len(world.flights))
    while traffic.unfinished:
        traffic.run_until(world.time_s + HOUR // 4)
        truth, _, _ = world.take_history()
        flown_m += distances_flown_m(truth, len(flown_m))
    traffic.close()
    return world.states.arrays.aircraft["end_s"], flown_m
