// The panel beside the scope, about the picked flight.
const FLIGHT_KINDS = { arrival: "arrival", departure: "departure", enroute: "en route" };

// What the panel's parts were last made for. Most frames change none of it.
const shown = { flight: undefined, partner: undefined, moment: "" };

function flightStory(flight) {
  const on = (runway) => (runway ? ` on runway ${runway}` : "");
  const sentences = [];
  if (flight.takeoff_s !== null)
    sentences.push(`Take-off at ${clockOf(flight.takeoff_s)}${on(flight.takeoff_runway)}.`);
  if (flight.entry_s !== null) sentences.push(`Entry at ${clockOf(flight.entry_s)}.`);
  if (flight.events) sentences.push(`It ${flight.events}.`);
  if (flight.landing_s !== null) {
    const delay = flight.delay_s ? `, delayed by ${minutesAndSeconds(flight.delay_s)}` : "";
    sentences.push(`Landing at ${clockOf(flight.landing_s)}${on(flight.runway)}${delay}.`);
  }
  return sentences.join(" ");
}

function statusOf(flight, time) {
  if (flight.landing_s !== null && time >= flight.landing_s)
    return `Landed at ${clockOf(flight.landing_s)}`;
  if (time < flight.from) return `First seen at ${clockOf(flight.from)}`;
  if (time > flight.until) return `Last seen at ${clockOf(flight.until)}`;
  const state = stateOf(flight, time);
  if (!state) return "No reports at this time";
  const altitude = state.altitude !== null && `${wholeNumber(100 * state.altitude)} ft`;
  const speed = state.speed !== null && `${state.speed} kt`;
  return [altitude, speed].filter(Boolean).join(", ");
}

function landingAnswer(predictor, flight, time) {
  const [latest] = latestRecords(predictor.answers, flight, time);
  if (!latest) return null;
  const error_s = latest.answer;
  const landing = `lands ${clockOf(flight.landing_s + error_s)}`;
  return `${landing} (${error_s < 0 ? "−" : "+"}${wholeNumber(Math.abs(error_s))} s)`;
}

// The error at the horizon by which predictors are ranked, which is the middle one.
function pathAnswer(predictor, flight, time) {
  const paths = predictedPaths(predictor, flight, time);
  if (!paths.length) return null;
  const { horizons_s } = replay.tasks.trajectory;
  const ranked_s = horizons_s[Math.floor(horizons_s.length / 2)];
  const point = paths[0].points.find(({ horizon_s }) => horizon_s === ranked_s);
  const flown = stateOf(flight, paths[0].asked + ranked_s);
  if (!point || !flown) return `no track at +${minutesAndSeconds(ranked_s)}`;
  const error_m = Math.hypot(point.place[0] - flown.place[0], point.place[1] - flown.place[1]);
  const error = `${(error_m / NM).toFixed(1)} NM off at +${minutesAndSeconds(ranked_s)}`;
  return paths.length > 1 ? `${paths.length} paths; the likeliest is ${error}` : error;
}

function phaseAnswer(predictor, flight, time) {
  const [latest] = latestRecords(predictor.answers, flight, time);
  if (!latest) return null;
  const said = replay.phases[latest.answer];
  return latest.answer === latest.label
    ? said
    : `${said}, but truly ${replay.phases[latest.label]}`;
}

// After a flight has ended, its last answers stay.
function answerList(flight, time) {
  const describers = { approach: landingAnswer, trajectory: pathAnswer, phase: phaseAnswer };
  const lines = replay.predictors.map((predictor) => {
    const text = describers[predictor.task]?.(predictor, flight, Math.min(time, flight.until));
    return text && predictorLine(predictor, text);
  });
  if (!lines.some(Boolean)) return [];
  return [
    html("h4", {}, time > flight.until ? "Last predictions" : "Predictions"),
    html("ul", {}, lines),
  ];
}

function clearanceList(flight) {
  const items = recordsOf(tables.clearances, flight).map((clearance) => {
    const link = linkButton(clockOf(clearance.time_s), () => setTime(clearance.time_s));
    return html(
      "li",
      { "data-time": clearance.time_s, "data-kind": clearance.kind },
      link,
      clearanceText(clearance),
    );
  });
  return items.length
    ? [html("h4", {}, `Clearances (${items.length})`), html("ol", {}, items)]
    : [];
}

// Clearances that are still to come are faint, and the list scrolls to the latest that was given.
function markClearances(time) {
  const items = [...element("clearances").querySelectorAll("li")];
  const given = items.filter((item) => Number(item.dataset.time) <= time);
  const latest = given.at(-1);
  const hasMoved = latest && !latest.classList.contains("is-latest");
  for (const [at, item] of items.entries()) {
    item.classList.toggle("is-to-come", at >= given.length);
    item.classList.toggle("is-latest", item === latest);
  }
  if (hasMoved)
    latest.parentElement.scrollTop = latest.offsetTop - 2 * latest.offsetHeight;
}

function showFlight(flight) {
  element("flight").hidden = !flight;
  element("no-flight").hidden = Boolean(flight);
  element("follow").disabled = !flight;
  element("whole-flight").disabled = !flight;
  element("details").scrollTop = 0;
  if (!flight) return;
  setText(element("flight-name"), flight.name);
  setText(
    element("flight-kind"),
    [flight.type, FLIGHT_KINDS[flight.kind]].filter(Boolean).join(", "),
  );
  setText(element("flight-story"), flightStory(flight));
  element("clearances").replaceChildren(...clearanceList(flight));
}

function showPanel() {
  const { picked, partner, time } = now;
  const isNewFlight = picked !== shown.flight;
  if (isNewFlight) showFlight(picked);
  if (picked && (isNewFlight || partner !== shown.partner)) {
    element("flight-plots").replaceChildren(
      ...[landingPlot(picked), altitudePlot(picked, partner)].filter(Boolean),
    );
  }
  element("follow").ariaPressed = String(now.isFollowing);

  // While it plays, text that changed in every frame could not be read.
  const tick = now.isPlaying ? Math.floor(performance.now() / 200) : time;
  const moment = [tick, picked?.number, partner?.number, now.detector?.name].join();
  if (moment === shown.moment) return;
  Object.assign(shown, { flight: picked, partner, moment });
  if (!picked) {
    update(element("marked-pairs"), markedPairList(now.pairs));
    return;
  }
  setText(element("flight-status"), statusOf(picked, time));
  update(element("flight-pairs"), pairCards(now));
  update(element("flight-answers"), answerList(picked, time));
  movePlotCursors(picked, time);
  markClearances(time);
}

element("follow").onclick = () => (now.isFollowing ? pan(0, 0) : follow());
element("whole-flight").onclick = frameWholeFlight;
element("unpick").onclick = () => {
  pick(null);
  canvas.focus({ preventScroll: true });
};
