# yaml-language-server: $schema=../docs/scenario.schema.json
#
# A made-up airport; see docs/how-to/mixed-mode.md. Nothing in it is real.
description: A busy morning on one runway, which takes both the landings and the take-offs
start: 2024-06-01T06:00+02:00
duration_h: 6
predictors: [approach.nominal]

demand:
  flows:
    arrivals: {per_hour: 25, stream_shares: {north: 1, south: 1}}
    departures: {per_hour: 25, stream_shares: {to-north: 1, to-south: 1}}

fleet:
  type_shares: {A320: 45, B738: 30, E190: 12, B763: 3, A333: 5, B77W: 4, AT76: 1}

separation: {radar_nm: 3, wake_scheme: icao}

airspace:
  reference: {latitude_deg: 47.0, longitude_deg: 8.0}
  level_system: feet
  runways:
    "27": {latitude_deg: 47.0, longitude_deg: 8.02, heading_deg: 270, length_m: 3200, elevation_m: 100}
  fixes:
    NORTH: {latitude_deg: 47.9, longitude_deg: 8.5}
    SOUTH: {latitude_deg: 46.1, longitude_deg: 8.5}
    NHOLD: {latitude_deg: 47.4, longitude_deg: 8.2}
    SHOLD: {latitude_deg: 46.6, longitude_deg: 8.2}
    NWIND: {latitude_deg: 47.11, longitude_deg: 8.15}
    SWIND: {latitude_deg: 46.89, longitude_deg: 8.15}
    NBASE: {latitude_deg: 47.11, longitude_deg: 8.35}
    SBASE: {latitude_deg: 46.89, longitude_deg: 8.35}
    WEST: {latitude_deg: 47.0, longitude_deg: 7.85}
    NEXIT: {latitude_deg: 47.6, longitude_deg: 7.2}
    SEXIT: {latitude_deg: 46.4, longitude_deg: 7.2}
  holds:
    NHOLD: {lowest_ft: 7000, highest_ft: 15000}
    SHOLD: {lowest_ft: 7000, highest_ft: 15000, turn: left}
  routes:
    NORTH27: {stream: north, lands: "27", levels_ft: 15000, holds: [NHOLD], fixes: [NORTH, NHOLD, NWIND, NBASE]}
    SOUTH27: {stream: south, lands: "27", levels_ft: 15000, holds: [SHOLD], fixes: [SOUTH, SHOLD, SWIND, SBASE]}
    NEXIT27: {stream: to-north, departs: "27", levels_ft: 16000, fixes: [WEST, NEXIT]}
    SEXIT27: {stream: to-south, departs: "27", levels_ft: 16000, fixes: [WEST, SEXIT]}
