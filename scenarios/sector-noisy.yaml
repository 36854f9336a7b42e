# yaml-language-server: $schema=../docs/scenario.schema.json
extends: sector
description: The scenario sector, with errors of 100 m and 2 m/s in each report
sensors:
  along_sd_m: 100
  across_sd_m: 100
  groundspeed_sd_kt: 3.89
  track_sd_deg: 0.506  # 2 m/s across the track, at 440 kt
