// Puts the radar picture together, and finds what is under a pointer.
// The pixels of scope that each aircraft needs for a whole data block, and for its name alone.
const ROOM_FOR_A_BLOCK = 8000;
const ROOM_FOR_A_NAME = 3000;

let buttonBoxes = [];

// Notes the scope's size, and where buttons lie over it.
function measureScope() {
  const scope = canvas.getBoundingClientRect();
  view.width = scope.width;
  view.height = scope.height;
  buttonBoxes = [...canvas.parentElement.querySelectorAll(".over-scope")].map((buttons) => {
    const { left, top, right, bottom } = buttons.getBoundingClientRect();
    return {
      left: left - scope.left,
      top: top - scope.top,
      right: right - scope.left,
      bottom: bottom - scope.top,
    };
  });
}

function detailFor(aircraftCount) {
  const room = (view.width * view.height) / aircraftCount;
  if (room >= ROOM_FOR_A_BLOCK) return "full";
  return room >= ROOM_FOR_A_NAME ? "names" : "none";
}

// Returns the labels of what it drew.
function drawPick({ time, picked, partner, pickedPair }) {
  if (!picked) return [];
  const state = stateOf(picked, time);
  if (state && partner && tables.questions) drawZone(state.place);
  if (partner) drawWholePath(partner, time, inks.muted);
  drawWholePath(picked, time, inks.ink);
  const labels = [
    ...(pickedPair ? drawClosestApproach(pickedPair) : []),
    ...drawClearances(picked),
  ];
  if (!state) return labels;
  return [
    ...labels,
    ...predictorsOf("trajectory").flatMap((each) => drawPredictedPaths(each, picked, time)),
  ];
}

function linesToKeepClear({ time, picked, partner, pickedPair }) {
  const runways = replay.chart.airports.flatMap((airport) =>
    airport.runways.map(({ threshold, end }) => [threshold, end]),
  );
  if (!picked) return runways;
  const predicted = likeliestPaths(picked, time);
  const link = pickedPair?.kind ? placesOf(pickedPair, time) : null;
  return [
    ...runways,
    ...predicted,
    flownPath(picked),
    partner ? flownPath(partner) : [],
    link ?? [],
  ];
}

function drawScope(now) {
  const { time, picked, partner, hovered, detector } = now;
  const visible = now.states.filter((state) => isOnScope(pointOf(state.place)));
  const detail = detailFor(visible.length);
  const marked = now.pairs.filter((pair) => pair.kind).sort(byGravity);

  clearScope();
  drawSector();
  const areaLabels = drawAreas(time);
  const stormLabels = drawStorms(time);
  const fixLabels = drawRoutes();
  const airportLabels = replay.chart.airports.flatMap((airport, number) =>
    drawAirport(airport, number, time),
  );
  const pickLabels = drawPick(now);
  const pairLabels = marked.map((pair) => drawPair(pair, time, detector)).filter(Boolean);
  drawAircraft(visible, time, detail);
  const scaleBox = drawScale();

  const isChosen = ({ flight }) => flight === picked || flight === partner || flight === hovered;
  const isOwn = (label) => isAbout(label.pair, picked);
  const unchosen = detail === "none" ? [] : visible.filter((state) => !isChosen(state));
  const wanted = [
    ...visible.filter(isChosen).map((state) => dataBlock(state, time, { isChosen: true })),
    ...pairLabels.filter(isOwn).map((label) => ({ ...label, spots: "anywhere" })),
    ...pickLabels,
    ...airportLabels,
    ...(detail === "none" ? [] : pairLabels.filter((label) => !isOwn(label))),
    ...unchosen.map((state) => dataBlock(state, time, { isBrief: detail === "names" })),
    ...stormLabels,
    ...areaLabels,
    ...(detail === "full" ? fixLabels : []),
  ];
  const aircraft = visible.map(({ flight, place }) => ({ flight, point: pointOf(place) }));
  const symbolBoxes = aircraft.map(({ point }) =>
    boxAround(point, detail === "none" ? 3 : SYMBOL_RADIUS),
  );
  const pathBoxes = linesToKeepClear(now).flatMap(boxesAlong);
  const labels = placeLabels(wanted, [...buttonBoxes, scaleBox, ...symbolBoxes], pathBoxes);
  drawLabels(labels);
  canvas.picture = { aircraft, labels, metresAPixel: view.metresAPixel };
}

// The `flight` whose label is at a point or whose symbol is within `reach`, with a pair's `other`.
function whatIsAt(point, reach) {
  const { aircraft, labels } = canvas.picture;
  const label = labels.find(
    ({ box, flight, pair }) => (flight || pair) && overlap(box, boxAround(point, 1)),
  );
  if (label?.pair) return { flight: flights[label.pair.flight], other: flights[label.pair.other] };
  if (label) return { flight: label.flight };
  const away = (each) => pixelsBetween(each.point, point);
  const near = aircraft.filter((each) => away(each) < reach).sort((a, b) => away(a) - away(b));
  return { flight: near[0]?.flight ?? null };
}
