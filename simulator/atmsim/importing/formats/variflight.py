"""VariFlight's CSV export of one flight. Its latitude and longitude headers are swapped."""

from atmsim.importing.tables import Format

EXPORT = Format(
    "VariFlight",
    "fnum height angle",
    headers={"altitude": "height", "groundspeed": "speed", "track": "angle"},
    units={"altitude": "m", "groundspeed": "km/h"},
)
