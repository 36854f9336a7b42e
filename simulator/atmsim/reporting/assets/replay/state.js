// What the reader has chosen, and the actions that change it. Each action redraws the replay.
const FOLLOWING_SPAN_M = 60 * NM;
const LONGEST_FRAME_MS = 250; // After a stall, time goes on from where it was.

const now = {
  time: replay.opens_s,
  isPlaying: false,
  isFollowing: false,
  picked: null,
  pinned: null, // The second flight, if the reader chose a pair.
  hovered: null,
  detector: predictorsOf("conflict").at(-1) ?? null,
  // These follow from the rest.
  states: [],
  pairs: [],
  partner: null, // The pinned flight, or else the other one of the picked flight's gravest mark.
  pickedPair: null,
};

function refresh() {
  now.states = flights.map((flight) => stateOf(flight, now.time)).filter(Boolean);
  now.pairs = pairsAt(now.time, now.detector).filter((pair) => placesOf(pair, now.time));
  const own = now.pairs.filter((pair) => isAbout(pair, now.picked));
  if (now.pinned) {
    now.pickedPair =
      own.find((pair) => isAbout(pair, now.pinned)) ??
      nearestEncounter(now.picked, now.pinned, now.time);
  } else {
    now.pickedPair = own.filter((pair) => pair.kind).sort(byGravity)[0] ?? null;
  }
  now.partner = now.pickedPair && partnerIn(now.pickedPair, now.picked);

  drawScope(now);
  showClock();
  showPanel();
  if (!now.isPlaying) keepAddress();
}

// Where a flight is, or else where it was last or will be first.
function lastKnownPlace(flight, time) {
  const row = Math.max(rowAfter(tracks.time_s, time, flight.first, flight.end) - 1, flight.first);
  return stateOf(flight, time)?.place ?? placeAt(tracks, row);
}

function setTime(time) {
  const before = now.time;
  now.time = clamp(time, 0, replay.length_s);
  if (now.isFollowing)
    moveViewWith(lastKnownPlace(now.picked, before), lastKnownPlace(now.picked, now.time));
  refresh();
}

function choose(flight, other = null) {
  now.picked = flight?.hasTrack ? flight : null;
  now.pinned = now.picked && other?.hasTrack && other !== flight ? other : null;
  now.isFollowing = false;
}

// Picks an aircraft, or with null none, and follows it from where it is on the scope.
function pick(flight, other = null) {
  choose(flight, other);
  now.isFollowing = now.picked !== null;
  refresh();
}

// Goes to a flight wherever it is, and to its start if it is not in the air.
function findFlight(flight) {
  choose(flight);
  if (!stateOf(flight, now.time)) now.time = flight.from;
  follow();
}

function follow() {
  now.isFollowing = true;
  view.centre = lastKnownPlace(now.picked, now.time);
  view.metresAPixel = Math.min(
    view.metresAPixel,
    FOLLOWING_SPAN_M / Math.min(view.width, view.height),
  );
  refresh();
}

function frameWholeFlight() {
  now.isFollowing = false;
  framePlaces([...flownPath(now.picked), ...likeliestPaths(now.picked, now.time).flat()]);
  refresh();
}

// Shows both aircraft, from now until a little after they are closest.
function framePair() {
  now.isFollowing = false;
  refresh();
  const closest_s = closestOf(now.pickedPair)?.closest_s ?? now.pickedPair.loss?.end_s ?? now.time;
  const from = Math.min(now.time, closest_s) - 30;
  const until = Math.max(now.time, closest_s) + 45;
  const places = [now.picked, now.partner].flatMap((flight) => flownPath(flight, from, until));
  framePlaces(places, 4 * replay.tasks.conflict.zone_radius_nm * NM);
  refresh();
}

function resetView() {
  now.isFollowing = false;
  frameTraffic();
  refresh();
}

function pan(right, down) {
  now.isFollowing = false;
  panView(right, down);
  refresh();
}

// While an aircraft is followed, the view zooms around it.
function zoom(factor, point) {
  zoomView(factor, now.isFollowing ? pointOf(lastKnownPlace(now.picked, now.time)) : point);
  refresh();
}

let lastFrameMs = 0;
let nextFrame = 0;

function setPlaying(isPlaying) {
  now.isPlaying = isPlaying;
  cancelAnimationFrame(nextFrame);
  lastFrameMs = performance.now();
  if (isPlaying) nextFrame = requestAnimationFrame(advance);
  setTime(isPlaying && now.time >= replay.length_s ? 0 : now.time);
}

function advance(frameMs) {
  const elapsedMs = clamp(frameMs - lastFrameMs, 0, LONGEST_FRAME_MS);
  lastFrameMs = frameMs;
  setTime(now.time + (elapsedMs / 1000) * Number(element("speed").value));
  if (now.time < replay.length_s) nextFrame = requestAnimationFrame(advance);
  else setPlaying(false);
}
