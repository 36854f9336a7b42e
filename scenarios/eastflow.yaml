# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Nanjing Lukou (ZSNJ). Not for navigation. docs/how-to/scenarios.md names the sources.
#   [C] a community copy of published data: the procedures are those of 2025-26
#   [P] from the approach-time paper or China's air traffic rules
#   [E] an estimate
description: A March day at Nanjing in east flow, landing on 07 and departing from 06
start: 2019-03-01T00:00:00+08:00
duration_h: 24
seed: 1

predictors:
  [approach.forest, approach.queue, trajectory.cluster, phase.forest, phase.sequence, conflict.cpa, conflict.stacking]
training: {runs: 3}

sensors:
  preset: adsb
  recorder: {}

free_flight:  # Our invention: pairs that pass near each other, well above the terminal area
  encounters_per_hour: 4
  flight_min: 12
  side_nm: 80
  levels_ft: [27000, 37000]

tasks:
  conflict: {converging_within_zones: 2}

runway_use:
  preference: [east]

demand:
  day_to_day_sd: 0.03  # [E]
  flows:
    arrivals:  # [E] 320 a day; shares from the bearings of the airline routes into Nanjing
      per_hour: [17, 11, 5, 2, 1, 1, 1, 3, 8, 14, 17, 19, 20, 19, 18, 18, 18, 19, 18, 17, 17, 18, 19, 20]
      stream_shares: {north: 28, west: 33, south-east: 35, east: 2, north-east: 2}
    departures:  # [E] as many as arrivals, with a morning wave
      per_hour: [4, 3, 3, 3, 2, 3, 14, 24, 23, 18, 16, 17, 18, 18, 18, 18, 17, 17, 17, 16, 16, 15, 12, 8]
      stream_shares: {to-north: 28, to-west: 33, to-south-east: 35, to-east: 4}

fleet:
  type_shares:  # [E] for March 2019
    {A320: 39, A321: 9, A319: 4, A20N: 3, B738: 35, B737: 3, B734: 1, E190: 2, B752: 1, A333: 1.5, A332: 0.5, B788: 0.5, B744: 0.5}
  airline_shares:  # [C] from one day of 2026; OTH stands for 25 small airlines
    {CES: 23.6, CSN: 13.9, CSZ: 10.7, DKH: 9.4, CYZ: 7.1, CHH: 4.7, CSC: 3.2, CCA: 3.2, CXA: 3.2,
     CDG: 2.1, CBJ: 2.1, CQH: 2.1, JYH: 1.1, OTC: 1.1, OTH: 12.4}
  types:
    B752: {wake: H}  # [P] China counts a leading 757 as heavy

motion: {wind_error_sd_mps: 2.5, eddy_sd_mps: 0.9}  # [E]

control:
  spacing_s: 120  # [E]
  vectoring: {share: 0.9, final_nm: 10.5, departure_direct_share: 0.5}  # [E]
  longest_vector_nm: 20  # [E]
  stepped_share: 0.4  # [E]
  early_descent_nm: 4.5  # [E]
  descent_variation: 1.7  # [E]
  speed_schedule:  # [E]
    [{to_go_nm: 21, speed_kt: 220}, {to_go_nm: 13, speed_kt: 180}, {to_go_nm: 7, speed_kt: 160}]
  crews:  # [E]
    A: {spacing_offset_s: -4, shortcut_share: 0.8}
    B: {spacing_offset_s: 0, shortcut_share: 0.6}
    C: {spacing_offset_s: 3, shortcut_share: 0.5}
    D: {spacing_offset_s: 1, shortcut_share: 0.7}
    E: {spacing_offset_s: 0, shortcut_share: 0.7}

weather:  # [E] March
  surface_wind: {from_deg: 85, speed_mps: 2.6, sd_mps: 1.4}
  winds_aloft:
    - {height_m: 3000, from_deg: 270, speed_mps: 10, sd_mps: 4}
    - {height_m: 6000, from_deg: 270, speed_mps: 25, sd_mps: 6}
  wind_area_sd_mps: 1.5
  qnh_hpa: 1019
  qnh_sd_hpa: 6
  visibility_km: 6.5
  visibility_log_sd: 0.75
  rain_share: 0.12

airspace:
  semicircular_rule: true
  utc_offset_h: 8
  reference: {latitude_deg: 31.743333, longitude_deg: 118.863333}  # [C]

  runways:  # [C]
    "06": {latitude_deg: 31.733589, longitude_deg: 118.845878, heading_deg: 58, length_m: 3600, elevation_m: 13}
    "24": {latitude_deg: 31.750794, longitude_deg: 118.878094, heading_deg: 238, length_m: 3600, elevation_m: 12}
    "07": {latitude_deg: 31.713511, longitude_deg: 118.848111, heading_deg: 58, length_m: 3600, elevation_m: 13}
    "25": {latitude_deg: 31.730711, longitude_deg: 118.880325, heading_deg: 238, length_m: 3600, elevation_m: 12}

  configurations:  # [P]
    east: {land: ["07"], depart: ["06"]}
    west: {land: ["25"], depart: ["24"]}

  # Fixes and their order are [C]. Of an arrival's `levels_m`, the one listed most is the handover
  # level [C]; the others are [E]. Levels and speeds at fixes are [C], read as "at" and rounded to
  # metric levels [E]. Entry speeds and spreads, holds, short cuts and the levels of departures are [E].
  routes:
    OF71F:
      stream: north
      lands: "07"
      levels_m: [5700, 6000, 6000, 6000]
      speed_kt: 280
      <<: &entries {entry_spread_nm: 0.7, descending_share: 0.6, level_sd_m: 200}
      fixes: [OF, AKSIG, {fix: NJ120, level_m: 3600}, {fix: NJ119, level_m: 3000},
              {fix: NJ118, level_m: 2700}, {fix: XOGAX, level_m: 2100},
              {fix: NJ116, level_m: 1800, speed_kt: 210}, NJ110, {fix: NJ109, level_m: 900},
              {fix: NJ106, level_m: 700}, FI07]
      holds: [NJ120, NJ118]
      shortcuts: [{leave: NJ118, rejoin: NJ110}, {leave: NJ119, rejoin: NJ110}]
    HFE71F:
      stream: west
      lands: "07"
      entry: OREVO
      levels_m: [2700, 2700, 2700, 3000]
      speed_kt: 245
      <<: *entries
      fixes: [HFE, LEGIV, OREVO, {fix: NJ114, level_m: 1200, speed_kt: 210}, {fix: NJ111, level_m: 1200},
              {fix: NJ109, level_m: 900}, {fix: NJ106, level_m: 700}, FI07]
      holds: [NJ114]
      shortcuts: [{leave: OREVO, rejoin: NJ109}]
    KAK71F:
      stream: south-east
      lands: "07"
      entry_abeam: TAPEN
      levels_m: [3900, 4200, 4200, 4200, 4500]
      speed_kt: 275
      <<: *entries
      fixes: [KAKIS, GOSRO, {fix: SNQ, level_m: 1800, speed_kt: 210}, {fix: NJ112, level_m: 900},
              {fix: NJ106, level_m: 700}, FI07]
      holds: [GOSRO]
      shortcuts: [{leave: GOSRO, rejoin: NJ112}]
    ESB71F:
      stream: east
      lands: "07"
      levels_m: [4500, 4500, 4800]
      speed_kt: 275
      <<: *entries
      fixes: [ESBAG, {fix: SNQ, level_m: 1800, speed_kt: 210}, {fix: NJ112, level_m: 900},
              {fix: NJ106, level_m: 700}, FI07]
      holds: [SNQ]
      shortcuts: [{leave: ESBAG, rejoin: NJ112}]
    ZJ71F:
      stream: north-east
      lands: "07"
      levels_m: [3600]
      speed_kt: 265
      <<: *entries
      fixes: [ZJ, NJ115, {fix: SNQ, level_m: 1800, speed_kt: 210}, {fix: NJ112, level_m: 900},
              {fix: NJ106, level_m: 700}, FI07]
      holds: [NJ115]
    OF52F:
      stream: north
      lands: "25"
      levels_m: [5700, 6000, 6000, 6000]
      speed_kt: 280
      <<: *entries
      fixes: [OF, {fix: NJ214, level_m: 3600}, {fix: NJ213, level_m: 3000}, {fix: NJ212, level_m: 2700},
              {fix: MLJ, level_m: 2100, speed_kt: 230}, NJL, NJ216,
              {fix: NJ210, level_m: 1200, speed_kt: 210}, {fix: NJ208, level_m: 900},
              {fix: NJ206, level_m: 600}, FI25]
      holds: [NJ214, NJ212]
      shortcuts: [{leave: MLJ, rejoin: NJ210}]
    OF54F:
      stream: north
      share: 2  # [E]
      lands: "25"
      levels_m: [5700, 6000, 6000, 6000]
      speed_kt: 280
      <<: *entries
      fixes: [OF, {fix: NJ214, level_m: 3600}, {fix: NJ213, level_m: 3000}, {fix: NJ212, level_m: 2700},
              {fix: MLJ, level_m: 2100, speed_kt: 230}, {fix: NJ209, level_m: 1200, speed_kt: 210},
              {fix: NJ208, level_m: 900}, {fix: NJ206, level_m: 600}, FI25]
      holds: [NJ214, NJ212]
      shortcuts: [{leave: NJ212, rejoin: NJ209}]
    HFE52F:
      stream: west
      lands: "25"
      entry: SUNBO
      levels_m: [4200, 4500, 4500, 4500]
      speed_kt: 275
      <<: *entries
      fixes: [HFE, SUNBO, VEMEX, NJ217, NJL, NJ216, {fix: NJ210, level_m: 1200, speed_kt: 210},
              {fix: NJ208, level_m: 900}, {fix: NJ206, level_m: 600}, FI25]
      holds: [VEMEX]
      shortcuts: [{leave: NJ217, rejoin: NJ210}]
    HFE54F:
      stream: west
      share: 2  # [E]
      lands: "25"
      entry: SUNBO
      levels_m: [4200, 4500, 4500, 4500]
      speed_kt: 275
      <<: *entries
      fixes: [HFE, SUNBO, VEMEX, {fix: MLJ, level_m: 2100}, {fix: NJ209, level_m: 1200, speed_kt: 210},
              {fix: NJ208, level_m: 900}, {fix: NJ206, level_m: 600}, FI25]
      holds: [VEMEX]
      shortcuts: [{leave: VEMEX, rejoin: NJ209}]
    KAK52F:
      stream: south-east
      lands: "25"
      entry_abeam: TAPEN
      levels_m: [3900, 4200, 4200, 4200, 4500]
      speed_kt: 275
      <<: *entries
      fixes: [KAKIS, {fix: NJ219, level_m: 1800}, {fix: NJ210, level_m: 1200, speed_kt: 210},
              {fix: NJ208, level_m: 900}, {fix: NJ206, level_m: 600}, FI25]
      holds: [NJ219]
    ESB52F:
      stream: east
      lands: "25"
      levels_m: [4500, 4500, 4800]
      speed_kt: 275
      <<: *entries
      fixes: [ESBAG, {fix: NJ215, level_m: 1800}, {fix: NJ210, level_m: 1200, speed_kt: 210},
              {fix: NJ208, level_m: 900}, {fix: NJ206, level_m: 600}, FI25]
      holds: [NJ215]
    ZJ52F:
      stream: north-east
      lands: "25"
      levels_m: [3600]
      speed_kt: 265
      <<: *entries
      fixes: [ZJ, NJ115, {fix: NJ210, level_m: 1200, speed_kt: 210}, {fix: NJ208, level_m: 900},
              {fix: NJ206, level_m: 600}, FI25]
      holds: [NJ115]
      shortcuts: [{leave: NJ115, rejoin: NJ208}]
    # Departures end where they leave the terminal area; the westbound ones go on to HFE.
    OF61X: {stream: to-north, departs: "06", levels_m: [4800, 5400], fixes: [NJ411, NJ412, MLJ, NJ213, NJ214, OF]}
    HFE61X: {stream: to-west, departs: "06", levels_m: [5400, 6000], fixes: [NJ411, NJ412, MLJ, VEMEX, SUNBO]}
    TES61X: {stream: to-south-east, departs: "06", levels_m: [5700, 6000], fixes: [NJ501, SNQ, NJ406, TESIG]}
    ESB61X: {stream: to-east, departs: "06", levels_m: [3900], fixes: [NJ501, NJ407, ESBAG]}
    OF42X: {stream: to-north, departs: "24", levels_m: [4800, 5400], fixes: [NJ506, XOGAX, NJ118, NJ119, NJ120, AKSIG, OF]}
    HFE42X: {stream: to-west, departs: "24", levels_m: [5400, 6000], fixes: [NJ506, NJ507, OREVO]}
    TES42X: {stream: to-south-east, departs: "24", levels_m: [5700, 6000], fixes: [NJ503, SNQ, NJ406, TESIG]}
    ESB42X: {stream: to-east, departs: "24", levels_m: [3900], fixes: [NJ503, SNQ, ESBAG]}

  holds:  # [E] no published holds were found
    NJ120: {turn: right, speed_kt: 220, lowest_m: 3600, highest_m: 6000}
    NJ118: {turn: right, speed_kt: 220, lowest_m: 2700, highest_m: 4200}
    NJ114: {turn: right, speed_kt: 210, lowest_m: 1500, highest_m: 3000}
    GOSRO: {turn: right, speed_kt: 220, lowest_m: 2700, highest_m: 4500}
    SNQ: {turn: left, speed_kt: 210, lowest_m: 1800, highest_m: 3600}
    NJ115: {turn: right, speed_kt: 220, lowest_m: 2400, highest_m: 4200}
    NJ214: {turn: left, speed_kt: 220, lowest_m: 3600, highest_m: 6000}
    NJ212: {turn: right, speed_kt: 220, lowest_m: 2700, highest_m: 4200}
    VEMEX: {turn: left, speed_kt: 220, lowest_m: 3300, highest_m: 4500}
    NJ219: {turn: right, speed_kt: 210, lowest_m: 1800, highest_m: 4500}
    NJ215: {turn: right, speed_kt: 210, lowest_m: 1800, highest_m: 4500}

  areas:
    ZSR001:  # [C]; its hours are [E]
      top_m: 5030
      active: [{start: "08:00", end: "18:00", share_of_days: 0.5}]
      outline:
        - {latitude_deg: 31.95, longitude_deg: 119.1667}
        - {latitude_deg: 31.9667, longitude_deg: 118.9167}
        - {latitude_deg: 32.0833, longitude_deg: 118.9167}
        - {latitude_deg: 32.0833, longitude_deg: 119.0833}
    ZSR002:  # [C]; its hours are [E]
      top_m: 11000
      active: [{start: "08:00", end: "18:00", share_of_days: 0.5}]
      outline:
        - {latitude_deg: 32.25, longitude_deg: 117.8333}
        - {latitude_deg: 32.5833, longitude_deg: 117.8333}
        - {latitude_deg: 32.5833, longitude_deg: 118.3333}
        - {latitude_deg: 32.25, longitude_deg: 118.3333}
    EXERCISE:  # [E] our invention: it stands for the paper's military activity, across the north routes
      kind: military
      top_m: 7000
      active: [{start: "09:00", end: "12:00", share_of_days: 0.3}, {start: "14:00", end: "17:00", share_of_days: 0.3}]
      outline:
        - {latitude_deg: 32.43, longitude_deg: 118.5}
        - {latitude_deg: 32.45, longitude_deg: 118.7}
        - {latitude_deg: 32.37, longitude_deg: 118.72}
        - {latitude_deg: 32.35, longitude_deg: 118.52}

  fixes:  # [C]
    AKSIG: {latitude_deg: 32.50000, longitude_deg: 118.53308}
    ESBAG: {latitude_deg: 31.62028, longitude_deg: 119.67306}
    FI07: {latitude_deg: 31.66625, longitude_deg: 118.75973}
    FI25: {latitude_deg: 31.78228, longitude_deg: 118.97707}
    GOSRO: {latitude_deg: 31.55667, longitude_deg: 119.22197}
    HFE: {latitude_deg: 31.77475, longitude_deg: 117.30167}
    KAKIS: {latitude_deg: 30.48308, longitude_deg: 120.14667}
    LEGIV: {latitude_deg: 31.60808, longitude_deg: 117.57500}
    MLJ: {latitude_deg: 31.84475, longitude_deg: 118.85500}
    NJ106: {latitude_deg: 31.63267, longitude_deg: 118.69714}
    NJ109: {latitude_deg: 31.59886, longitude_deg: 118.59428}
    NJ110: {latitude_deg: 31.67533, longitude_deg: 118.53814}
    NJ111: {latitude_deg: 31.63556, longitude_deg: 118.50058}
    NJ112: {latitude_deg: 31.56236, longitude_deg: 118.74836}
    NJ114: {latitude_deg: 31.66750, longitude_deg: 118.41917}
    NJ115: {latitude_deg: 31.82667, longitude_deg: 119.38058}
    NJ116: {latitude_deg: 31.76058, longitude_deg: 118.69750}
    NJ118: {latitude_deg: 31.95586, longitude_deg: 118.65419}
    NJ119: {latitude_deg: 32.01667, longitude_deg: 118.64086}
    NJ120: {latitude_deg: 32.13308, longitude_deg: 118.61556}
    NJ206: {latitude_deg: 31.81453, longitude_deg: 119.03758}
    NJ208: {latitude_deg: 31.85936, longitude_deg: 119.12192}
    NJ209: {latitude_deg: 31.95131, longitude_deg: 119.05489}
    NJ210: {latitude_deg: 31.78889, longitude_deg: 119.17322}
    NJ212: {latitude_deg: 31.98750, longitude_deg: 118.80919}
    NJ213: {latitude_deg: 32.04975, longitude_deg: 118.78836}
    NJ214: {latitude_deg: 32.16667, longitude_deg: 118.74919}
    NJ215: {latitude_deg: 31.73750, longitude_deg: 119.32528}
    NJ216: {latitude_deg: 31.73306, longitude_deg: 119.06889}
    NJ217: {latitude_deg: 31.76500, longitude_deg: 118.75058}
    NJ219: {latitude_deg: 31.58167, longitude_deg: 119.20058}
    NJ406: {latitude_deg: 31.58308, longitude_deg: 119.05058}
    NJ407: {latitude_deg: 31.75167, longitude_deg: 119.20058}
    NJ411: {latitude_deg: 31.86922, longitude_deg: 119.10075}
    NJ412: {latitude_deg: 31.94558, longitude_deg: 119.04528}
    NJ501: {latitude_deg: 31.79697, longitude_deg: 118.96500}
    NJ503: {latitude_deg: 31.67556, longitude_deg: 118.73697}
    NJ506: {latitude_deg: 31.67389, longitude_deg: 118.62500}
    NJ507: {latitude_deg: 31.67169, longitude_deg: 118.50056}
    NJL: {latitude_deg: 31.75475, longitude_deg: 118.88667}
    OF: {latitude_deg: 32.67333, longitude_deg: 118.57833}
    OREVO: {latitude_deg: 31.66667, longitude_deg: 118.17475}
    SNQ: {latitude_deg: 31.67975, longitude_deg: 118.96833}
    SUNBO: {latitude_deg: 31.79058, longitude_deg: 118.08750}
    TAPEN: {latitude_deg: 31.20669, longitude_deg: 119.52669}
    TESIG: {latitude_deg: 31.19667, longitude_deg: 119.38808}
    VEMEX: {latitude_deg: 31.79500, longitude_deg: 118.30086}
    XOGAX: {latitude_deg: 31.81197, longitude_deg: 118.68586}
    ZJ: {latitude_deg: 31.94167, longitude_deg: 119.70975}
