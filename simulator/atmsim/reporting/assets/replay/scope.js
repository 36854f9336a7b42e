// Draws the radar picture.
const canvas = document.getElementById("screen");
const pen = canvas.getContext("2d");
const INKS = { arrival: "#005a8e", departure: "#9a6700", other: "#555555", alert: "#c1121f", chart: "#c3cad1" };
const NM = 1852;
const TRAIL_S = 90;
const view = { centre: [0, 0], metresAPixel: 200 };

const onScreen = ([x, y]) => [
  canvas.clientWidth / 2 + (x - view.centre[0]) / view.metresAPixel,
  canvas.clientHeight / 2 - (y - view.centre[1]) / view.metresAPixel,
];
const isVisible = ([x, y]) => x >= 0 && y >= 0 && x <= canvas.clientWidth && y <= canvas.clientHeight;

function trace(places) {
  places.forEach((place, at) => pen[at ? "lineTo" : "moveTo"](...onScreen(place)));
}

function stroke(lines, colour, width, dashes = []) {
  pen.beginPath();
  lines.forEach(trace);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

function circle(place, pixels, colour, isFilled = false) {
  pen.beginPath();
  pen.arc(...onScreen(place), pixels, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.2 });
  pen.setLineDash([]);
  pen[isFilled ? "fill" : "stroke"]();
}

// Writes lines beside a place, on the first side that no other text has taken.
function label(place, lines, colour, taken, mustShow = false) {
  const [x, y] = onScreen(place);
  const width = Math.max(...lines.map((line) => pen.measureText(line).width));
  const height = 12 * lines.length;
  const sides = [[x + 7, y - height - 2], [x + 7, y + 4], [x - width - 7, y - height - 2], [x - width - 7, y + 4]];
  const isFree = ([left, top]) =>
    taken.every((box) => left > box[2] || left + width < box[0] || top > box[3] || top + height < box[1]);
  const side = sides.find(isFree) ?? (mustShow && sides[0]);
  if (!side || !isVisible([x, y])) return;
  taken.push([...side, side[0] + width, side[1] + height]);
  pen.fillStyle = colour;
  lines.forEach((line, at) => pen.fillText(line, side[0], side[1] + 10 + 12 * at));
}

function drawChart() {
  const { runways, routes, fixes, areas, airports, ring_m } = replay.chart;
  for (const { outline } of areas) {
    stroke([[...outline, outline[0]]], "#cc79a7", 1, [4, 3]);
    pen.fillStyle = "#cc79a71a";
    pen.fill();
  }
  stroke(routes, INKS.chart, 1);
  for (const [, ...place] of fixes) circle(place, 2, "#8b949e", true);
  if (ring_m) for (const place of airports) circle(place, ring_m / view.metresAPixel, INKS.chart);
  stroke(runways, "#111", 3);
}

function drawScale() {
  const miles = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((each) => (each * NM) / view.metresAPixel > 50) ?? 1000;
  pen.fillStyle = "#333";
  pen.fillRect(12, canvas.clientHeight - 12, (miles * NM) / view.metresAPixel, 2);
  pen.fillText(`${miles} NM`, 12, canvas.clientHeight - 17);
}

function drawPredictions(flight, time, taken) {
  const paths = ofTask("trajectory").map((each) => [each, predictedPath(each, flight, time)]).filter(([, path]) => path);
  const until = Math.max(time + 300, ...paths.map(([, path]) => path.asked + path.horizons.at(-1)));
  stroke([flownPath(flight, flight.from, time)], "#11111155", 1.5);
  stroke([flownPath(flight, time, until)], "#111", 2);
  for (const [{ colour }, { asked, places, horizons }] of paths) {
    stroke([[stateOf(flight, asked)?.place, ...places].filter(Boolean)], colour, 2, [6, 4]);
    for (const [at, place] of places.entries()) {
      circle(place, 3.5, colour, true);
      const flown = stateOf(flight, asked + horizons[at]);
      if (flown) circle(flown.place, 3.5, "#111");
    }
    label(places.at(-1), [`+${horizons.at(-1)} s`], colour, taken);
  }
}

function drawAlerts(detector, time, picked, taken, isCrowded) {
  for (const { pair, percent } of detector ? alertsAt(detector, time) : []) {
    const places = pair.map((flight) => stateOf(flight, time)?.place);
    if (!places.every(Boolean) || (percent < 50 && !pair.includes(picked))) continue;
    for (const place of places) circle(place, replay.chart.zone_m / view.metresAPixel, INKS.alert + "99");
    stroke([places], INKS.alert, 1.2, [2, 3]);
    const middle = places[0].map((value, axis) => (value + places[1][axis]) / 2);
    if (!isCrowded) label(middle, [`${percent} %`], INKS.alert, taken, true);
  }
}

function draw(time, states, picked, detector) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((each) => Math.round(each * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = "11px system-ui, sans-serif";
  const taken = [];
  const visible = states.filter((state) => isVisible(onScreen(state.place)));
  const isCrowded = visible.length > 120;
  const inkOf = (flight) => INKS[flight.kind] ?? INKS.other;
  drawChart();
  for (const { flight, place } of visible) {
    stroke([flownPath(flight, time - TRAIL_S, time)], inkOf(flight) + "70", isCrowded ? 1 : 2);
    circle(place, isCrowded ? 1.8 : 3.2, inkOf(flight), true);
  }
  drawAlerts(detector, time, picked, taken, isCrowded);
  for (const { flight, place, altitude, speed } of visible.sort((a, b) => (b.flight === picked) - (a.flight === picked))) {
    if (isCrowded && flight !== picked) break;
    const figures = `${String(Math.max(altitude, 0)).padStart(3, "0")} ${speed < 0 ? "" : speed}`;
    label(place, [flight.name, figures], inkOf(flight), taken, flight === picked);
    if (flight === picked) circle(place, 8, "#111");
  }
  if (stateOf(picked, time)) drawPredictions(picked, time, taken);
  for (const { name, outline } of replay.chart.areas) label(outline[0], [name], "#9c4677", taken);
  pen.font = "9px system-ui, sans-serif";
  for (const [name, ...place] of replay.chart.fixes) label(place, [name], "#6e7781", taken);
  pen.font = "11px system-ui, sans-serif";
  drawScale();
}
