title: Conflict detection by Stacking
paper: >-
  The conflict paper's test has 100 rows. It gives neither its sampler nor its noise, so both are our
  reading: `mixed` has the shares of conflicts that the paper's rates imply.
metrics: [accuracy, false_alarm_rate, miss_rate, accuracy_ceiling]
cases:
  - name: straight, as published
    source: encounters-straight
    set: {encounters.sampler: mixed, encounters.pairs: 100}
    predictors: &papers
      - {name: conflict.knn, params: &sizes {features: raw, base_rows: 2000, meta_rows: 300, calibration_rows: 300}}
      - {name: conflict.naive-bayes, params: *sizes}
      - {name: conflict.mlp, params: *sizes}
      - {name: conflict.svm, params: *sizes}
      - {name: conflict.stacking, params: *sizes}
    published:
      conflict.stacking: {accuracy: 0.97, false_alarm_rate: 0.0405, miss_rate: 0}
  - name: turning, as published
    source: encounters-turning
    set: {encounters.sampler: mixed, encounters.pairs: 100}
    predictors: *papers
    published:
      conflict.stacking: {accuracy: 0.91, false_alarm_rate: 0.225, miss_rate: 0}
  - name: straight, 20,000 unseen pairs
    source: encounters-straight
    set: {encounters.sampler: mixed}
    predictors: &both
      - {name: conflict.stacking, label: the paper's features, params: *sizes}
      - conflict.stacking
      - conflict.analytic
  - name: turning, 20,000 unseen pairs
    source: encounters-turning
    set: {encounters.sampler: mixed}
    predictors: *both
