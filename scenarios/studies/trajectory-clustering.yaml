title: Trajectory by clustering
paper: >-
  The clustering paper gives one flight's squared error, with no unit, so there is no figure to compare.
  Its month at Mianyang is not public; ours is simulated, on invented routes. Errors are in degrees and feet.
metrics: ["horizontal_m@*", "*_longitude@*", "*_latitude@*", "*_altitude@*", training_s]
cases:
  - name: as published, one step of 4 s
    source: mianyang
    set: {duration_h: 336, tasks.trajectory: {horizons_s: 4, by_attribute: true}}
    split: rows
    predictors: &all [trajectory.cluster, trajectory.imm, trajectory.constant-velocity]
  - name: unseen flights
    source: mianyang
    set: {tasks.trajectory.by_attribute: true, training: {runs: 2, duration_h: 168}}
    predictors: *all
