// The mouse, fingers and keys on the scope, and the buttons that lie over it.
const ZOOM_STEP = 1.5;
const PAN_STEP = 60;
const ZOOM_A_WHEEL_PIXEL = 0.002;
const ZOOM_A_PINCH_PIXEL = 0.01; // A touchpad sends a pinch as small turns of the wheel, with Ctrl.
const PIXELS_BY_WHEEL_MODE = [1, 33, 400]; // A wheel counts in pixels, lines or pages.
const DRAG_PIXELS = 6; // A pointer that moves less has clicked.
const REACH = { mouse: 16, pen: 16, touch: 28 };

const pointers = new Map(); // Where each pointer that is down was last seen.
let pressedAt = null; // Null once the press has become a drag or a pinch.

const pointOfEvent = (event) => [event.offsetX, event.offsetY];

function hover(flight) {
  canvas.style.cursor = flight ? "pointer" : "";
  if (flight === now.hovered) return;
  now.hovered = flight;
  drawScope(now);
}

// What lies between the two fingers stays between them.
function pinch(before, after, still) {
  const middleBefore = between(before, still, 0.5);
  const middle = between(after, still, 0.5);
  if (!now.isFollowing) panView(middleBefore[0] - middle[0], middleBefore[1] - middle[1]);
  zoom(
    Math.max(pixelsBetween(before, still), 1) / Math.max(pixelsBetween(after, still), 1),
    middle,
  );
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, pointOfEvent(event));
  pressedAt = pointers.size === 1 ? pointOfEvent(event) : null;
};

canvas.onpointermove = (event) => {
  const point = pointOfEvent(event);
  const before = pointers.get(event.pointerId);
  if (!before) {
    hover(whatIsAt(point, REACH.mouse).flight);
    return;
  }
  if (pressedAt && pixelsBetween(pressedAt, point) < DRAG_PIXELS) return;
  pressedAt = null;
  pointers.set(event.pointerId, point);
  const still = [...pointers.values()].find((each) => each !== point);
  if (still) pinch(before, point, still);
  else pan(before[0] - point[0], before[1] - point[1]);
};

canvas.onpointerup = (event) => {
  pointers.delete(event.pointerId);
  if (!pressedAt) return;
  const { flight, other } = whatIsAt(pressedAt, REACH[event.pointerType] ?? REACH.mouse);
  pressedAt = null;
  if (flight) pick(flight, other);
};

canvas.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  pressedAt = null;
};

canvas.onpointerleave = () => hover(null);

// Until the scope is clicked, the wheel scrolls the page.
canvas.onwheel = (event) => {
  if (document.activeElement !== canvas && !event.ctrlKey) return;
  event.preventDefault();
  const pixels = event.deltaY * PIXELS_BY_WHEEL_MODE[event.deltaMode];
  const isPinch = event.ctrlKey && Math.abs(pixels) < 50;
  zoom(Math.exp(pixels * (isPinch ? ZOOM_A_PINCH_PIXEL : ZOOM_A_WHEEL_PIXEL)), pointOfEvent(event));
};

const REPLAY_KEYS = {
  ",": () => stepTime(-60),
  ".": () => stepTime(60),
  "<": () => stepTime(-3600),
  ">": () => stepTime(3600),
  "+": () => zoom(1 / ZOOM_STEP),
  "=": () => zoom(1 / ZOOM_STEP),
  "-": () => zoom(ZOOM_STEP),
  0: resetView,
  "/": () => searchBox.focus(),
  Escape: () => pick(null),
};
const SCOPE_KEYS = {
  " ": () => setPlaying(!now.isPlaying),
  ArrowLeft: () => pan(-PAN_STEP, 0),
  ArrowRight: () => pan(PAN_STEP, 0),
  ArrowUp: () => pan(0, -PAN_STEP),
  ArrowDown: () => pan(0, PAN_STEP),
};
const SLIDER_KEYS = {
  " ": () => setPlaying(!now.isPlaying),
  ArrowLeft: () => stepTime(-60),
  ArrowRight: () => stepTime(60),
  PageDown: () => stepTime(-3600),
  PageUp: () => stepTime(3600),
};

element("radar").onkeydown = (event) => {
  if (event.target === searchBox || event.ctrlKey || event.metaKey || event.altKey) return;
  const ownKeys = { screen: SCOPE_KEYS, time: SLIDER_KEYS }[event.target.id];
  const action = ownKeys?.[event.key] ?? REPLAY_KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};

element("zoom-in").onclick = () => zoom(1 / ZOOM_STEP);
element("zoom-out").onclick = () => zoom(ZOOM_STEP);
element("reset-view").onclick = resetView;
