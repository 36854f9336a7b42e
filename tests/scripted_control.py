"""Small scenarios and controllers whose outcome is known, for the tests of plug-in control."""

from pathlib import Path

from atmsim.api import clearances

EXAMPLE = f"{Path(__file__).parents[1] / 'examples/my_controller.py'}:Sidestep"


def straight(callsign, start_nm, exit_nm, **more):
    """A row of `free_flight.aircraft`, at 450 kt."""
    return {
        "callsign": callsign,
        "east_nm": start_nm[0],
        "north_nm": start_nm[1],
        "exit_east_nm": exit_nm[0],
        "exit_north_nm": exit_nm[1],
        "level_ft": 33_000,
        "true_speed_kt": 450,
    } | more


def listed(*aircraft):
    """The overrides that leave only these flights in the scenario `sector`."""
    return {"free_flight.per_hour": 0, "free_flight.aircraft": list(aircraft)}


# Flights 0 and 1 meet head on after 400 s. Flights 2 and 3 do the same, 50 NM to the north.
TWO_PAIRS = listed(
    straight("A", (-50, 0), (50, 0)),
    straight("B", (50, 0), (-50, 0)),
    straight("C", (-50, 50), (50, 50)),
    straight("D", (50, 50), (-50, 50)),
)

CROSSING_AIRWAYS = {
    "duration_h": 1,
    "separation": {"radar_km": 9.26, "vertical_m": 304.8},
    "airspace": {
        "reference": {"latitude_deg": 45, "longitude_deg": 10},
        "fixes": {
            "W": {"latitude_deg": 45, "longitude_deg": 8.3},
            "E": {"latitude_deg": 45, "longitude_deg": 11.7},
            "S": {"latitude_deg": 43.8, "longitude_deg": 10},
            "N": {"latitude_deg": 46.2, "longitude_deg": 10},
        },
        "routes": {
            "east": {"stream": "east", "levels_m": 10_668, "fixes": ["W", "E"]},
            "north": {"stream": "north", "levels_m": 10_668, "fixes": ["S", "N"]},
        },
    },
    "demand": {"flows": {"all": {"per_hour": 36, "stream_shares": {"east": 1, "north": 1}}}},
}


class Scripted:
    """Gives each list of clearances so many seconds after its first call, and keeps what it saw."""

    period_s = 10

    def __init__(self, script=None, predictors=()):
        self.script = script or {}
        self.predictors = predictors
        self.seen = []

    def clearances(self, situation):
        self.seen.append(situation)
        return self.script.get(situation.time_s - self.seen[0].time_s, [])


def dogleg_of_flight_0():
    """It takes flight 0 round flight 1 of TWO_PAIRS."""
    return Scripted({200: [clearances.heading(0, 120)], 400: [clearances.resume(0)]})


def score(result, metric):
    return result.control.filter(metric=metric)["value"].item()
