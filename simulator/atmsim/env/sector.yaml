extends: sector
description: An episode of atmsim/Sector-v0, in which one aircraft crosses traffic that holds its course
duration_h: 0.25
free_flight: {side_nm: 80, per_hour: 0}
sensors: {pressure_altitude: false}
predictors: []
