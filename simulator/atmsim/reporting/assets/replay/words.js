// Times, distances and clearances, as the replay writes them.
const NM = 1852;
const FT = 0.3048;
// The page's own zone is treated as UTC, so that the reader's zone has no say.
const FIRST_MS = Date.parse(`${replay.first_local_time}Z`);

const KIND_NAMES = {
  true: "True alert",
  false: "False alert",
  miss: "Miss",
  unscored: "Unscored alert",
  entry: "In the zone",
  loss: "Loss of separation",
};

const localTime = (time) => new Date(FIRST_MS + 1000 * Math.floor(time)).toISOString().slice(0, 19);
const dateOf = (time) => localTime(time).slice(0, 10);
const dayOf = (time) =>
  new Date(FIRST_MS + 1000 * time).toUTCString().slice(5, 11).replace(/^0/, "");
const clockOf = (time) => localTime(time).slice(11);
const minuteOf = (time) => localTime(time).slice(11, 16);
const wholeNumber = (value) => Math.round(value).toLocaleString("en-GB");
const threeDigits = (value) => String(Math.max(value, 0)).padStart(3, "0");
const miles = (metres) => `${(metres / NM).toFixed(2)} NM`;
const distances = ({ closest_m, closest_ft }) =>
  `${miles(closest_m)} and ${wholeNumber(closest_ft)} ft`;

function minutesAndSeconds(length) {
  const minutes = Math.floor(Math.round(length) / 60);
  const seconds = Math.round(length) % 60;
  if (!minutes) return `${seconds} s`;
  return seconds ? `${minutes} min ${seconds} s` : `${minutes} min`;
}

// A level that was given in metres is also shown in feet, as the data blocks are.
function levelText(level_m) {
  const feet = 100 * Math.round(level_m / FT / 100);
  const isInMetres = level_m % 100 === 0;
  return isInMetres
    ? `${wholeNumber(level_m)} m (${wholeNumber(feet)} ft)`
    : `${wholeNumber(feet)} ft`;
}

// A clearance in full, for the panel.
function clearanceText({ kind, level_m, speed_kt, heading_deg, fix, runway, turn }) {
  switch (kind) {
    case "takeoff":
      return runway ? `Take off from ${runway}` : "Take off";
    case "level":
      return `Level ${levelText(level_m)}`;
    case "speed":
      return speed_kt === null ? "No speed limit" : `Airspeed ${speed_kt} kt`;
    case "heading":
      return `${turn ? `Turn ${turn}, heading` : "Heading"} ${threeDigits(heading_deg || 360)}`;
    case "direct":
      return `Direct to ${fix ?? "a point"}`;
    case "hold":
      return fix ? `Hold at ${fix}` : "Hold";
    case "resume":
      return fix ? "Leave the hold" : "Resume own navigation";
    case "approach":
      return runway ? `Cleared for the approach to ${runway}` : "Cleared for the approach";
    case "land":
      return runway ? `Cleared to land on ${runway}` : "Cleared to land";
    case "go_around":
      return "Go around";
    case "runway":
      return runway ? `Change to runway ${runway}` : "Change runway";
    default:
      return kind;
  }
}

// A clearance in a word or two, for a data block.
function briefClearance({ kind, level_m, speed_kt, heading_deg, fix }) {
  if (kind === "level") return `level ${threeDigits(Math.round(level_m / FT / 100))}`;
  if (kind === "speed") return speed_kt === null ? "own speed" : `airspeed ${speed_kt}`;
  if (kind === "heading") return `heading ${threeDigits(heading_deg || 360)}`;
  if (kind === "direct" && fix) return `direct ${fix}`;
  return kind.replace("_", " ");
}
