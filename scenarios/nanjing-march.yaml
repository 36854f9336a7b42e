# yaml-language-server: $schema=../docs/scenario.schema.json
extends: eastflow.yaml
description: March at Nanjing, with the wind choosing the runway
duration_h: 744
runway_use:
  preference: [east, west]
weather:
  surface_wind: {from_deg: 85, speed_mps: 0.6, sd_mps: 2.8}  # an estimate: east flow 70 to 80 % of the time
