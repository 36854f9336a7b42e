# yaml-language-server: $schema=../docs/scenario.schema.json
description: Pairs in straight flight, as in the conflict paper
airspace:
  reference: {latitude_deg: 0, longitude_deg: 0}
encounters:
  pairs: 20000
  sampler: aimed  # or near, wide, hard, mixed
  paths: 1000
predictors: [conflict.cpa, conflict.analytic, conflict.stacking]
