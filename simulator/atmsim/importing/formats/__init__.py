"""The sources whose exports need no options, with one module for each."""

from atmsim.importing.formats import flightradar24, opensky, readsb, traffic, variflight

TABLE_FORMATS = (
    opensky.HISTORY,
    opensky.STATE_COLUMNS,
    flightradar24.DOWNLOAD,
    flightradar24.GRANULAR,
    flightradar24.ARCHIVE,
    variflight.EXPORT,
    readsb.COLUMNS,
    traffic.OWN_TRACKS,
    traffic.EXPORT,
)
"""A table is in the first of these whose signature it has."""

JSON_FORMATS = (
    readsb.TRACE,
    readsb.SNAPSHOT,
    opensky.STATES,
    opensky.TRACK,
    flightradar24.PLAYBACK,
)
