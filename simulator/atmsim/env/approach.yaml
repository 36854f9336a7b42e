description: An episode of atmsim/Approach-v0, in which one arrival joins a stream on final
duration_h: 0.25
airspace:
  reference: {latitude_deg: 0, longitude_deg: 0}
  lead_in_nm: 1
  runways:
    "09": {latitude_deg: 0, longitude_deg: 0, heading_deg: 90, length_m: 3500, elevation_m: 0}
  fixes:
    GATE: {latitude_deg: 0, longitude_deg: -0.1664}  # 10 NM from the threshold
  routes:
    FINAL: {stream: arrivals, lands: "09", levels_m: [900], fixes: [{fix: GATE, level_m: 900}]}
demand:
  flights: [{time: 2019-03-01T00:00:00Z, stream: arrivals}]  # Each episode has its own.
separation: {radar_nm: 3}
sensors: {pressure_altitude: false}
