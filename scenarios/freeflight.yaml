# yaml-language-server: $schema=../docs/scenario.schema.json
description: A free-flight sector with undeclared turns, speed bias, wind and sensor noise
duration_h: 12
airspace:
  semicircular_rule: true
  reference: {latitude_deg: 31.743333, longitude_deg: 118.863333}
free_flight:
  side_nm: 200
  present: 50
  per_hour: 150
  levels_ft: [29000, 39000]
  manoeuvres: {leg_min: [4, 12], widest_turn_deg: 60, declared_share: 0.5, level_change_share: 0.3}
fleet:
  type_shares: {A320: 45, B738: 40, A333: 15}
motion: {wind_error_sd_mps: 3, wind_error_time_s: 300}
weather:
  winds_aloft:
    - {height_m: 8000, from_deg: 270, speed_mps: 25, sd_mps: 8}
    - {height_m: 12000, from_deg: 270, speed_mps: 40, sd_mps: 10}
sensors:  # One radar in the middle of the sector
  preset: radar
  groundspeed_bias_sd_kt: 8
tasks:
  conflict: {nearby_nm: 15, nearby_ft: 4500, converging_within_zones: 3}
training: {runs: 4}
predictors: [conflict.cpa, conflict.analytic, conflict.stacking, conflict.boosted]
