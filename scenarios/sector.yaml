# yaml-language-server: $schema=../docs/scenario.schema.json
#
# The usual workload of conflict resolution: about 25 flights at once in 10,000 square NM, on one
# level, in still air, with crews that act at once. Nobody separates them unless you name a
# controller. To fly your own list, set `free_flight.per_hour: 0` and give `free_flight.aircraft`.
description: Flights that cross a round sector on one level, with exact reports, for controllers
duration_h: 1
airspace:
  reference: {latitude_deg: 0, longitude_deg: 0}
separation: {radar_nm: 5, vertical_ft: 1000}
free_flight:
  side_nm: 112.84
  per_hour: 114
  levels_ft: [33000, 33000]
  true_speed_kt: [420, 460]
  crossings: {entry_gap_nm: 10, clear_for_s: 120}
  manoeuvres: null
  sigma: {along_nm_per_sqrt_min: 0, across_nm_per_sqrt_min: 0, vertical_ft_per_sqrt_min: 0}
fleet: {airline_habit_sd: 0, technique_sd: 0, reaction_s: 0}
motion: {wind_error_sd_mps: 0}
sensors:
  period_s: 4
  dropout_share: 0
  along_sd_m: 0
  across_sd_m: 0
  altitude_sd_ft: 0
  groundspeed_sd_kt: 0
  track_sd_deg: 0
  vertical_rate_sd_fpm: 0
tasks:
  conflict: {zone_shape: cylinder, zone_half_height_ft: 1000, converging_within_zones: 3}
predictors: [conflict.cpa]
