// The part of the map that the scope shows. A point is [x, y] in pixels from its top left corner.
const LEAST_METRES_A_PIXEL = 4;
const MOST_METRES_A_PIXEL = 30_000;
const TOP_MARGIN = 50; // The clock and the buttons lie there.
const view = { centre: [0, 0], metresAPixel: 200, width: 1, height: 1 };

function pointOf([x, y]) {
  return [
    view.width / 2 + (x - view.centre[0]) / view.metresAPixel,
    view.height / 2 - (y - view.centre[1]) / view.metresAPixel,
  ];
}

const isOnScope = ([x, y]) => x >= 0 && y >= 0 && x <= view.width && y <= view.height;
const pixelsBetween = (one, another) => Math.hypot(one[0] - another[0], one[1] - another[1]);

// Moves the view by this many pixels.
function panView(right, down) {
  view.centre = [
    view.centre[0] + right * view.metresAPixel,
    view.centre[1] - down * view.metresAPixel,
  ];
}

// A factor above 1 zooms out. What lies under the point stays there.
function zoomView(factor, [x, y] = [view.width / 2, view.height / 2]) {
  panView(x - view.width / 2, y - view.height / 2);
  view.metresAPixel = clamp(view.metresAPixel * factor, LEAST_METRES_A_PIXEL, MOST_METRES_A_PIXEL);
  panView(view.width / 2 - x, view.height / 2 - y);
}

// Shows all these places, with room for their labels, and at least `leastSpanM` across.
function framePlaces(places, leastSpanM = 12 * NM) {
  if (!places.length) return;
  const xs = places.map(([x]) => x).sort((a, b) => a - b);
  const ys = places.map(([, y]) => y).sort((a, b) => a - b);
  view.centre = [(xs[0] + xs.at(-1)) / 2, (ys[0] + ys.at(-1)) / 2];
  const across = Math.max(xs.at(-1) - xs[0], leastSpanM) / view.width;
  const up = Math.max(ys.at(-1) - ys[0], leastSpanM) / (view.height - TOP_MARGIN);
  view.metresAPixel = clamp(1.15 * Math.max(across, up), LEAST_METRES_A_PIXEL, MOST_METRES_A_PIXEL);
  panView(0, -TOP_MARGIN / 2);
}

// Shows the traffic without its outermost reports, or all of it if there are only a few flights.
function frameTraffic() {
  const outerShare = flights.length > 20 ? 0.04 : 0;
  const [xs, ys] = [tracks.x, tracks.y].map((column) =>
    column.filter((_, row) => row % 7 === 0).sort(),
  );
  const outer = Math.floor(outerShare * xs.length);
  const corners = [outer, xs.length - 1 - outer].map((row) => placeAt({ x: xs, y: ys }, row));
  framePlaces(corners);
}

// Keeps a moving aircraft where it was on the scope, and away from the edges.
function moveViewWith(before, after) {
  view.centre = view.centre.map((value, axis) => value + after[axis] - before[axis]);
  const [x, y] = pointOf(after);
  const right = x - clamp(x, 0.2 * view.width, 0.8 * view.width);
  const down = y - clamp(y, 0.2 * view.height, 0.8 * view.height);
  panView(right, down);
}
