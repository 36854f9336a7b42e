title: Flight phase by a tree and a forest
paper: >-
  The flight-phase paper divides the frames of one real flight at random, so neighbouring frames land on both
  sides. Ours are simulated flights from Hong Kong to Taipei, recorded once a second.
metrics: [accuracy, recall_takeoff, recall_climb, recall_cruise, recall_descent, recall_landing, flips_per_flight, microseconds]
cases:
  - name: as published
    source: hongkong-taipei
    set:
      duration_h: 1
      demand: {flows: {}, flights: [{time: "2021-03-01T00:10+08:00", stream: to-taipei, typecode: A321}]}
      sensors.period_s: 1
      tasks.phase.period_s: 1
    split: rows
    test_share: 0.5
    predictors: [phase.tree, phase.forest]
    published:
      phase.forest: {recall_cruise: 0.9901}
  - name: unseen flights
    source: hongkong-taipei
    set: {duration_h: 24, sensors.period_s: 1, tasks.phase.period_s: 1, training: {runs: 1, duration_h: 24}}
    predictors: [phase.tree, phase.forest, phase.sequence, phase.rules]
