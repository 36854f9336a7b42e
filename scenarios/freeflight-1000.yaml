# yaml-language-server: $schema=../docs/scenario.schema.json
description: The speed benchmark's 1,000 aircraft, with converging pairs asked about each second
duration_h: 0.25
airspace:
  reference: {latitude_deg: 31.742, longitude_deg: 118.862}
free_flight:
  present: 1000
  side_nm: 632  # One aircraft in 400 square NM
  flight_min: 20
  levels_ft: [20000, 34000]
  true_speed_kt: [375, 465]  # 280 kt calibrated, at those levels
  manoeuvres: {leg_min: [3.2, 4], widest_turn_deg: 40, level_change_share: 0.67}  # Legs of 25 NM
tasks:
  conflict: {period_s: 1, lookahead_s: 300, nearby_nm: 0, converging_within_zones: 1.5}  # 7.5 NM, 3,000 ft
training: {duration_h: 0.25}
predictors: [conflict.cpa]
