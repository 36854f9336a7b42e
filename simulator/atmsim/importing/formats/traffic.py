"""Tables of the traffic library, and our own tracks, which have the same names and units."""

from atmsim.importing.tables import Format

_SIGNATURE = "timestamp icao24 latitude longitude altitude groundspeed track"

EXPORT = Format("traffic", _SIGNATURE)
OWN_TRACKS = Format("atmsim", f"run flight_id {_SIGNATURE} vertical_rate onground")
