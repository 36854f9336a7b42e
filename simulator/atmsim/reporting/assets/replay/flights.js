// The flights: where each is at a given time, and what it was cleared and predicted to do.
const LONGEST_GAP_S = 120; // Across a longer gap between reports, no position is made up.
const COAST_S = 30; // An aircraft stays on the scope for this long into such a gap.
const tracks = tables.tracks;

// Each has its rows of `tracks`, from `first` to `end`, and their times, from `from` to `until`.
const flights = records(tables.flights).map((record) => {
  const { first, end } = rowsOf(tracks, record.row);
  const hasTrack = end > first;
  const from = hasTrack ? tracks.time_s[first] : Infinity;
  const until = hasTrack ? tracks.time_s[end - 1] : -Infinity;
  return { ...record, number: record.row, first, end, hasTrack, from, until };
});

const between = (here, there, share) =>
  here.map((value, axis) => value + share * (there[axis] - value));

// A flight's place, altitude in hundreds of feet and speed in knots. Null if it is not seen then.
function stateOf(flight, time) {
  if (!flight || time < flight.from || time > flight.until) return null;
  const row = rowAfter(tracks.time_s, time, flight.first, flight.end) - 1;
  const next = Math.min(row + 1, flight.end - 1);
  const age = time - tracks.time_s[row];
  const gap = tracks.time_s[next] - tracks.time_s[row];
  if (gap > LONGEST_GAP_S && age > COAST_S) return null;
  const share = gap > 0 && gap <= LONGEST_GAP_S ? age / gap : 0;
  return {
    flight,
    row,
    place: between(placeAt(tracks, row), placeAt(tracks, next), share),
    altitude: valueAt(tracks, "altitude", row),
    speed: valueAt(tracks, "groundspeed", row),
  };
}

// The reports around a state, over which its direction and its climb are steady enough to show.
function rowsAround({ flight, row }) {
  return { before: Math.max(row - 1, flight.first), after: Math.min(row + 2, flight.end - 1) };
}

// In radians, clockwise from north.
function courseOf(state) {
  const { before, after } = rowsAround(state);
  return Math.atan2(tracks.x[after] - tracks.x[before], tracks.y[after] - tracks.y[before]);
}

// In hundreds of feet.
function climbOf(state) {
  const { before, after } = rowsAround(state);
  const start = valueAt(tracks, "altitude", before);
  const end = valueAt(tracks, "altitude", after);
  return start === null || end === null ? 0 : end - start;
}

function flownPath(flight, from = flight.from, until = flight.until) {
  const first = rowAfter(tracks.time_s, from, flight.first, flight.end);
  const end = rowAfter(tracks.time_s, until, first, flight.end);
  const places = [stateOf(flight, from)?.place];
  for (let row = first; row < end; row++) places.push(placeAt(tracks, row));
  places.push(stateOf(flight, until)?.place);
  return places.filter(Boolean);
}

// A flight's rows of a table, as objects.
function recordsOf(table, flight) {
  const { first, end } = rowsOf(table, flight.number);
  return records(table, first, end);
}

// The rows that share the latest time at or before `time`, as objects.
function latestRecords(table, flight, time) {
  const { first, end } = rowsOf(table, flight.number);
  const next = rowAfter(table.time_s, time, first, end);
  if (next === first) return [];
  return records(table, rowAfter(table.time_s, table.time_s[next - 1] - 1, first, next), next);
}

// The paths of a predictor's latest answer, the likeliest first; none if that answer is stale.
function predictedPaths({ answers }, flight, time) {
  const paths = new Map();
  for (const { row, time_s, path, percent, horizon_s } of latestRecords(answers, flight, time)) {
    if (time - time_s > Math.max(LONGEST_GAP_S, replay.tasks.trajectory.period_s)) break;
    if (!paths.has(path)) paths.set(path, { asked: time_s, percent, points: [] });
    paths.get(path).points.push({ horizon_s, place: placeAt(answers, row) });
  }
  return [...paths.values()];
}

// The places of each trajectory predictor's likeliest path.
function likeliestPaths(flight, time) {
  const paths = predictorsOf("trajectory").flatMap((each) =>
    predictedPaths(each, flight, time).slice(0, 1),
  );
  return paths.map((path) => path.points.map((point) => point.place));
}
