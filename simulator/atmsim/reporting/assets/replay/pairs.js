// What is said about pairs of flights at a given time, and what is true of them.
const LOOKAHEAD_S = replay.tasks.conflict.lookahead_s;
const LINGER_S = 10; // A touch of a second would otherwise fall between two frames.

const pairKey = ({ flight, other }) => flight * flights.length + other;
const isAbout = (pair, flight) => pair.flight === flight?.number || pair.other === flight?.number;
const partnerIn = (pair, flight) =>
  flights[pair.flight === flight.number ? pair.other : pair.flight];

const entries = tables.entries ? records(tables.entries) : [];
const losses = records(tables.losses);
const entriesByPair = Map.groupBy(entries, pairKey);

function percentOf(detector, question) {
  return valueAt(detector.answers, "percent", question.row);
}

// "true", "false", "miss", "unscored" for an alert without a label, or null if all is well.
function verdictOf(detector, question) {
  const percent = percentOf(detector, question);
  if (percent === null) return null;
  if (percent < replay.alert_percent) return question.label === 1 ? "miss" : null;
  if (question.label === null) return "unscored";
  return question.label === 1 ? "true" : "false";
}

// The questions that were asked after `from`, and up to `until`.
function questionsBetween(from, until) {
  const questions = tables.questions;
  if (!questions) return [];
  return records(questions, rowAfter(questions.time_s, from), rowAfter(questions.time_s, until));
}

// The entry that a question's label is about.
function entryAfter(question) {
  if (question.label !== 1) return null;
  return (
    entriesByPair.get(pairKey(question))?.find((entry) => entry.end_s >= question.time_s) ?? null
  );
}

// For each detector: how long before an entry it first alerted, or null. Empty if none was asked.
function warningsOf(entry) {
  entry.questions ??= questionsBetween(entry.time_s - LOOKAHEAD_S - 1, entry.time_s).filter(
    (question) => pairKey(question) === pairKey(entry) && entryAfter(question) === entry,
  );
  if (!entry.questions.length) return [];
  return predictorsOf("conflict").map((detector) => {
    const first = entry.questions.find((question) => verdictOf(detector, question) === "true");
    return { detector, warning_s: first ? entry.time_s - first.time_s : null };
  });
}

// Each pair that has a fresh `question`, is inside the zone (`entry`) or has a `loss`.
// Its `kind` is the gravest of these: "loss", "entry", or the detector's verdict.
function pairsAt(time, detector) {
  const pairs = new Map();
  function add(about, facts) {
    const key = pairKey(about);
    pairs.set(key, { ...pairs.get(key), flight: about.flight, other: about.other, ...facts });
  }
  for (const question of questionsBetween(time - replay.tasks.conflict.period_s, time)) {
    const entry = entryAfter(question);
    const isOver = entry && time > entry.end_s;
    if (!isOver) add(question, { question, entry, kind: verdictOf(detector, question) });
  }
  const isNow = (span) =>
    span.time_s <= time && time <= Math.max(span.end_s, span.time_s + LINGER_S);
  for (const entry of entries.filter(isNow)) add(entry, { entry, question: null, kind: "entry" });
  for (const loss of losses.filter(isNow)) add(loss, { loss, kind: "loss" });
  return [...pairs.values()];
}

// What happened last, or will happen next, to two flights of which nothing is said at this time.
function nearestEncounter(one, another, time) {
  const pair = {
    flight: Math.min(one.number, another.number),
    other: Math.max(one.number, another.number),
  };
  const away = (span) => Math.abs(clamp(time, span.time_s, span.end_s) - time);
  const nearest = (spans) =>
    spans.filter((span) => pairKey(span) === pairKey(pair)).sort((a, b) => away(a) - away(b))[0];
  return { ...pair, kind: null, entry: nearest(entries), loss: nearest(losses) };
}

// The `closest_s`, `closest_m` and `closest_ft` of a pair's entry, or else of its look-ahead.
function closestOf(pair) {
  const closest = pair.entry ?? pair.question;
  return closest && closest.closest_m !== null && closest.closest_ft !== null ? closest : null;
}
