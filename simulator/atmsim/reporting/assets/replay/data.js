// The replay's data, and what it says at a given time.
const replay = JSON.parse(document.getElementById("replay-data").textContent);
const LONGEST_GAP_S = 120;

async function unpacked({ names, bytes }) {
  const deflated = new Blob([Uint8Array.from(atob(bytes), (each) => each.charCodeAt(0))]);
  const stream = deflated.stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Int32Array(await new Response(stream).arrayBuffer());
  const length = values.length / names.length;
  const table = { length };
  for (const [at, name] of names.entries()) {
    const column = (table[name] = values.subarray(at * length, (at + 1) * length));
    for (let row = 1; row < length; row++) column[row] += column[row - 1];
  }
  return table;
}

// The first row from `first` until `last` whose value is above `value`.
function after(column, value, first = 0, last = column.length) {
  while (first < last) {
    const middle = (first + last) >> 1;
    if (column[middle] <= value) first = middle + 1;
    else last = middle;
  }
  return first;
}

// A flight's first row, its first row after `time`, and the row after its last.
function rowsOf(table, flight, time) {
  const first = after(table.flight, flight - 1);
  const last = after(table.flight, flight, first);
  return [first, after(table.time_s, time, first, last), last];
}

const tracks = await unpacked(replay.tracks);
for (const predictor of replay.predictors) predictor.answers = await unpacked(predictor.answers);
const ofTask = (task) => replay.predictors.filter((each) => each.task === task);
const placeAt = (table, row) => [table.x[row] * replay.unit_m, table.y[row] * replay.unit_m];

for (const [number, flight] of replay.flights.entries()) {
  const [first, , last] = rowsOf(tracks, number, 0);
  Object.assign(flight, { number, first, last, from: tracks.time_s[first], until: last > first ? tracks.time_s[last - 1] : -1 });
}

function stateOf(flight, time) {
  if (!flight || !(flight.from <= time && time <= flight.until)) return null;
  const row = after(tracks.time_s, time, flight.first, flight.last) - 1;
  const next = Math.min(row + 1, flight.last - 1);
  const gap = tracks.time_s[next] - tracks.time_s[row];
  if (gap > LONGEST_GAP_S && time - tracks.time_s[row] > 30) return null;
  const share = gap && gap <= LONGEST_GAP_S ? (time - tracks.time_s[row]) / gap : 0;
  const [here, there] = [placeAt(tracks, row), placeAt(tracks, next)];
  const place = here.map((value, axis) => value + share * (there[axis] - value));
  return { flight, row, place, altitude: tracks.altitude[row], speed: tracks.speed[row] };
}

function flownPath(flight, from, until) {
  const first = after(tracks.time_s, from, flight.first, flight.last);
  const last = after(tracks.time_s, until, first, flight.last);
  const ends = [from, until].map((time) => stateOf(flight, time)?.place);
  const between = Array.from({ length: last - first }, (_, at) => placeAt(tracks, first + at));
  return [ends[0], ...between, ends[1]].filter(Boolean);
}

// The latest answer about a flight's path, if it is still fresh.
function predictedPath({ answers }, flight, time) {
  const [first, next] = rowsOf(answers, flight.number, time);
  const asked = answers.time_s[next - 1];
  if (next === first || time - asked > LONGEST_GAP_S) return null;
  const start = after(answers.time_s, asked - 1, first, next);
  const places = Array.from({ length: next - start }, (_, at) => placeAt(answers, start + at));
  return { asked, places, horizons: [...answers.horizon_s.subarray(start, next)] };
}

function alertsAt({ answers }, time) {
  const first = after(answers.time_s, time - replay.periods_s.conflict);
  return Array.from({ length: after(answers.time_s, time, first) - first }, (_, at) => ({
    pair: [answers.flight, answers.other].map((column) => replay.flights[column[first + at]]),
    percent: answers.percent[first + at],
    entered: answers.entered[first + at] === 1,
  }));
}
