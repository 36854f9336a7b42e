// Draws the aircraft, and the picked flight's path, clearances and predictions.
const TRAIL_S = 90;
const FRESH_CLEARANCE_S = 20;
const CLIMB_FOR_AN_ARROW = 2; // Hundreds of feet, over the reports around the present one.

const inkOf = (flight) =>
  flight.kind === "arrival" || flight.kind === "departure" ? inks.ink : inks.muted;

// `detail` is "full", "names" or "none": how much the scope has room to say of each aircraft.
function drawAircraft(states, time, detail) {
  const isSmall = detail === "none";
  const trails = states.map(({ flight }) => flownPath(flight, time - TRAIL_S, time));
  drawLines(trails, { stroke: inks.muted, width: isSmall ? 1 : 1.6, opacity: 0.4 });
  const symbol = isSmall ? SYMBOLS.smallAircraft : SYMBOLS.aircraft;
  for (const state of states) {
    const ink = inkOf(state.flight);
    const style =
      state.flight.kind === "departure"
        ? { fill: inks.scope, stroke: ink, width: 1.3 }
        : { fill: ink };
    drawSymbols(symbol, [state.place], style, courseOf(state));
  }
}

// The altitude in hundreds of feet, an arrow if it changes, and the ground speed in knots.
function figuresOf(state) {
  const climb = climbOf(state);
  let arrow = "";
  if (climb >= CLIMB_FOR_AN_ARROW) arrow = "↑";
  if (climb <= -CLIMB_FOR_AN_ARROW) arrow = "↓";
  const altitude = state.altitude === null ? "" : threeDigits(state.altitude) + arrow;
  return `${altitude} ${state.speed ?? ""}`.trim();
}

function dataBlock(state, time, { isBrief = false, isChosen = false }) {
  const { flight, place } = state;
  const ink = isChosen ? inks.ink : inkOf(flight);
  const lines = [{ text: flight.name, font: isBrief ? "plain" : "strong", ink }];
  if (!isBrief) {
    const figures = figuresOf(state);
    if (figures) lines.push({ text: figures, font: "plain", ink: inks.muted });
    const fresh = latestRecords(tables.clearances, flight, time).filter(
      (each) => time - each.time_s < FRESH_CLEARANCE_S,
    );
    if (fresh.length)
      lines.push({ text: fresh.map(briefClearance).join(", "), font: "small", ink: inks.accent });
  }
  const spots = isChosen ? "anywhere" : "near";
  return {
    key: `flight ${flight.number}`,
    flight,
    place,
    lines,
    spots,
    border: isChosen ? inks.ink : null,
  };
}

// What has been flown is solid, and what is still to come is dotted.
function drawWholePath(flight, time, ink) {
  drawLines([flownPath(flight, flight.from, time)], { stroke: ink, width: 1.5, opacity: 0.75 });
  drawLines([flownPath(flight, time, flight.until)], { stroke: ink, width: 1.5, dashes: [0.5, 4] });
  const state = stateOf(flight, time);
  if (state) drawCircle(state.place, 10, { stroke: ink, width: 1.3 });
}

// Returns labels for the holds and the go-arounds.
function drawClearances(flight) {
  const labels = [];
  for (const clearance of recordsOf(tables.clearances, flight)) {
    const place = stateOf(flight, clearance.time_s)?.place;
    if (!place) continue;
    drawSymbols(SYMBOLS.diamond, [place], { fill: inks.scope, stroke: inks.accent, width: 1.1 });
    if (clearance.kind !== "hold" && clearance.kind !== "go_around") continue;
    const text = `${clearanceText(clearance)}, ${minuteOf(clearance.time_s)}`;
    const lines = [{ text, font: "plain", ink: inks.accent }];
    labels.push({
      key: `clearance ${clearance.row}`,
      place,
      spots: "anywhere",
      lines,
      border: inks.accent,
    });
  }
  return labels;
}

// A thin line joins each cross of the likeliest path to where the aircraft really was then.
function drawPredictedPaths(predictor, flight, time) {
  const ink = predictor.colour;
  return predictedPaths(predictor, flight, time).map(({ asked, percent, points }, rank) => {
    const places = points.map((point) => point.place);
    const line = [stateOf(flight, asked)?.place, ...places].filter(Boolean);
    if (rank === 0) {
      const errors = points.map(({ place, horizon_s }) => [
        place,
        stateOf(flight, asked + horizon_s)?.place,
      ]);
      const known = errors.filter(([, flown]) => flown);
      drawLines(known, { stroke: ink, width: 0.8, opacity: 0.6 });
      drawLines([line], { stroke: ink, width: 2, dashes: [6, 5] });
      drawSymbols(SYMBOLS.cross, places, { stroke: ink, width: 1.8 });
    } else {
      drawLines([line], {
        stroke: ink,
        width: 1.3,
        dashes: [3, 4],
        opacity: Math.min(0.35 + percent / 60, 1),
      });
    }
    const words = rank === 0 ? [`+${minutesAndSeconds(points.at(-1).horizon_s)}`] : [];
    if (percent !== null) words.push(`${percent} %`);
    const lines = [{ text: words.join(", "), font: "small", ink }];
    return { key: `path ${predictor.name} ${rank}`, place: places.at(-1), spots: "beside", lines };
  });
}
