# yaml-language-server: $schema=../docs/scenario.schema.json
#
# The conflict paper's closing example. Its table of starting states is lost, so these are ours,
# placed so that the same pairs meet: A with B, and C, E and F with each other.
description: Six aircraft, and the matrix of their conflict probabilities over 6 minutes
duration_h: 0.1
airspace:
  reference: {latitude_deg: 0, longitude_deg: 0}
free_flight:
  flight_min: 7
  manoeuvres: null
  aircraft:
    - {callsign: A, east_nm: -55, north_nm: 30, level_ft: 33000, track_deg: 90, true_speed_kt: 450}
    - {callsign: B, east_nm: -21, north_nm: -2, level_ft: 33000, track_deg: 0, true_speed_kt: 440}
    - {callsign: C, east_nm: -10, north_nm: -25, level_ft: 34000, track_deg: 90, true_speed_kt: 460}
    - {callsign: D, east_nm: 45, north_nm: 38, level_ft: 33000, track_deg: 268, true_speed_kt: 420}
    - {callsign: E, east_nm: 25, north_nm: -57, level_ft: 34000, track_deg: 0, true_speed_kt: 480}
    - {callsign: F, east_nm: 44, north_nm: -1, level_ft: 33500, track_deg: 225, true_speed_kt: 450}
motion: {wind_error_sd_mps: 0}
sensors: {period_s: 1, dropout_share: 0}
tasks:
  conflict: {lookahead_s: 360, nearby_nm: 200, print_matrix: true}
training: {scenario: encounters-straight.yaml}
predictors: [conflict.stacking]
