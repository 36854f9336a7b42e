title: Approach time by four regressions
paper: >-
  The approach-time paper tests on a random fifth of 3,015 real arrivals, which puts neighbours in one queue
  on both sides. Ours are as many, and simulated. Its forest errs by a tenth as much as ours does on real logs.
metrics: [adjusted_r2, mse_min2, mae_s, median_s, p95_s, within_60s]
cases:
  - name: as published
    source: nanjing-march
    set: {duration_h: 226, free_flight: null, tasks.approach.at_entry_only: true}
    split: rows
    test_share: 0.2
    importance: true
    predictors:
      - &ridge {name: approach.ridge, params: {search: true}}
      - &svr {name: approach.svr, params: {search: true}}
      - &forest {name: approach.forest, params: {search: true}}
      - &mlp {name: approach.mlp, params: {search: true}}
    published:
      approach.ridge: {adjusted_r2: 0.5166, mse_min2: 4.11, mae_s: 92.4}
      approach.svr: {adjusted_r2: 0.9844}
      approach.forest: {adjusted_r2: 0.9912, mse_min2: 0.07, mae_s: 10.8}
      approach.mlp: {adjusted_r2: 0.9796}
    published_importance:
      approach.forest:
        {entry state: 0.608, traffic: 0.126, weather: 0.106, airline: 0.088, aircraft: 0.043, airspace: 0.015,
         operating mode: 0.014, controllers: 0.0006}
  - name: unseen days
    source: nanjing-march
    set: {duration_h: 24, free_flight: null, tasks.approach.at_entry_only: true, training: {runs: 1, duration_h: 180}}
    runs: 8
    importance: true
    predictors: [*ridge, *svr, *forest, *mlp, approach.median, approach.queue]
