"""What the radar draws under the aircraft, in metres east and north."""

from contextlib import suppress
from typing import Any

import numpy as np

from atmsim.errors import InputError
from atmsim.importing.airports import find_airport
from atmsim.reporting.material import Material
from atmsim.units import NM


def chart(material: Material, run: int) -> dict[str, Any]:
    airspace = material.scenario.airspace
    frame = material.frame
    imported = material.manifest.get("import", {})
    runways = []
    for each in airspace.runways.values():
        start_m, heading_rad = each.in_frame(frame), np.radians(each.heading_deg)
        runways.append(
            [
                start_m.tolist(),
                (
                    start_m + each.length_m * np.array([np.sin(heading_rad), np.cos(heading_rad)])
                ).tolist(),
            ]
        )
    with suppress(InputError):
        for strip in find_airport(imported["airport"]).runways if imported.get("airport") else ():
            runways.append(
                [
                    [end.imag, end.real]
                    for end in (
                        strip.threshold_m,
                        strip.threshold_m + strip.length_m * strip.direction,
                    )
                ]
            )
    points = material.located(material.table("routes").filter(run=run).collect())
    in_use = material.flights.filter(run=run)["planned_route"].drop_nulls().unique().to_list()
    routes = points.filter(points["route"].is_in(in_use))
    return {
        "runways": runways,
        "routes": [each.select("x_m", "y_m").rows() for each in routes.partition_by("route")],
        "fixes": routes.drop_nulls("fix")
        .unique("fix", maintain_order=True)
        .select("fix", "x_m", "y_m")
        .rows(),
        "areas": [
            {"name": name, "outline": [corner.in_frame(frame).tolist() for corner in area.outline]}
            for name, area in airspace.areas.items()
        ],
        "ring_m": (imported.get("ring_nm") or 0) * NM,
        "zone_m": material.scenario.tasks.conflict.zone_radius_nm * NM,
    }
