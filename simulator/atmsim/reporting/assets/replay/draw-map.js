// Draws the map under the aircraft. Each function returns the labels of what it drew.
const SCALE_MILES = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const RUNWAY_PIXELS_FOR_A_NAME = 18;
const MOST_SAMPLED_FLIGHTS = 30;
const MOST_SAMPLED_POINTS = 3000;

const isDuring = (spans, time) => spans.some(([start, end]) => start <= time && time < end);

function middleOf(places) {
  const mean = (axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length;
  return [mean(0), mean(1)];
}

function drawSector() {
  if (!replay.chart.sector) return;
  const { radius_m, is_round } = replay.chart.sector;
  const style = { stroke: inks.route, dashes: [8, 5] };
  const square = [[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]];
  const corners = square.map(([x, y]) => [x * radius_m, y * radius_m]);
  if (is_round) drawCircle([0, 0], radius_m / view.metresAPixel, style);
  else drawLines([corners], style);
}

// A recording has no routes, so a sample of its tracks shows where the traffic goes.
function sampleOfTracks() {
  const stride = Math.ceil(flights.length / MOST_SAMPLED_FLIGHTS);
  const paths = flights
    .filter((flight) => flight.number % stride === 0)
    .map((flight) => flownPath(flight));
  const pointStride = Math.ceil(paths.flat().length / MOST_SAMPLED_POINTS);
  return paths.map((path) =>
    path.filter((_, at) => at % pointStride === 0 || at === path.length - 1),
  );
}

const sampledTracks = replay.chart.is_recorded ? sampleOfTracks() : [];

function drawAreas(time) {
  return replay.chart.areas.map(({ name, outline, active }) => {
    const isActive = isDuring(active, time);
    const closed = [[...outline, outline[0]]];
    if (isActive) drawLines(closed, { fill: inks.area, opacity: 0.13 });
    drawLines(closed, {
      stroke: inks.area,
      dashes: isActive ? [] : [3, 4],
      opacity: isActive ? 0.8 : 0.4,
    });
    const text = isActive ? `${name} active` : name;
    return {
      key: `area ${name}`,
      place: middleOf(outline),
      spots: "beside",
      lines: [{ text, font: "small", ink: inks.area }],
    };
  });
}

// The table has a row a minute for each cell, between which the cell moves and grows evenly.
function drawStorms(time) {
  const { storms } = tables;
  const rows = records(
    storms,
    rowAfter(storms.time_s, time - 60),
    rowAfter(storms.time_s, time + 60),
  );
  const cells = [...Map.groupBy(rows, (row) => row.storm).values()].filter(
    (cell) => cell.length > 1,
  );
  return cells.map(([before, after]) => {
    const share = (time - before.time_s) / (after.time_s - before.time_s);
    const place = between(placeAt(storms, before.row), placeAt(storms, after.row), share);
    const [radius_m] = between([before.radius_m], [after.radius_m], share);
    drawCircle(place, radius_m / view.metresAPixel, { fill: inks.storm, opacity: 0.22 });
    drawCircle(place, radius_m / view.metresAPixel, { stroke: inks.storm });
    const lines = [
      { text: `Storm ${before.storm}`, font: "plain", ink: inks.storm },
      {
        text: `up to ${wholeNumber(100 * Math.round(before.top / 100))} ft`,
        font: "small",
        ink: inks.storm,
      },
    ];
    return { key: `storm ${before.storm}`, place, spots: "near", lines };
  });
}

function drawRoutes() {
  const { routes, fixes } = replay.chart;
  const places = fixes.map(([, ...place]) => place);
  drawLines(sampledTracks, { stroke: inks.route, opacity: 0.55 });
  drawLines(routes, { stroke: inks.route });
  drawSymbols(SYMBOLS.fix, places, { stroke: inks.muted, opacity: 0.55 });
  return fixes.map(([text, ...place]) => {
    return {
      key: `fix ${text}`,
      place,
      spots: "beside",
      lines: [{ text, font: "small", ink: inks.muted }],
    };
  });
}

// Until its runways are long enough on the scope for names of their own, an airport lists them.
function drawAirport({ name, place, runways }, number, time) {
  const ringPixels = replay.chart.ring_m / view.metresAPixel;
  if (ringPixels) drawCircle(place, ringPixels, { stroke: inks.route, dashes: [6, 5] });
  const isLong = ({ threshold, end }) =>
    pixelsBetween(pointOf(threshold), pointOf(end)) > RUNWAY_PIXELS_FOR_A_NAME;
  const isClose = runways.some(isLong);
  if (!isClose) drawCircle(place, 9, { stroke: inks.muted, opacity: 0.7 });

  const closed = runways.filter((runway) => isDuring(runway.closed, time));
  const runwayLabels = runways.map((runway) => {
    const isClosed = closed.includes(runway);
    const ink = isClosed ? inks.entry : inks.ink;
    drawLines([[runway.threshold, runway.end]], {
      stroke: ink,
      width: clamp(200 / view.metresAPixel, 1.5, 5),
    });
    const text = isClosed ? `${runway.name} closed` : runway.name;
    const approach = between(runway.threshold, runway.end, -0.08);
    return {
      key: `runway ${number} ${runway.name}`,
      place: approach,
      spots: "beside",
      lines: [{ text, font: "small", ink }],
    };
  });
  const thresholds = closed.map((runway) => runway.threshold);
  drawSymbols(SYMBOLS.cross, thresholds, { stroke: inks.entry, width: 2 });

  const namesOf = (some) => some.map((runway) => runway.name.replace(`${name}-`, "")).join(" ");
  const lines = [{ text: name ?? "Airport", font: "strong", ink: inks.accent }];
  if (!isClose && runways.length)
    lines.push({ text: namesOf(runways), font: "small", ink: inks.accent });
  if (!isClose && closed.length)
    lines.push({ text: `${namesOf(closed)} closed`, font: "small", ink: inks.entry });
  const label = { key: `airport ${number}`, place, spots: "anywhere", lines };
  return isClose ? [...runwayLabels, label] : [label];
}

// Returns the box that it takes.
function drawScale() {
  const pixelsOf = (length) => (length * NM) / view.metresAPixel;
  const length = SCALE_MILES.find((each) => pixelsOf(each) > 45) ?? SCALE_MILES.at(-1);
  const left = 12;
  const right = left + pixelsOf(length);
  const bottom = view.height - 12;
  drawPointLines(
    [
      [
        [left, bottom - 4],
        [left, bottom],
        [right, bottom],
        [right, bottom - 4],
      ],
    ],
    { stroke: inks.muted },
  );
  pen.font = FONTS.plain.css;
  pen.fillStyle = inks.muted;
  pen.fillText(`${length} NM`, left + 4, bottom - 5);
  return { left, top: bottom - 18, right, bottom };
}
