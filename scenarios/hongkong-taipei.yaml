# yaml-language-server: $schema=../docs/scenario.schema.json
#
# Hong Kong (VHHH) to Taipei (RCTP), runway to runway. Not for navigation.
#   [C] a community copy of published data: runways from OurAirports, fixes from X-Plane's 2013 data
#   [E] an estimate
description: A week of whole flights from Hong Kong to Taipei, with flight recorders
start: 2021-03-01T00:00:00+08:00
duration_h: 168

predictors: [approach.nominal, trajectory.constant-velocity, phase.rules]

demand:
  day_to_day_sd: 0.1
  flows:
    flights:  # [E] 35 a day
      per_hour: [0.5, 0.5, 0.5, 0, 0, 0, 0.5, 1, 3, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1]
      stream_shares: {to-taipei: 1}

fleet:  # [E]
  type_shares: {A333: 35, A321: 25, B77W: 15, A359: 10, B789: 5, B744: 5, B738: 5}
  airline_shares: {CPA: 45, CAL: 22, EVA: 22, CRK: 11}

control:
  vectoring: {share: 0.7, final_nm: 11}  # [E]
  quiet_arrivals: 10
  speed_limit_below_ft: 10000
  crews: {A: {shortcut_share: 0.5}}

separation: {radar_km: 5.6, vertical_ft: 1000}

weather:  # [E] spring, under the edge of the subtropical jet
  surface_wind: {from_deg: 60, speed_mps: 1.5, sd_mps: 1.5}
  winds_aloft:
    - {height_m: 3000, from_deg: 250, speed_mps: 10, sd_mps: 4}
    - {height_m: 11000, from_deg: 260, speed_mps: 35, sd_mps: 10}
  wind_area_sd_mps: 2
  persistence_h: 24
  qnh_hpa: 1016
  qnh_sd_hpa: 4
  visibility_log_sd: 0.5
  rain_share: 0.1

sensors:
  preset: adsb
  recorder: {}

airspace:
  semicircular_rule: true
  utc_offset_h: 8
  level_system: feet
  reference: {latitude_deg: 23.4, longitude_deg: 117.5}

  runways:  # [C]
    VHHH-25L: {latitude_deg: 22.307431, longitude_deg: 113.932819, heading_deg: 250.9, length_m: 3797, elevation_m: 9}
    VHHH-07R: {latitude_deg: 22.296200, longitude_deg: 113.898003, heading_deg: 70.9, length_m: 3797, elevation_m: 9}
    RCTP-05R: {latitude_deg: 25.060843, longitude_deg: 121.223488, heading_deg: 49.1, length_m: 3803, elevation_m: 32}

  configurations:
    hong-kong-west: {depart: [VHHH-25L], land: [RCTP-05R]}
    hong-kong-east: {depart: [VHHH-07R], land: [RCTP-05R]}

  # The order of the fixes is [C]. Levels (FL330 to FL390), short cuts and the hold are [E].
  routes:
    PRAWN-M750: &route
      stream: to-taipei
      departs: VHHH-25L
      lands: RCTP-05R
      levels_ft: [33000, 35000, 35000, 35000, 37000, 37000, 37000, 39000]
      fixes: [PRAWN, TUNNA, OCEAN, RASSE, CONGA, ENVAR, DADON, EXTRA, RENOT, TONGA, BRAVO]
      entry: BRAVO
      holds: [BRAVO]
      shortcuts:
        - {leave: OCEAN, rejoin: CONGA}
        - {leave: RASSE, rejoin: ENVAR}
        - {leave: ENVAR, rejoin: TONGA}
        - {leave: RENOT, rejoin: BRAVO}
    PORPA-M750:
      <<: *route
      departs: VHHH-07R
      fixes: [PORPA, OCEAN, RASSE, CONGA, ENVAR, DADON, EXTRA, RENOT, TONGA, BRAVO]

  holds:
    BRAVO: {lowest_ft: 11000, highest_ft: 20000}

  fixes:  # [C]
    PRAWN: {latitude_deg: 22.268167, longitude_deg: 113.811139}
    PORPA: {latitude_deg: 22.335861, longitude_deg: 114.021194}
    TUNNA: {latitude_deg: 21.790278, longitude_deg: 113.965000}
    OCEAN: {latitude_deg: 21.811944, longitude_deg: 114.813333}
    RASSE: {latitude_deg: 21.792917, longitude_deg: 115.330306}
    CONGA: {latitude_deg: 21.734028, longitude_deg: 116.784972}
    ENVAR: {latitude_deg: 21.991667, longitude_deg: 117.500000}
    DADON: {latitude_deg: 22.276389, longitude_deg: 118.002778}
    EXTRA: {latitude_deg: 22.400278, longitude_deg: 118.215278}
    RENOT: {latitude_deg: 22.568333, longitude_deg: 118.512222}
    TONGA: {latitude_deg: 23.177500, longitude_deg: 119.591111}
    BRAVO: {latitude_deg: 24.675000, longitude_deg: 120.611667}
