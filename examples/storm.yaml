# The afternoon of docs/how-to/storms.md: a cell drifts over the entry from the south-east.
extends: eastflow
description: Three hours at Nanjing, with a storm cell on the south-eastern entry
start: 2019-03-01T12:00:00+08:00
duration_h: 3
predictors: []
free_flight: null
weather:
  storms:
    SOUTH:
      start: "12:45"
      duration_min: 90
      latitude_deg: 31.2
      longitude_deg: 119.35
      radius_km: 14
      toward_deg: 20
      speed_kt: 10
      turn_deg_per_h: -40
