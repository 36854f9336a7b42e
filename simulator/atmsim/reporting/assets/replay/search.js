// Finds flights by callsign or id, over the whole run.
const MOST_MATCHES = 40;
const searchBox = element("search");
const matchList = element("matches");
const flightsLeftOut = records(tables.left_out);
let matches = [];
let activeMatch = 0;

// 0 for the very name, 1 for its start, 2 for any part, and null if it does not match.
function closenessOf(flight, wanted) {
  const name = flight.name.toUpperCase();
  if (name === wanted || flight.id?.toUpperCase() === wanted) return 0;
  if (name.startsWith(wanted)) return 1;
  return name.includes(wanted) ? 2 : null;
}

// With nothing typed, these are the aircraft in the air.
function flightsMatching(text) {
  const wanted = text.trim().toUpperCase();
  const candidates = wanted
    ? [...flights, ...flightsLeftOut]
    : now.states.map((state) => state.flight);
  const found = candidates.map((flight) => ({ flight, closeness: closenessOf(flight, wanted) }));
  const rank = ({ flight, closeness }) => 2 * closeness + (flight.hasTrack ? 0 : 1);
  const byName = (a, b) =>
    Number(a.flight.name > b.flight.name) - Number(a.flight.name < b.flight.name);
  const matching = found.filter(({ closeness }) => closeness !== null);
  return matching.sort((a, b) => rank(a) - rank(b) || byName(a, b)).map(({ flight }) => flight);
}

function matchDetails(flight) {
  if (flight.hasTrack)
    return [flight.type, FLIGHT_KINDS[flight.kind], minuteOf(flight.from)]
      .filter(Boolean)
      .join(", ");
  if (flight.start_s === undefined) return "has no reports in the replay";
  const start = `${dateOf(flight.start_s)} ${minuteOf(flight.start_s)}`;
  return `${start}, outside the replay; use atmsim report --flight`;
}

function showMatches() {
  const found = flightsMatching(searchBox.value);
  matches = found.slice(0, MOST_MATCHES);
  const items = matches.map((flight, at) => {
    const attributes = {
      id: `match-${at}`,
      role: "option",
      "aria-disabled": !flight.hasTrack,
      onclick: () => takeMatch(at),
    };
    return html(
      "li",
      attributes,
      html("b", {}, flight.name),
      html("span", {}, matchDetails(flight)),
    );
  });
  let remark = "";
  if (found.length > matches.length)
    remark = `${wholeNumber(found.length - matches.length)} more. Type to find them.`;
  if (!found.length)
    remark = searchBox.value.trim() ? "No flight has this callsign." : "Type a callsign.";
  if (remark) items.push(html("li", { class: "remark", role: "presentation" }, remark));
  matchList.replaceChildren(...items);
  setListOpen(true);
  activateMatch(0);
}

function setListOpen(isOpen) {
  matchList.hidden = !isOpen;
  searchBox.ariaExpanded = String(isOpen);
}

function activateMatch(at) {
  activeMatch = clamp(at, 0, matches.length - 1);
  for (const [position, item] of [...matchList.children].entries())
    item.ariaSelected = String(position === activeMatch);
  searchBox.setAttribute("aria-activedescendant", matches.length ? `match-${activeMatch}` : "");
  matchList.scrollTop =
    matchList.children[Math.max(activeMatch, 0)].offsetTop - matchList.clientHeight / 2;
}

function takeMatch(at) {
  if (!matches[at]?.hasTrack) return;
  findFlight(matches[at]);
  searchBox.value = "";
  canvas.focus({ preventScroll: true });
}

searchBox.oninput = showMatches;
searchBox.onfocus = showMatches;
searchBox.onblur = () => setListOpen(false);
searchBox.onkeydown = (event) => {
  const action = {
    ArrowDown: () => activateMatch(activeMatch + 1),
    ArrowUp: () => activateMatch(activeMatch - 1),
    Enter: () => takeMatch(activeMatch),
    Escape: () => canvas.focus({ preventScroll: true }),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
// The box keeps the focus, or the list would close before the click on it.
matchList.onmousedown = (event) => event.preventDefault();
