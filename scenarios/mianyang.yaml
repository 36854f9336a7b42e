# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Mianyang (ZUMY). Not for navigation. Only the reference point and the runway's length are
# published data. The thresholds are estimates and may be 500 m out. ALL ROUTES, FIXES, LEVELS AND
# TRAFFIC ARE OUR INVENTION, with tracks about as long as the clustering paper's (1,648 s).
description: A week at Mianyang on invented routes, with one runway for landings and take-offs
start: 2019-04-01T00:00:00+08:00
duration_h: 168

predictors: [approach.nominal, trajectory.constant-velocity, phase.rules]

demand:
  day_to_day_sd: 0.1
  flows:
    arrivals:
      per_hour: &hours [0.5, 0, 0, 0, 0, 0, 0, 1, 2, 3, 3, 3, 2, 2, 3, 3, 3, 2, 2, 2, 2, 2, 2, 1]
      stream_shares: {north: 40, east: 35, south: 25}
    departures:
      per_hour: *hours
      stream_shares: {to-north: 40, to-east: 35, to-south: 25}
    training:  # from the runway back to it
      per_hour: [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0]
      stream_shares: {local: 1}

fleet:
  type_shares: {A320: 35, A319: 15, B738: 35, B737: 5, E190: 10}
  airline_shares: {CSC: 25, CCA: 20, CES: 15, CSN: 15, TBA: 15, CQH: 10}

control:
  vectoring: {share: 0.6, leave_share: [0.5, 1], final_nm: 9, departure_direct_share: 0.3}

weather:
  surface_wind: {from_deg: 140, speed_mps: 0.8, sd_mps: 2}
  winds_aloft:
    - {height_m: 3000, from_deg: 260, speed_mps: 6, sd_mps: 4}
    - {height_m: 9000, from_deg: 270, speed_mps: 28, sd_mps: 8}
  wind_area_sd_mps: 1.5
  qnh_sd_hpa: 5
  visibility_km: 8
  visibility_log_sd: 0.6
  rain_share: 0.1

sensors:
  preset: adsb
  recorder: {}

tasks:
  conflict: {above_ft: 3700}  # 2,000 ft above the field

airspace:
  semicircular_rule: true
  utc_offset_h: 8
  reference: {latitude_deg: 31.430000, longitude_deg: 104.739722}

  runways:
    "14": {latitude_deg: 31.4380, longitude_deg: 104.7313, heading_deg: 138, length_m: 2400, elevation_m: 520}
    "32": {latitude_deg: 31.4220, longitude_deg: 104.7482, heading_deg: 318, length_m: 2400, elevation_m: 520}

  configurations:
    south-east: {land: ["14"], depart: ["14"]}
    north-west: {land: ["32"], depart: ["32"]}

  holds:
    NORTH-GATE: {lowest_m: 3000, highest_m: 6000}
    EAST-GATE: {lowest_m: 3000, highest_m: 6000}
    SOUTH-GATE: {lowest_m: 3000, highest_m: 6000}
    LOCAL-2: {lowest_m: 3000, highest_m: 4800}

  routes:
    NORTH-14:
      stream: north
      lands: "14"
      levels_m: [7800, 8400, 9200]
      cruising: true
      fixes: [NORTH-OUTER, NORTH-MID, NORTH-GATE, ABEAM, BASE-14, FINAL-14]
      holds: [NORTH-GATE]
      shortcuts: [{leave: NORTH-OUTER, rejoin: NORTH-GATE}, {leave: NORTH-GATE, rejoin: BASE-14}]
    EAST-14:
      stream: east
      lands: "14"
      levels_m: [7800, 8400, 9200]
      cruising: true
      fixes: [EAST-OUTER, EAST-MID, EAST-GATE, ABEAM, BASE-14, FINAL-14]
      holds: [EAST-GATE]
      shortcuts: [{leave: EAST-OUTER, rejoin: EAST-GATE}, {leave: EAST-GATE, rejoin: BASE-14}]
    SOUTH-14:
      stream: south
      lands: "14"
      levels_m: [6900, 7500, 8100]
      cruising: true
      fixes: [SOUTH-OUTER, SOUTH-MID, SOUTH-GATE, WEST-ABEAM, WEST-BASE-14, FINAL-14]
      holds: [SOUTH-GATE]
      shortcuts: [{leave: SOUTH-OUTER, rejoin: SOUTH-GATE}, {leave: SOUTH-GATE, rejoin: WEST-BASE-14}]
    TO-NORTH-14: {stream: to-north, departs: "14", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-14, NORTH-EXIT]}
    TO-EAST-14: {stream: to-east, departs: "14", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-14, EAST-EXIT]}
    TO-SOUTH-14: {stream: to-south, departs: "14", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-14, SOUTH-EXIT]}
    LOCAL-14:
      stream: local
      departs: "14"
      lands: "14"
      levels_m: [3600, 4200, 4800]
      fixes: [OUT-14, LOCAL-1, LOCAL-2, WEST-ABEAM, WEST-BASE-14, FINAL-14]
      entry: LOCAL-2
      holds: [LOCAL-2]
    NORTH-32:
      stream: north
      lands: "32"
      levels_m: [7800, 8400, 9200]
      cruising: true
      fixes: [NORTH-OUTER, NORTH-MID, NORTH-GATE, ABEAM, BASE-32, FINAL-32]
      holds: [NORTH-GATE]
      shortcuts: [{leave: NORTH-OUTER, rejoin: NORTH-GATE}, {leave: NORTH-GATE, rejoin: BASE-32}]
    EAST-32:
      stream: east
      lands: "32"
      levels_m: [7800, 8400, 9200]
      cruising: true
      fixes: [EAST-OUTER, EAST-MID, EAST-GATE, FINAL-32]
      holds: [EAST-GATE]
      shortcuts: [{leave: EAST-OUTER, rejoin: EAST-GATE}]
    SOUTH-32:
      stream: south
      lands: "32"
      levels_m: [6900, 7500, 8100]
      cruising: true
      fixes: [SOUTH-OUTER, SOUTH-MID, SOUTH-GATE, FINAL-32]
      holds: [SOUTH-GATE]
      shortcuts: [{leave: SOUTH-OUTER, rejoin: SOUTH-GATE}]
    TO-NORTH-32: {stream: to-north, departs: "32", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-32, NORTH-EXIT]}
    TO-EAST-32: {stream: to-east, departs: "32", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-32, EAST-EXIT]}
    TO-SOUTH-32: {stream: to-south, departs: "32", levels_m: [6900, 7500, 8100], cruising: true, fixes: [OUT-32, SOUTH-EXIT]}
    LOCAL-32:
      stream: local
      departs: "32"
      lands: "32"
      levels_m: [3600, 4200, 4800]
      fixes: [OUT-32, LOCAL-1, LOCAL-2, WEST-ABEAM, WEST-BASE-32, FINAL-32]
      entry: LOCAL-2
      holds: [LOCAL-2]

  fixes:
    NORTH-OUTER: {latitude_deg: 32.8726, longitude_deg: 105.7291}
    NORTH-MID: {latitude_deg: 32.1954, longitude_deg: 105.4972}
    NORTH-GATE: {latitude_deg: 31.8127, longitude_deg: 105.0539}
    EAST-OUTER: {latitude_deg: 31.2610, longitude_deg: 106.7738}
    EAST-MID: {latitude_deg: 31.1049, longitude_deg: 105.8844}
    EAST-GATE: {latitude_deg: 31.3417, longitude_deg: 105.3147}
    SOUTH-OUTER: {latitude_deg: 29.7657, longitude_deg: 104.5728}
    SOUTH-MID: {latitude_deg: 30.4374, longitude_deg: 104.9007}
    SOUTH-GATE: {latitude_deg: 30.9308, longitude_deg: 104.6891}
    ABEAM: {latitude_deg: 31.4970, longitude_deg: 104.8266}
    BASE-14: {latitude_deg: 31.6459, longitude_deg: 104.6701}
    FINAL-14: {latitude_deg: 31.5789, longitude_deg: 104.5831}
    BASE-32: {latitude_deg: 31.3480, longitude_deg: 104.9827}
    FINAL-32: {latitude_deg: 31.2809, longitude_deg: 104.8959}
    WEST-ABEAM: {latitude_deg: 31.3629, longitude_deg: 104.6529}
    WEST-BASE-14: {latitude_deg: 31.5118, longitude_deg: 104.4961}
    WEST-BASE-32: {latitude_deg: 31.2139, longitude_deg: 104.8092}
    OUT-14: {latitude_deg: 31.3431, longitude_deg: 104.8309}
    OUT-32: {latitude_deg: 31.5169, longitude_deg: 104.6484}
    NORTH-EXIT: {latitude_deg: 32.9099, longitude_deg: 105.0491}
    EAST-EXIT: {latitude_deg: 31.8078, longitude_deg: 106.4401}
    SOUTH-EXIT: {latitude_deg: 30.1251, longitude_deg: 105.6045}
    LOCAL-1: {latitude_deg: 31.1417, longitude_deg: 104.2625}
    LOCAL-2: {latitude_deg: 30.7937, longitude_deg: 104.3963}
