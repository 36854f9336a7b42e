"""Trade units in SI: multiply to convert to SI, divide to convert back."""

NM = 1852.0
KM = 1000.0
FT = 0.3048
KT = NM / 3600
FPM = FT / 60
G = 9.80665
MINUTE = 60
HOUR = 3600
DAY = 86400
EARTH_RADIUS_M = 6_371_000.0  # For rough distances only.
