// The replay's controls, and the panel about the picked aircraft.
const element = (id) => document.getElementById(id);
const now = { time: replay.opens_s, isPlaying: false, picked: null, states: [], listed: "", plotted: "", frameMs: 0 };
const clockOf = (time) => new Date(1000 * (replay.epoch_s + time)).toISOString();
const timeOfDay = (time) => clockOf(time).slice(11, 19);

function refresh() {
  now.states = replay.flights.map((flight) => stateOf(flight, now.time)).filter(Boolean);
  element("time").value = now.time;
  element("time").ariaValueText = timeOfDay(now.time);
  element("clock").textContent = `${clockOf(now.time).slice(0, 10)} ${timeOfDay(now.time)} UTC, ${now.states.length} aircraft`;
  draw(now.time, now.states, now.picked, ofTask("conflict")[element("detector").selectedIndex]);
  listAircraft();
  describe();
  plotLanding();
}

function listAircraft() {
  const flights = [...new Set([...now.states.map((state) => state.flight), now.picked])].filter(Boolean);
  const listed = flights.map((flight) => flight.number).join();
  const isInUse = now.isPlaying && (document.activeElement === element("aircraft") || flights.length > 200);
  if (listed !== now.listed && !isInUse) {
    now.listed = listed;
    flights.sort((a, b) => (a.name < b.name ? -1 : 1));
    element("aircraft").replaceChildren(new Option("none", ""), ...flights.map((each) => new Option(each.name, each.number)));
  }
  element("aircraft").value = now.picked?.number ?? "";
}

function describe() {
  const flight = now.picked;
  const lines = [[null, flight ? [flight.name, flight.type, flight.kind].filter(Boolean).join(", ") : "Click an aircraft, or pick one above."]];
  for (const predictor of flight ? replay.predictors : []) {
    const text = answerAbout(predictor, flight);
    if (text) lines.push([predictor.colour, `${predictor.name}: ${text}`]);
  }
  if (flight) lines.push(["#111", "the path that was flown"]);
  element("details").replaceChildren(
    ...lines.map(([colour, text]) => {
      const item = document.createElement("li");
      if (colour) Object.assign(item.appendChild(document.createElement("span")), { className: "swatch" }).style.background = colour;
      item.append(text);
      return item;
    }),
  );
}

function answerAbout(predictor, flight) {
  const { task, answers } = predictor;
  if (!stateOf(flight, now.time)) return "";
  if (task === "conflict") {
    const own = alertsAt(predictor, now.time).filter(({ pair }) => pair.includes(flight) && pair.every(Boolean));
    const told = ({ pair, percent, entered }) =>
      `${percent} % with ${pair.find((each) => each !== flight).name} (${entered ? "enters" : "stays clear"})`;
    return own.map(told).join("; ");
  }
  if (task === "trajectory") return predictedPath(predictor, flight, now.time) && "the dashed path";
  const [first, next] = rowsOf(answers, flight.number, now.time);
  if (next === first) return "";
  const [said, truth] = [answers.answer[next - 1], answers.label?.[next - 1]];
  if (task === "phase") return replay.phases[said] + (said === truth ? "" : ` (truly ${replay.phases[truth]})`);
  return `lands ${timeOfDay(answers.time_s[next - 1] + said)} (truly ${timeOfDay(flight.landing_s)})`;
}

// The answers so far, against the real landing.
function plotLanding() {
  const flight = now.picked;
  const spans = flight ? ofTask("approach").map((each) => [each, ...rowsOf(each.answers, flight.number, now.time)]) : [];
  const plotted = spans.map(([, ...rows]) => rows).join();
  element("landing").hidden = spans.every(([, first, , last]) => first === last);
  if (plotted === now.plotted || element("landing").hidden) return;
  now.plotted = plotted;
  const minutesLeft = (time) => (flight.landing_s - time) / 60;
  const lines = spans.map(([{ answers, colour }, first, next]) => {
    const rows = Array.from({ length: next - first }, (_, at) => first + at);
    const late = (column) => rows.map((row) => answers.time_s[row] + column[row] - flight.landing_s);
    const beyond = (end, sign) => rows.map((row) => (answers.high[row] < 0 ? 0 : sign * (end[row] - answers.answer[row])));
    const error_y = { array: beyond(answers.high, 1), arrayminus: beyond(answers.low, -1), color: colour + "55", width: 0 };
    return { x: rows.map((row) => minutesLeft(answers.time_s[row])), y: late(answers.answer), error_y, mode: "lines+markers", line: { color: colour } };
  });
  const longest = Math.max(...spans.map(([{ answers }, first, , last]) => (last > first ? minutesLeft(answers.time_s[first]) : 0)));
  const layout = {
    margin: { l: 50, r: 5, t: 5, b: 40 },
    font: { size: 11 },
    showlegend: false,
    xaxis: { title: { text: "Time before the landing (min)" }, range: [1.05 * longest, 0] },
    yaxis: { title: { text: "Predicted minus true (s)" }, rangemode: "tozero" },
  };
  Plotly.react(element("landing"), lines, layout, { staticPlot: true, responsive: true });
}

function setPlaying(isPlaying) {
  if (isPlaying && now.time >= replay.length_s) now.time = 0;
  Object.assign(now, { isPlaying, frameMs: performance.now() });
  element("play").textContent = isPlaying ? "Pause" : "Play";
  cancelAnimationFrame(now.frame);
  if (isPlaying) now.frame = requestAnimationFrame(advance);
  else refresh();
}

function advance(frameMs) {
  const elapsed = Math.min(Math.max(frameMs - now.frameMs, 0), 250) / 1000;
  Object.assign(now, { frameMs, time: Math.min(now.time + elapsed * element("speed").value, replay.length_s) });
  refresh();
  if (now.time < replay.length_s) now.frame = requestAnimationFrame(advance);
  else setPlaying(false);
}

function zoom(factor, [x, y] = onScreen(view.centre)) {
  const scale = Math.min(Math.max(view.metresAPixel * factor, 5), 20000);
  const change = view.metresAPixel - scale;
  view.centre = [view.centre[0] + (x - canvas.clientWidth / 2) * change, view.centre[1] - (y - canvas.clientHeight / 2) * change];
  view.metresAPixel = scale;
  refresh();
}

function pan(right, down) {
  view.centre = [view.centre[0] + right * view.metresAPixel, view.centre[1] - down * view.metresAPixel];
  refresh();
}

function pick(flight) {
  now.picked = flight ?? null;
  const place = stateOf(now.picked, now.time)?.place;
  if (place && !isVisible(onScreen(place))) view.centre = place;
  refresh();
}

// Shows the middle nine tenths of the traffic.
function frameTraffic() {
  const spans = [tracks.x, tracks.y].map((column) => {
    const sorted = column.filter((_, row) => row % 7 === 0).sort();
    return [0.04, 0.96].map((share) => sorted[Math.floor(share * sorted.length)] * replay.unit_m);
  });
  view.centre = spans.map(([low, high]) => (low + high) / 2);
  const sizes = [canvas.clientWidth, canvas.clientHeight];
  view.metresAPixel = Math.max(...spans.map(([low, high], axis) => (1.2 * (high - low)) / sizes[axis]), 20);
}

let dragged = 0;
canvas.onpointerdown = () => (dragged = 0);
canvas.onpointermove = ({ buttons, movementX, movementY }) => {
  if (!buttons) return;
  dragged += Math.hypot(movementX, movementY);
  pan(-movementX, -movementY);
};
canvas.onclick = ({ offsetX, offsetY }) => {
  const away = ({ place }) => Math.hypot(onScreen(place)[0] - offsetX, onScreen(place)[1] - offsetY);
  if (dragged < 5) pick(now.states.filter((state) => away(state) < 30).sort((a, b) => away(a) - away(b))[0]?.flight);
};
canvas.onwheel = (event) => {
  if (document.activeElement !== canvas) return; // The page scrolls until the radar is clicked.
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.2 : 1 / 1.2, [event.offsetX, event.offsetY]);
};
canvas.onkeydown = (event) => {
  const action = {
    " ": () => setPlaying(!now.isPlaying),
    "+": () => zoom(1 / 1.4),
    "=": () => zoom(1 / 1.4),
    "-": () => zoom(1.4),
    ArrowLeft: () => pan(-60, 0),
    ArrowRight: () => pan(60, 0),
    ArrowUp: () => pan(0, -60),
    ArrowDown: () => pan(0, 60),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
};
element("zoom-in").onclick = () => zoom(1 / 1.4);
element("zoom-out").onclick = () => zoom(1.4);
element("play").onclick = () => setPlaying(!now.isPlaying);
element("time").oninput = ({ target }) => {
  now.time = Number(target.value);
  refresh();
};
element("aircraft").onchange = ({ target }) => pick(target.value ? replay.flights[target.value] : null);
element("detector").onchange = refresh;
element("detector").append(...ofTask("conflict").map(({ name }) => new Option(name)));
element("detector").selectedIndex = ofTask("conflict").length - 1;
element("alerts-from").hidden = !ofTask("conflict").length;
for (const link of document.querySelectorAll(".worst a")) {
  link.onclick = () => {
    const flight = replay.flights[link.dataset.flight];
    if (ofTask("conflict").some(({ name }) => name === link.dataset.predictor)) element("detector").value = link.dataset.predictor;
    now.time = Math.min(Math.max(Number(link.dataset.time), flight.from), flight.until);
    view.centre = stateOf(flight, now.time)?.place ?? view.centre;
    view.metresAPixel = Math.min(view.metresAPixel, 150);
    setPlaying(false);
    pick(flight);
  };
}

frameTraffic();
new ResizeObserver(refresh).observe(canvas);
refresh();
document.body.dataset.radar = "ready";
