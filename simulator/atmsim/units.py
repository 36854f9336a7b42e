"""Aviation units, as their values in SI. Multiply to convert to SI, and divide to convert back.

>>> 5 * NM  # Five nautical miles, in metres.
9260.0
>>> round(128.6 / KT)  # A speed in metres a second, in knots.
250
>>> round(1500 * FPM, 2)  # 1,500 feet a minute, in metres a second.
7.62
"""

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
