# yaml-language-server: $schema=../docs/scenario.schema.json
extends: single-runway
description: The same morning with the take-offs on a second runway, which crosses the first

runway_use:
  preference: [crossing, single]  # The second serves in a tailwind on 34, or if that is closed.

airspace:
  runways:
    "34": {latitude_deg: 46.992, longitude_deg: 8.012, heading_deg: 340, length_m: 3000, elevation_m: 100}
  configurations:
    crossing: {land: ["27"], depart: ["34"]}
    single: {land: ["27"], depart: ["27"]}
  fixes:
    NWEST: {latitude_deg: 47.09, longitude_deg: 7.95}
    ROUND: {latitude_deg: 47.09, longitude_deg: 7.7}
  routes:
    NEXIT34: {stream: to-north, departs: "34", levels_ft: 16000, fixes: [NWEST, NEXIT]}
    SEXIT34: {stream: to-south, departs: "34", levels_ft: 16000, fixes: [NWEST, ROUND, SEXIT]}
