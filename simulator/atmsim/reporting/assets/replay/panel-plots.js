// The small plots in the panel: the picked flight's altitude, and its predicted landing times.
const PLOT = { width: 300, height: 96, left: 44, right: 294, top: 6, bottom: 78 };
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 360, 720];

// About three round values between two bounds.
function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 3));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= 4.5);
  return multiplesBetween(low, high, step);
}

function multiplesBetween(low, high, step) {
  const multiples = [];
  for (let value = Math.ceil(low / step) * step; value <= high; value += step)
    multiples.push(value);
  return multiples;
}

// Round times of day between two times, no more than `mostTicks` of them.
function roundTimes(from, until, mostTicks) {
  const minutes = TICK_MINUTES.find((each) => (until - from) / (60 * each) <= mostTicks) ?? 1440;
  const first_s = FIRST_MS / 1000;
  return multiplesBetween(first_s + from, first_s + until, 60 * minutes).map(
    (time) => time - first_s,
  );
}

function timeAxisOf(flight) {
  const length = Math.max(flight.until - flight.from, 1);
  return (time) =>
    PLOT.left + (PLOT.right - PLOT.left) * clamp((time - flight.from) / length, 0, 1);
}

// Each series has a `colour`, `points` of [time, value], and perhaps the outline of a `band`.
// The axis of values reaches at least over `leastRange`.
function timePlot(id, title, flight, series, leastRange) {
  const values = series.flatMap(({ points, band = [] }) =>
    [...points, ...band].map(([, value]) => value),
  );
  const low = Math.min(...values, ...leastRange);
  const high = Math.max(...values, ...leastRange);
  const x = timeAxisOf(flight);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (value - low)) / (high - low);
  const outline = (points) =>
    points.map(([time, value]) => `${x(time).toFixed(1)},${y(value).toFixed(1)}`).join(" ");

  const parts = [];
  for (const value of roundTicks(low, high)) {
    parts.push(
      svg("path", { class: value ? "rule" : "zero", d: `M${PLOT.left} ${y(value)}H${PLOT.right}` }),
    );
    parts.push(
      svg(
        "text",
        { x: PLOT.left - 4, y: y(value) + 3, "text-anchor": "end" },
        wholeNumber(value || 0),
      ),
    );
  }
  for (const time of roundTimes(flight.from, flight.until, 4)) {
    const anchor = x(time) > PLOT.right - 15 ? "end" : "middle";
    parts.push(
      svg("text", { x: x(time), y: PLOT.height - 4, "text-anchor": anchor }, minuteOf(time)),
    );
  }
  for (const { colour, points, band = [] } of series) {
    const style = `color: ${colour}`;
    const [time, value] = points[0];
    parts.push(svg("polygon", { class: "band", style, points: outline(band) }));
    parts.push(svg("polyline", { class: "series", style, points: outline(points) }));
    if (points.length === 1) parts.push(svg("circle", { style, cx: x(time), cy: y(value), r: 3 }));
  }
  parts.push(svg("path", { class: "cursor", d: `M0 ${PLOT.top}V${PLOT.bottom}` }));
  const attributes = {
    viewBox: `0 0 ${PLOT.width} ${PLOT.height}`,
    role: "img",
    "aria-label": title,
  };
  return html("div", { id }, html("h4", {}, title), svg("svg", attributes, parts));
}

function altitudeSeries(flight, during, colour) {
  const reports = recordsOf(tracks, flight).filter(({ time_s, altitude }) => {
    return altitude !== null && during.from <= time_s && time_s <= during.until;
  });
  return { colour, points: reports.map(({ time_s, altitude }) => [time_s, 100 * altitude]) };
}

function altitudePlot(flight, partner) {
  const own = altitudeSeries(flight, flight, "var(--ink)");
  if (!own.points.length) return null;
  const series = partner ? [altitudeSeries(partner, flight, "var(--other)"), own] : [own];
  const title = partner ? `Altitude (ft), with ${partner.name} in grey` : "Altitude (ft)";
  const [, first] = own.points[0];
  const drawn = series.filter(({ points }) => points.length);
  return timePlot("altitude", title, flight, drawn, [Math.max(first - 1000, 0), first + 1000]);
}

function landingSeries(predictor, flight) {
  const answers = recordsOf(predictor.answers, flight);
  const point = (answer, column) => [answer.time_s, answer[column]];
  const bounded = answers.filter((answer) => answer.low !== null && answer.high !== null);
  return {
    colour: predictor.colour,
    points: answers.map((answer) => point(answer, "answer")),
    band: [
      ...bounded.map((each) => point(each, "low")),
      ...bounded.map((each) => point(each, "high")).reverse(),
    ],
  };
}

function landingPlot(flight) {
  if (flight.landing_s === null) return null;
  const series = predictorsOf("approach").map((predictor) => landingSeries(predictor, flight));
  const drawn = series.filter(({ points }) => points.length);
  return drawn.length
    ? timePlot("landing", "Predicted landing minus true (s)", flight, drawn, [-10, 10])
    : null;
}

function movePlotCursors(flight, time) {
  const x = timeAxisOf(flight)(time).toFixed(1);
  for (const cursor of element("flight-plots").querySelectorAll(".cursor"))
    cursor.setAttribute("transform", `translate(${x})`);
}
