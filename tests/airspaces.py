"""Scenarios for tests: a plain small one, and random awkward ones."""

import numpy as np
import pyproj
import yaml

GEOD = pyproj.Geod(ellps="WGS84")
NM = 1852


def position(origin, bearing_deg, distance_nm):
    longitude, latitude, _ = GEOD.fwd(
        origin["longitude_deg"], origin["latitude_deg"], bearing_deg, distance_nm * NM
    )
    return {"latitude_deg": round(latitude, 6), "longitude_deg": round(longitude, 6)}


def save(folder, scenario, name="scenario.yaml"):
    path = folder / name
    path.write_text(yaml.safe_dump(scenario), encoding="utf-8")
    return path


def straight_in():
    """One runway facing north, one route from 40 NM south, no wind, no noise in the crews."""
    centre = {"latitude_deg": 47.0, "longitude_deg": 8.0}
    return {
        "start": "2019-03-01T00:00Z",
        "duration_h": 1,
        "airspace": {
            "reference": centre,
            "runways": {"36": {**centre, "heading_deg": 0, "length_m": 3000, "elevation_m": 0}},
            "fixes": {"GATE": position(centre, 180, 40), "MID": position(centre, 180, 25)},
            "holds": {"MID": {"lowest_m": 1800, "highest_m": 3000}},
            "routes": {
                "SOUTH": {
                    "stream": "south",
                    "lands": "36",
                    "levels_m": 3000,
                    "speed_kt": 250,
                    "speed_sd_kt": 0,
                    "fixes": ["GATE", "MID"],
                    "holds": ["MID"],
                }
            },
        },
        "demand": {"flights": [{"time": "2019-03-01T00:10Z", "stream": "south"}]},
        "fleet": {"airline_habit_sd": 0, "technique_sd": 0},
        "control": {"go_arounds_per_1000": 0},
    }


def awkward(seed):
    """Very short legs, reversals, strong wind, and airports at odd places and heights."""
    rng = np.random.default_rng(seed)

    def uniform(low, high):
        return float(rng.uniform(low, high))

    latitude, longitude = [(10, 179.9), (-45, -70), (62, 25), (-17, -179.95)][seed % 4]
    centre = {"latitude_deg": latitude, "longitude_deg": longitude}
    elevation_m, heading = [0, 2440, 400][seed % 3], uniform(0, 360)
    lowest_level_m = 300 * round(elevation_m / 300)
    runway = {"heading_deg": heading, "length_m": uniform(2500, 4000), "elevation_m": elevation_m}
    runways = {"A": centre | runway}
    if rng.random() < 0.6:
        runways["B"] = position(centre, heading + 90, uniform(0.2, 1.5)) | runway
    fixes, routes, holds = {}, {}, {}

    def wander(name, start, end):
        """Fixes from `start` toward `end`, with a very short leg and a reversal among them."""
        here, names = start, []
        for index, move in enumerate(
            ["far", *rng.permutation(["far", "short", "back", "far"]), ""]
        ):
            names.append(f"{name}{index}")
            fixes[names[-1]] = here
            toward, _, left_m = GEOD.inv(*reversed(here.values()), *reversed(end.values()))
            turn, length_nm = {
                "short": (uniform(-120, 120), uniform(0.1, 1)),
                "back": (uniform(150, 210), uniform(1, 6)),
            }.get(move, (uniform(-35, 35), max(left_m / NM / 3, 4)))
            here = position(here, toward + turn, length_nm)
        return names

    for index in range(rng.integers(2, 5)):
        start = position(centre, uniform(0, 360), uniform(35, 60))
        names = wander(f"IN{index}-", start, position(centre, heading + 180, 14))
        level_m = lowest_level_m + 300 * int(rng.integers(9, 16))
        routes[f"IN{index}"] = {
            "stream": f"in{index}",
            "lands": "A",
            "levels_m": level_m,
            "fixes": names,
        }
        if rng.random() < 0.8:
            holds[names[1]] = {
                "lowest_m": lowest_level_m + 1800,
                "highest_m": level_m,
                "turn": str(rng.choice(["left", "right"])),
            }
            routes[f"IN{index}"]["holds"] = [names[1]]
    for index in range(2):
        names = wander(
            f"OUT{index}-", position(centre, heading, 7), position(centre, uniform(0, 360), 50)
        )
        routes[f"OUT{index}"] = {
            "stream": f"out{index}",
            "departs": list(runways)[-1],
            "levels_m": lowest_level_m + 5400,
            "fixes": names,
        }

    def flow(prefix, per_hour):
        streams = [
            route["stream"] for route in routes.values() if route["stream"].startswith(prefix)
        ]
        return {"per_hour": per_hour, "stream_shares": dict.fromkeys(streams, 1)}

    return {
        "seed": seed,
        "duration_h": 2,
        "airspace": {
            "reference": centre,
            "runways": runways,
            "fixes": fixes,
            "routes": routes,
            "holds": holds,
        },
        "demand": {"flows": {"in": flow("in", uniform(5, 36)), "out": flow("out", uniform(3, 18))}},
        "fleet": {"type_shares": {"A320": 5, "B738": 3, "B744": 1, "A388": 0.3, "C550": 0.7}},
        "control": {"spacing_s": uniform(80, 150), "go_arounds_per_1000": 0},
        "weather": {
            "surface_wind": {
                "from_deg": (heading + uniform(-70, 70)) % 360,
                "speed_mps": uniform(0, 18),
                "sd_mps": 2,
            },
            "winds_aloft": [
                {
                    "height_m": 3000,
                    "from_deg": uniform(0, 360),
                    "speed_mps": uniform(10, 45),
                    "sd_mps": 4,
                }
            ],
        },
    }
