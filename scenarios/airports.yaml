# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Each run draws an airport of its own from its seed; see docs/how-to/airports.md. Nothing in it is real.
# A value that is given here or with --set, such as control.vectoring.share, holds at all of them.
description: Another made-up airport in each run, for training models that work anywhere
start: 2025-01-01T00:00:00Z
duration_h: 5

predictors: [approach.nominal, trajectory.route, phase.rules, conflict.cpa]
training:
  runs: 48
  duration_h: 3
  by_task:
    # Arrival logs come from busy airports, which land closer together and less evenly.
    approach:
      runs_factor: 2
      duration_factor: 2
      set:
        random_airport.load: [0.7, 1.3]
        random_airport.whole_flights_per_hour: 0
        demand.flows.departures: null
        separation.radar_km: 4.6
        separation.wake_scheme: china-2019
        separation.wake_km: {H: {H: 5.6, M: 7.4}}
        control.radar_buffer_km: 0
        control.spacing_sd_s: 22
        control.spacing_skew: 0.6
        control.disturbance_s: 45
        control.disturbed_share: 0.3
        control.pressure: {s_per_arrival: 1.5, usual_ahead: 8}
        control.wind_spacing: {s_per_mps: 1, usual_mps: 10, height_m: 1000}
        tasks.approach.period_s: 200  # A flight's later questions are much alike.
    # Recorded tracks are mostly whole flights, spread over days with other winds and runways.
    trajectory:
      runs_factor: 1.5
      duration_factor: 3
      set:
        random_airport.load: [0.08, 0.4]
        random_airport.whole_flights_per_hour: 7
        random_airport.whole_flight_nm: [140, 380]
        random_airport.velocity_share: 0.35
        weather.persistence_h: 2
        weather.surface_wind.sd_mps: 5
    # Recorders hold whole flights, of which short ones also cruise at more than one level.
    phase:
      set:
        random_airport.load: [0.1, 0.6]
        random_airport.whole_flights_per_hour: 6
        random_airport.whole_flight_nm: [140, 300]
        random_airport.lowest_step_down_m: 3000
        control.crews.A.shortcut_share: 0  # A short cut would pass the step by.

random_airport:
  latitude_deg: [-50, 65]
  elevation_m: [0, 2600]  # most lie near the low end
  load: [0.45, 0.9]  # the peak hour's share of what the runways can take
  whole_flights_per_hour: 3
  whole_flight_nm: [140, 490]
