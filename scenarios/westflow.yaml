# yaml-language-server: $schema=../docs/scenario.schema.json
extends: eastflow.yaml
description: A March day at Nanjing in west flow, landing on 25 and departing from 24
runway_use:
  preference: [west]
weather:
  surface_wind: {from_deg: 260, speed_mps: 3.5}  # an estimate
