# A column is [unit, meaning], and then when it becomes known if that is not the table's `known`.
any table:
  run: [null, Number of the run]
  flight_id: [null, "The flight, unique in the dataset"]
  timestamp: [UTC, Time of the row]
  callsign: [null, Callsign]
  icao24: [null, "Transponder address, as text"]
  kind: [null, "arrival (it lands, wherever it began), departure or enroute. In questions about recorded tracks, only departure or empty"]
  airline: [null, ICAO airline code]
  typecode: [null, ICAO aircraft type]
  wake: [null, "Wake class: L, M, H or J"]
  planned_route: [null, Route given at the start; none in recorded traffic and free flight]
  planned_runway: [null, "Runway of that route: for landing if it lands, else for take-off. In recorded traffic, that of the last landing before it starts"]
  entry_fix: [null, "Fix at or abeam which it enters; in recorded traffic, its 30° sector"]
  latitude: [deg, WGS 84 latitude]
  longitude: [deg, WGS 84 longitude]
  altitude: [ft, Altitude above sea level]
  groundspeed: [kt, Speed over the ground]
  track: [deg, True track]
  vertical_rate: [ft/min, Rate of climb]
  onground: [null, Whether its wheels are on the ground]
  cas: [kt, Calibrated airspeed]
  pitch: [deg, Pitch attitude]
  acceleration: [g, "Specific force along the fuselage, with gravity's part"]
  phase: [null, "ground, takeoff, climb, cruise, descent or landing", never; it is a label]
  weather: [null, "no cloud, clear, mist, rain, or rain and mist"]
  configuration: [null, Runway configuration in use]
  crew: [null, Controller crew on duty]
  restriction: [null, "Kinds of the restricted areas that are active, or none"]
  x_m: [m, East of the airspace's reference point]
  y_m: [m, North of the airspace's reference point]
  lookahead_s: [s, How far ahead the question looks]
  turn_time_s: [s, Time until a free flight's declared turn; missing if there is none]
  turn_deg: [deg, "What is left of the declared turn, clockwise"]

flights:
  about: One row for each flight.
  known: at start_time
  columns:
    stream: [null, Stream of demand; null for a free flight]
    route: [null, Route flown, at end_time]
    runway: [null, Runway used, at end_time]
    takeoff_airport: [null, Which of the dataset's airports it took off from, at takeoff_time]
    landing_airport: [null, Which of the dataset's airports it lands at, at entry_time]
    takeoff_runway: [null, Runway of the take-off]
    start_time: [UTC, "First second in the simulation, or first report"]
    takeoff_time: [UTC, Lift-off, when it happens]
    entry_time: [UTC, Start of approach time, when it happens]
    landing_time: [UTC, Over the threshold, when it happens]
    end_time: [UTC, "Last second in the simulation, or last report", when it happens]
    outside_wait_s: [s, "Wait before starting in the air, which is not approach time"]
    runway_wait_s: [s, Wait at the holding point]
    delay_s: [s, "How much later an arrival landed than it would have alone on its planned route. It is never below 0, and leaves out the wait outside", at landing_time]
    holding_s: [s, Time in a hold, at landing_time]
    go_arounds: [null, Number of go-arounds, at landing_time]
    mass_kg: [kg, "Mass at start_time: drawn in a simulation, and else recorded or assumed", never; predictors do not see it]
    fuel_kg: [kg, "Fuel from start_time to end_time, and in the wait before the start. In recorded traffic, an estimate for the time in the air", at end_time]
    wait_fuel_kg: [kg, "The part of fuel_kg that was burnt while waiting outside or at the holding point", at end_time]
    co2_kg: [kg, CO2 from that fuel, at end_time]
    fuel_basis: [null, "simulation, or for recorded traffic an estimate and what it was made from", at end_time]
tracks:
  about: Surveillance reports after cleaning, named as in the traffic library.
  known: at timestamp
  columns:
    altitude: [ft, "Reported altitude: a pressure altitude, unless the scenario's sensors give true ones"]
reports:
  about: The sensor's reports before cleaning, with their stale values and outliers.
  known: at timestamp; predictors are not given it
  columns:
    altitude: [ft, "Reported altitude, as in tracks"]
truth:
  about: The true state, each second. Labels come from it.
  known: never; predictors do not see it
  columns:
    holding: [null, Whether it is in a hold]
    pressure_altitude: [ft, "What a sensor without error would report, if the sensors report pressure altitudes; else null"]
cleaned:
  about: The recorded reports that hindsight finds sound. Labels are interpolated from them.
  known: never; predictors do not see it
  columns: {}
recorder:
  about: Flight recorder channels.
  known: at timestamp
  columns: {}
clearances:
  about: Each instruction from a controller. Crews act after their reaction time.
  known: at timestamp; predictors are not given it
  columns:
    kind: [null, "takeoff, level, speed, heading, direct, hold, resume, approach, land, go_around or runway"]
    level_m: [m, "Cleared level; with approach, the level to keep on the localiser until cleared again"]
    speed_kt: [kt, "Assigned calibrated airspeed, or that of a hold; null in a speed clearance that lets the crew choose again"]
    heading_deg: [deg, "Heading to fly, or a hold's inbound course, from the frame's north"]
    fix: [null, "Fix to fly to, to hold at or to leave; null for a point without a name"]
    runway: [null, Runway]
    turn: [null, "left or right: a hold's turns, or the way round to a heading or a fix; null for the shorter way"]
    distance_nm: [NM, "Distance within which to reach the level, or the length of a hold's legs"]
    latitude: [deg, Latitude of the point to fly to or to hold at]
    longitude: [deg, Longitude of that point]
weather:
  about: Half-hourly observations at the airport.
  known: at timestamp
  columns:
    wind_direction: [deg, True direction that the wind comes from; 0 when calm]
    wind_speed: [kt, Surface wind]
    qnh: [hPa, Pressure at sea level]
    visibility: [m, Visibility]
storms:
  about: The centre and size of each storm cell, once a minute while it lives. Only a scenario with `weather.storms` has this table.
  known: at timestamp; predictors are not given it
  columns:
    storm: [null, The cell's name in the scenario]
    radius_m: [m, "The cell's radius, which is 0 when it forms and when it dies"]
    top: [ft, Altitude of the cell's top]
operations:
  about: What is in force, with a row at each change.
  known: at timestamp
  columns:
    active_areas: [null, Names of the restricted areas that are active]
interventions:
  about: One row for each clearance that a plug-in controller gave. `clearances` has its values. Only a run with such a controller has this table.
  known: at timestamp; predictors are not given it
  columns:
    controller: [null, The controller's label]
    kind: [null, The kind of clearance]
separation:
  about: >-
    One row for each loss of separation: a time in which two flights were nearer than the scenario's radar minimum,
    and nearer in height than its vertical minimum less 41 m. Flights under 2,000 ft, or under 550 m above the highest runway, are left out.
  known: at end_time; predictors are not given it
  columns:
    other_flight_id: [null, The other flight]
    start_time: [UTC, First second inside both minima]
    end_time: [UTC, Last second inside both minima]
    least_horizontal_m: [m, Least horizontal distance in that time]
    least_vertical_m: [m, Least vertical distance in that time]
    controlled: [null, Whether both flights had routes. Only a plug-in controller separates free flights]
intents:
  about: Free flights' next turns. Each row replaces the flight's last.
  known: at timestamp
  columns:
    turn_time: [UTC, Start of the turn; null if none is declared]
    track: [deg, True track after the turn]
routes:
  about: The points of each route, from its start to its end.
  known: before the run
  columns:
    route: [null, Name of the route]
    point: [null, Number of the point along it]
    fix: [null, Name of the fix; null for a point that is worked out]
    runway: [null, Runway whose threshold this is]
    altitude: [ft, "Published level, or the runway's elevation"]
encounters:
  about: Independent pairs, one a row.
  known: at timestamp
  columns:
    pair: [null, Number of the pair in its run]
    z_m: [m, Altitude]
    vx_mps: [m/s, Velocity to the east]
    vy_mps: [m/s, Velocity to the north]
    vz_mps: [m/s, Rate of climb]
    conflict: [null, Whether its one random path enters the zone, after the longest look-ahead]
    probability: [null, Share of other random paths that enter, never; predictors do not see it]
    least_distance: [zones, Least distance on that path; under 1 is inside, after the longest look-ahead]
    first_entry_s: [s, Time of the first entry, after the longest look-ahead]
answers:
  about: Each predictor's answers beside their labels. A trajectory question has a row for each horizon.
  known: at timestamp
  columns:
    predictor: [null, The predictor's label]
    task: [null, "approach, trajectory, phase or conflict"]
    status: [null, "answered, abstained, failed or censored", when the label is]
    label_changed: [null, "Whether a plug-in controller's clearance may have changed this conflict label, which is then censored. Only a run with such a controller has this column", when the label is]
    at_entry: [null, Whether this approach question is the one asked at entry]
    answer: ["s, or a probability", "Time until landing, or the chance of zone entry"]
    low: [s, 10 % quantile of the time until landing]
    high: [s, 90 % quantile of the time until landing]
    label: ["s, or 0 or 1", "True time until landing, or whether the zone was entered", at landing or after the look-ahead]
    answer_phase: [null, Predicted phase]
    label_phase: [null, True phase, after the question]
    horizon_s: [s, Horizon of the trajectory row]
    answer_latitude: [deg, Predicted latitude]
    answer_longitude: [deg, Predicted longitude]
    answer_altitude: [ft, Predicted altitude]
    region_along_m: [m, Semi-axis of the 90 % ellipse around the predicted position]
    region_across_m: [m, Its other semi-axis]
    region_direction_deg: [deg, "Direction of the first, clockwise from the frame's y axis"]
    path_weight: [null, Probability]
    path_latitude: [deg, Latitude]
    path_longitude: [deg, Longitude]
    path_altitude: [ft, Altitude]
    path_spread_along_m: [m, Standard deviation along the first axis]
    path_spread_across_m: [m, Standard deviation across it]
    path_spread_direction_deg: [deg, "Direction of the first axis, clockwise from the frame's y axis"]
    label_latitude: [deg, True latitude, after the longest horizon]
    label_longitude: [deg, True longitude, after the longest horizon]
    label_altitude: [ft, "True altitude, or pressure altitude if the reports have that", after the longest horizon]
samples:
  about: One row for each question that has a label. Every column that does not start with `label` is safe to predict from. Missing text is empty, and not null. In phase samples, the columns that come from the plan are empty.
  known: at timestamp
  columns:
    split: [null, "train, validation or test; or gap, for a flight between two of them"]
    time_s: [s, Unix time of the question]
    altitude_m: [m, "Reported altitude, which real sensors give as a pressure altitude"]
    east_mps: [m/s, "Reported velocity to the east, as the rate at which x changes"]
    north_mps: [m/s, "Reported velocity to the north, as the rate at which y changes"]
    vertical_rate_mps: [m/s, Reported rate of climb]
    groundspeed_mps: [m/s, Reported ground speed]
    track_deg: [deg, Reported true track]
    report_age_s: [s, Time from the latest report to the question]
    since_first_s: [s, Time from the flight's first report to its latest]
    first_x_m: [m, x of the first report]
    first_y_m: [m, y of the first report]
    first_altitude_m: [m, First reported altitude]
    highest_altitude_m: [m, Highest altitude reported so far]
    route_to_go_m: [m, Distance along the planned route to its end]
    field_elevation_m: [m, "Elevation of the planned route's nearer runway; in a dataset of several airports, that of the flight's own"]
    airport: [null, "The flight's own airport, in a dataset of several"]
    airport_x_m: [m, x of that airport's reference point]
    airport_y_m: [m, y of that airport's reference point]
    airport_distance_m: [m, Straight distance from the latest report to that point]
    qnh_hpa: [hPa, "Pressure at sea level, from the airport's latest half-hourly observation"]
    wind_speed_mps: [m/s, Observed surface wind]
    wind_direction_deg: [deg, True direction that the observed wind comes from]
    visibility_m: [m, Observed visibility]
    cas_mps: [m/s, Calibrated airspeed from the flight recorder]
    pitch_deg: [deg, Pitch attitude from the flight recorder]
    acceleration_g: [g, "Specific force along the fuselage, from the flight recorder"]
    entry_time_s: [s, "Unix time of the flight's entry, where approach time starts"]
    entry_hour: [h, Hour of entry in UTC]
    since_entry_s: [s, Time since entry; 0 for the question asked at entry]
    entry_x_m: [m, Reported x at entry]
    entry_y_m: [m, Reported y at entry]
    entry_track_deg: [deg, Reported true track at entry]
    entry_altitude_m: [m, Reported altitude at entry]
    entry_groundspeed_mps: [m/s, Reported ground speed at entry]
    arrivals_inside: [null, Number of other arrivals that have entered and have not landed]
    departures_inside: [null, Number of departures that have taken off and are still being reported]
  # The other parts of a question. `history` and `traffic` have only what differs from the above.
  history:
    time_s: [s, Unix time of the report]
    onground: [null, "1 on the ground, and 0 in the air"]
  traffic:
    flight_id: [null, "The neighbour, by which it can be followed from question to question"]
    time_s: [s, Unix time of its latest report]
    onground: [null, "1 on the ground, and 0 in the air"]
  route:
    x_m: [m, x of the point]
    y_m: [m, y of the point]
    altitude_m: [m, "The point's published level, or the runway's elevation; NaN if it has none"]
  arrivals:
    callsign: [null, Its callsign]
    wake: [null, Its wake class]
    entry_time_s: [s, Unix time of its entry]
    entry_fix: [null, The fix or sector of its entry]
    entry_x_m: [m, Reported x at its entry]
    entry_y_m: [m, Reported y at its entry]
    entry_altitude_m: [m, Reported altitude at its entry]
    entry_groundspeed_mps: [m/s, Reported ground speed at its entry]
    entry_track_deg: [deg, Reported true track at its entry]
    x_m: [m, "x of its latest report, until it lands"]
    y_m: [m, "y of its latest report, until it lands"]
    altitude_m: [m, "Altitude of its latest report, until it lands"]
    groundspeed_mps: [m/s, "Ground speed of its latest report, until it lands"]
    track_deg: [deg, "True track of its latest report, until it lands"]
    report_age_s: [s, Time from that report to the question]
    route_to_go_m: [m, "Distance to the end of its planned route, until it lands"]
    landing_time_s: [s, "Unix time of its landing, once it has landed"]
    runway: [null, "Where it landed, once it has"]
  approach:
    label: [s, Time from the question until landing, at landing]
  trajectory:
    label_x_m: [m, True x, after the longest horizon]
    label_y_m: [m, True y, after the longest horizon]
    label_altitude_m: [m, "True altitude, or pressure altitude if the reports have that", after the longest horizon]
    label_track_rad: [rad, "True track from the y axis", after the longest horizon]
  phase:
    label: [null, True phase, after the question]
  conflict:
    label: [null, Whether the zone is entered within the look-ahead, after the look-ahead]
    label_changed: [null, "Whether a plug-in controller's clearance may have changed the label. Leave such rows out of training and scores. Only a run with such a controller has this column", after the look-ahead]
    label_probability: [null, True probability that the zone is entered, never; predictors do not see it]
