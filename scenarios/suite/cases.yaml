# The cases of `atmsim bench suite`; see docs/explanation/suite.md.
#
# Labs cite this benchmark by its version. Any change to its data, be it made here, in a scenario
# that it names, or in the simulator, needs a new version and `python -m tools.suite_fingerprint`.
version: 1

groups:
  - name: Nanjing
    tasks: [approach, trajectory, phase]
    source: eastflow
    set:
      start: 2019-03-01T10:00:00+08:00
      duration_h: 3
      controllers: []
      tasks.trajectory.period_s: 60
      training.runs: 12
      training.duration_h: 4
    cases:
      - name: days
        description: Unseen days at Nanjing, under the conditions of the training
        seed: 101
        runs: 12
      - name: busy
        description: Nanjing with 40 % more traffic than in the training
        seed: 102
        runs: 8
        set: {demand.scale: 1.4}
      - name: radar
        description: Nanjing seen by a radar in place of ADS-B, and with noisier flight recorders
        seed: 103
        runs: 8
        set:
          sensors.preset: radar
          sensors.recorder.altitude_sd_ft: 9
          sensors.recorder.pitch_sd_deg: 0.45
          sensors.recorder.speed_sd_kt: 2.1
          sensors.recorder.acceleration_sd_g: 0.012
          sensors.recorder.vertical_rate_sd_fpm: 120

  - name: free flight
    tasks: [conflict]
    source: freeflight
    set:
      duration_h: 1
      controllers: []
      training.runs: 12
      training.duration_h: 1
    cases:
      - name: free-days
        description: Unseen days of free flight, under the conditions of the training
        seed: 201
        runs: 12
      - name: free-busy
        description: Free flight with 50 % more traffic than in the training
        seed: 202
        runs: 8
        set: {demand.scale: 1.5, duration_h: 0.5}
      - name: free-noisy
        description: Free flight seen by a radar that turns half as fast, with twice the errors
        seed: 203
        runs: 8
        set:
          sensors.period_s: 8
          sensors.range_sd_m: 140
          sensors.azimuth_sd_deg: 0.16
          sensors.groundspeed_sd_kt: 8
          sensors.track_sd_deg: 2

  - name: made-up airports
    tasks: [approach, trajectory, phase, conflict]
    source: airports
    set:
      duration_h: 2
      controllers: []
      sensors.recorder: {}
      tasks.trajectory.period_s: 60
      training.runs: 20
      training.duration_h: 2
      training.by_task: {}  # All tasks learn from the same runs.
    cases:
      - name: airports
        description: Made-up airports, none of which is among those of the training
        seed: 301
        runs: 16

  - name: sectors
    tasks: [resolution]
    source: freeflight  # The predictors that a controller consults are trained on this.
    set:
      duration_h: 0.5
      controllers: []
      tasks.conflict.zone_shape: ellipsoid  # As in the cases of the conflict task.
      tasks.conflict.zone_half_height_ft: 2000
      training.runs: 12
      training.duration_h: 1
    cases:
      - name: sector
        description: About 25 flights at once on one level, with exact reports
        source: sector
        seed: 401
        runs: 8
      - name: sector-busy
        description: The same sector with twice the traffic
        source: sector
        seed: 402
        runs: 8
        set: {duration_h: 0.25, demand.scale: 2}
      - name: sector-noisy
        description: The same sector, with errors of 100 m and 2 m/s in each report
        source: sector-noisy
        seed: 403
        runs: 8
      - name: levels
        description: Free flight on many levels, with wind, undeclared turns and a radar
        seed: 404
        runs: 8
