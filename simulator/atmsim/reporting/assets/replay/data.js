// Unpacks the replay's tables, and finds rows in them.
// Times are seconds since the replay's start. A place is [x, y], in metres east and north.
const replay = JSON.parse(document.getElementById("replay-data").textContent);

// The reverse of `packed` in packing.py: an object with an array for each column.
async function unpacked({ names, words, bytes }) {
  const deflated = new Blob([Uint8Array.from(atob(bytes), (each) => each.charCodeAt(0))]);
  const inflated = deflated.stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const count = planes.length / 4;
  const table = { length: count / names.length, names, words };
  let cell = 0;
  for (const name of names) {
    const column = new Int32Array(table.length);
    let value = 0;
    for (let row = 0; row < table.length; row++) {
      const low = planes[cell] | (planes[count + cell] << 8);
      const high = planes[2 * count + cell] | (planes[3 * count + cell] << 8);
      const signLast = low | (high << 16);
      value += (signLast >>> 1) ^ -(signLast & 1);
      column[row] = value;
      cell++;
    }
    table[name] = column;
  }
  return table;
}

// A number, a text, or null.
function valueAt(table, name, row) {
  const value = table[name][row];
  if (value === replay.missing) return null;
  return table.words[name] ? table.words[name][value] : value;
}

// Rows as objects, with a property for each column and their number in `row`.
function records(table, first = 0, end = table.length) {
  const found = [];
  for (let row = first; row < end; row++) {
    const record = { row };
    for (const name of table.names) record[name] = valueAt(table, name, row);
    found.push(record);
  }
  return found;
}

// In a sorted column, the first row whose value is above `value`; `end` if there is none.
function rowAfter(column, value, first = 0, end = column.length) {
  while (first < end) {
    const middle = (first + end) >> 1;
    if (column[middle] <= value) first = middle + 1;
    else end = middle;
  }
  return first;
}

// In a table that is sorted by flight: a flight's first row, and the row after its last.
function rowsOf(table, flightNumber) {
  const first = rowAfter(table.flight, flightNumber - 1);
  return { first, end: rowAfter(table.flight, flightNumber, first) };
}

const placeAt = (table, row) => [table.x[row] * replay.unit_m, table.y[row] * replay.unit_m];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

const tables = {};
// All are begun at once. One after another, each would wait for a figure to be drawn.
const unpackingTables = Object.entries(replay.tables).map(async ([name, table]) => {
  tables[name] = await unpacked(table);
});
const unpackingAnswers = replay.predictors.map(async (predictor) => {
  predictor.answers = await unpacked(predictor.answers);
});
await Promise.all([...unpackingTables, ...unpackingAnswers]);

const predictorsOf = (task) => replay.predictors.filter((each) => each.task === task);
