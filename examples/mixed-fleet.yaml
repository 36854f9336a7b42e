# The traffic of docs/how-to/sequence.md, in which the order of landings matters.
extends: eastflow
description: Arrivals near capacity, of which 40 % are heavy, 40 % medium and 20 % light
duration_h: 8
predictors: []
free_flight: null
demand:
  flows:
    arrivals: {per_hour: 27}
    departures: null
fleet:
  type_shares: {A333: 20, B789: 20, A320: 20, B738: 20, C25A: 10, C550: 10}
control:
  spacing_s: 60  # Below every minimum, so that the minima decide the intervals.
