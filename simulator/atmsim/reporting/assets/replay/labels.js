// Places labels on the scope, so that none leaves it or covers an aircraft or another label.
const FONTS = {
  strong: { css: "600 11.5px system-ui, sans-serif", height: 13 },
  plain: { css: "11px system-ui, sans-serif", height: 13 },
  small: { css: "9.5px system-ui, sans-serif", height: 11 },
};
const PADDING = { x: 3, y: 1.5 };
const SYMBOL_RADIUS = 7;
const PATH_STEP = 10;
const LONGEST_DETOUR = 46; // A label goes no further than this only to keep off a path.
const LONGEST_TEXT = 26;
// As steps to the right and down, in the order in which they are tried.
const DIRECTIONS = [[1, -1], [1, 1], [-1, -1], [-1, 1], [1, 0], [-1, 0], [0, -1], [0, 1]];

const spotsAt = (reaches) =>
  reaches.flatMap((reach) => DIRECTIONS.map((direction) => ({ reach, direction })));
const SPOTS = {
  beside: spotsAt([4]),
  near: spotsAt([12, 26, 44]),
  anywhere: spotsAt([14, 28, 46, 68, 95, 130]),
};

const textWidths = new Map();
let lastSpots = new Map(); // By each label's key. A label stays where it is for as long as it can.
let lastScale = 0;

function widthOf({ text, font }) {
  const key = `${font} ${text}`;
  if (textWidths.size > 20_000) textWidths.clear();
  if (!textWidths.has(key)) {
    pen.font = FONTS[font].css;
    textWidths.set(key, pen.measureText(text).width);
  }
  return textWidths.get(key);
}

function boxAround([x, y], radius) {
  return { left: x - radius, top: y - radius, right: x + radius, bottom: y + radius };
}

// Small boxes along the visible part of a line of places.
function boxesAlong(places) {
  const boxes = [];
  const points = places.map(pointOf);
  let last = points[0];
  for (const point of points) {
    const steps = Math.min(Math.floor(pixelsBetween(last, point) / PATH_STEP), 100);
    for (let step = 1; step <= steps; step++)
      boxes.push(boxAround(between(last, point, step / steps), 2));
    if (steps) last = point;
  }
  return boxes.filter(fitsScope);
}

function boxAt([x, y], { reach, direction }, width, height) {
  const left = x + direction[0] * reach + ((direction[0] - 1) * width) / 2;
  const top = y + direction[1] * reach + ((direction[1] - 1) * height) / 2;
  return { left, top, right: left + width, bottom: top + height };
}

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const fitsScope = (box) => isOnScope([box.left, box.top]) && isOnScope([box.right, box.bottom]);
const shortened = (text) =>
  text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT - 1)}…` : text;

// Gives a `box` to each label that has room, the first ones first, and returns those labels.
// A label has a `key`, a `place`, the name of its `spots`, and `lines` of { text, font, ink }.
// No label covers the boxes in `obstacles`, and one covers those in `paths` only if it must.
function placeLabels(labels, obstacles, paths) {
  if (view.metresAPixel !== lastScale) lastSpots.clear();
  lastScale = view.metresAPixel;
  const taken = [...obstacles];
  const isFree = (box) => fitsScope(box) && !taken.some((other) => overlap(box, other));
  const isClear = (box) => isFree(box) && !paths.some((other) => overlap(box, other));
  const spots = new Map();
  const placed = [];
  for (const label of labels) {
    const point = pointOf(label.place);
    if (!isOnScope(point)) continue;
    const lines = label.lines.map((line) => ({ ...line, text: shortened(line.text) }));
    const width = Math.max(...lines.map(widthOf)) + 2 * PADDING.x;
    const height = lines.reduce((sum, line) => sum + FONTS[line.font].height, 2 * PADDING.y);
    const choices = SPOTS[label.spots];
    const last = lastSpots.get(label.key);
    const tried = choices.includes(last) ? [last, ...choices] : choices;
    const boxOf = (each) => boxAt(point, each, width, height);
    const clearSpot = tried.find((each) => each.reach <= LONGEST_DETOUR && isClear(boxOf(each)));
    const spot =
      clearSpot ?? (label.spots === "beside" ? null : tried.find((each) => isFree(boxOf(each))));
    if (!spot) continue;
    const box = boxOf(spot);
    spots.set(label.key, spot);
    taken.push({
      left: box.left - 2,
      top: box.top - 2,
      right: box.right + 2,
      bottom: box.bottom + 2,
    });
    placed.push({ ...label, lines, point, box });
  }
  lastSpots = spots;
  return placed;
}

function drawLeader({ point, box, lines, flight }) {
  const end = [clamp(point[0], box.left, box.right), clamp(point[1], box.top, box.bottom)];
  const start = flight ? between(point, end, SYMBOL_RADIUS / pixelsBetween(point, end)) : point;
  drawPointLines([[start, end]], { stroke: lines[0].ink, width: 0.8, opacity: 0.6 });
}

function drawLabel({ box, lines, border, spots }) {
  pen.beginPath();
  pen.roundRect(box.left, box.top, box.right - box.left, box.bottom - box.top, 3);
  paint({ fill: inks.scope, opacity: spots === "beside" ? 0.6 : 0.88 });
  if (border) paint({ stroke: border });
  let bottom = box.top + PADDING.y;
  for (const { text, font, ink } of lines) {
    bottom += FONTS[font].height;
    pen.font = FONTS[font].css;
    pen.fillStyle = ink;
    pen.fillText(text, box.left + PADDING.x, bottom - 2.5);
  }
}

function drawLabels(placed) {
  placed.filter((label) => label.spots !== "beside").forEach(drawLeader);
  placed.forEach(drawLabel);
}
