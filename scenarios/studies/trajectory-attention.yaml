title: Trajectory by attention
paper: >-
  The attention paper predicts positions one step ahead, on the last fifth of each flight that it trains on. Its 1,657
  flights are not public; ours are simulated, and each input is rebuilt from the past alone. Errors are in degrees and feet.
metrics: ["horizontal_m@*", "rmse_m@*", "*_longitude@*", "*_latitude@*", "*_altitude@*", training_s, microseconds]
gains:
  - {predictor: trajectory.artp, over: trajectory.cnn-lstm, metric: "rmse_m@*", published: 0.2104}
  - {predictor: trajectory.artp, over: trajectory.ss-dlstm, metric: "rmse_m@*", published: 0.3244}
cases:
  - name: as published, one step of 8 s
    source: hongkong-taipei
    set: {duration_h: 336, tasks.trajectory: {horizons_s: 8, by_attribute: true}}
    split: ends
    predictors:
      - {name: trajectory.artp, params: &positions {target: position, steps: 2000}}
      - {name: trajectory.bp, params: *positions}
      - {name: trajectory.lstm, params: *positions}
      - {name: trajectory.ss-dlstm, params: *positions}
      - {name: trajectory.cnn-lstm, params: *positions}
      - trajectory.constant-velocity
  - name: unseen flights
    source: hongkong-taipei
    set: {duration_h: 72, tasks.trajectory.by_attribute: true, training: {runs: 2, duration_h: 168}}
    predictors:
      - {name: trajectory.artp, params: &offsets {steps: 3000}}
      - {name: trajectory.bp, params: *offsets}
      - {name: trajectory.lstm, params: *offsets}
      - {name: trajectory.ss-dlstm, params: *offsets}
      - {name: trajectory.cnn-lstm, params: *offsets}
      - {name: trajectory.residual, params: *offsets}
      - trajectory.imm
      - trajectory.constant-velocity
