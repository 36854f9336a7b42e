// Draws alerts, misses, zone entries and losses of separation between pairs of aircraft.

// They differ in shape and in words as well as in colour. replay.css draws the same in the key.
const PAIR_STYLES = {
  loss: { ink: "entry", band: 0.45, width: 2.5, word: "Loss" },
  entry: { ink: "entry", band: 0.22, word: "In zone" },
  miss: { ink: "miss", width: 3.5, dashes: [0.1, 7], word: "Miss" },
  false: { ink: "false", width: 2, dashes: [8, 6], word: "False" },
  true: { ink: "true", width: 2, word: "True" },
  unscored: { ink: "muted", width: 1, dashes: [4, 4], word: "Alert" },
};
const KINDS_BY_GRAVITY = Object.keys(PAIR_STYLES);
const byGravity = (a, b) => KINDS_BY_GRAVITY.indexOf(a.kind) - KINDS_BY_GRAVITY.indexOf(b.kind);

function placesOf(pair, time) {
  const places = [pair.flight, pair.other].map((number) => stateOf(flights[number], time)?.place);
  return places.every(Boolean) ? places : null;
}

// Returns its label, or null if one of the two is not seen.
function drawPair(pair, time, detector) {
  const places = placesOf(pair, time);
  if (!places) return null;
  const { ink: inkName, band, width, dashes, word } = PAIR_STYLES[pair.kind];
  const ink = inks[inkName];
  if (band) drawLines([places], { stroke: ink, width: 22, opacity: band });
  if (width) drawLines([places], { stroke: ink, width, dashes });
  const text = band ? word : `${word} ${percentOf(detector, pair.question)} %`;
  const lines = [{ text, font: "strong", ink }];
  return {
    key: `pair ${pairKey(pair)}`,
    pair,
    place: between(...places, 0.5),
    spots: "near",
    lines,
    border: ink,
  };
}

function drawZone(place) {
  const pixels = (replay.tasks.conflict.zone_radius_nm * NM) / view.metresAPixel;
  drawCircle(place, pixels, { fill: inks.muted, opacity: 0.07 });
  drawCircle(place, pixels, { stroke: inks.muted, opacity: 0.5 });
}

// Marks where the two are when they come closest, and returns the labels of that.
function drawClosestApproach(pair) {
  const closest = closestOf(pair);
  const places = closest && placesOf(pair, closest.closest_s);
  if (!places) return [];
  drawLines([places], { stroke: inks.ink, width: 1.2 });
  for (const place of places)
    drawCircle(place, 3, { fill: inks.scope, stroke: inks.ink, width: 1.4 });
  const lines = [
    { text: `Closest at ${clockOf(closest.closest_s)}`, font: "small", ink: inks.muted },
    { text: distances(closest), font: "plain", ink: inks.ink },
  ];
  return [
    {
      key: "closest",
      place: between(...places, 0.5),
      spots: "anywhere",
      lines,
      border: inks.muted,
    },
  ];
}
