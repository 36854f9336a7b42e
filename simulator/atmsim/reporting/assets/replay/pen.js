// The scope's canvas, its colours, and the shapes that are drawn on it.
const element = (id) => document.getElementById(id);
const canvas = element("screen");
const pen = canvas.getContext("2d");
const INK_NAMES = [
  "ink",
  "muted",
  "accent",
  "scope",
  "route",
  "area",
  "storm",
  "true",
  "false",
  "miss",
  "entry",
];
const inks = {};

// The style sheet has the colours, so that they follow the system's dark mode.
function readInks() {
  const style = getComputedStyle(canvas);
  for (const name of INK_NAMES) inks[name] = style.getPropertyValue(`--${name}`).trim();
}

function clearScope() {
  const width = Math.round(view.width * devicePixelRatio);
  const height = Math.round(view.height * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.lineJoin = "round";
  pen.lineCap = "round";
  pen.globalAlpha = 1;
  pen.fillStyle = inks.scope;
  pen.fillRect(0, 0, view.width, view.height);
}

// Paints the current path. A style has a `fill` colour, a `stroke` colour, or both.
function paint({ fill, stroke, width = 1, dashes = [], opacity = 1 }) {
  pen.globalAlpha = opacity;
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (stroke) {
    pen.strokeStyle = stroke;
    pen.lineWidth = width;
    pen.setLineDash(dashes);
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

function drawPointLines(lines, style) {
  pen.beginPath();
  for (const points of lines) {
    for (const [at, [x, y]] of points.entries()) {
      if (at === 0) pen.moveTo(x, y);
      else pen.lineTo(x, y);
    }
  }
  paint(style);
}

// Each line is a list of places.
function drawLines(lines, style) {
  const pointLines = lines.map((places) => places.map(pointOf));
  drawPointLines(pointLines, style);
}

function drawCircle(place, pixels, style) {
  pen.beginPath();
  pen.arc(...pointOf(place), pixels, 0, 2 * Math.PI);
  paint(style);
}

// Lines in pixels around a symbol's centre.
const SYMBOLS = {
  aircraft: [
    [[0, -7], [5, 5], [0, 2.5], [-5, 5], [0, -7]],
  ],
  smallAircraft: [
    [[0, -3.5], [2.5, 2.5], [-2.5, 2.5], [0, -3.5]],
  ],
  cross: [
    [[-3.5, -3.5], [3.5, 3.5]],
    [[-3.5, 3.5], [3.5, -3.5]],
  ],
  diamond: [
    [[0, -3.5], [3.5, 0], [0, 3.5], [-3.5, 0], [0, -3.5]],
  ],
  fix: [
    [[0, -3], [2.8, 2], [-2.8, 2], [0, -3]],
  ],
};

// Draws a symbol at each place, turned clockwise by an angle in radians.
function drawSymbols(symbol, places, style, angle = 0) {
  const sine = Math.sin(angle);
  const cosine = Math.cos(angle);
  const lines = places.map(pointOf).flatMap(([x, y]) => {
    const placed = ([right, down]) => [
      x + right * cosine - down * sine,
      y + right * sine + down * cosine,
    ];
    return symbol.map((line) => line.map(placed));
  });
  drawPointLines(lines, style);
}
