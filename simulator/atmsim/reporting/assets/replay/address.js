// Keeps the time and the pick in the page's address, so that a moment can be reloaded or shared.
// For example: #time=2019-03-01T09:33:18&flight=R0F000114&other=R0F000115&alerts=conflict.cpa
const ADDRESS_DELAY_MS = 200; // Browsers refuse an address that changes at each step of a drag.

let lastAddress = null;
let addressTimer = 0;

function addressOfNow() {
  const parts = new URLSearchParams({ time: localTime(now.time) });
  if (now.picked) parts.set("flight", now.picked.id);
  if (now.pinned) parts.set("other", now.pinned.id);
  if (now.detector) parts.set("alerts", now.detector.name);
  return `#${parts.toString().replaceAll("%3A", ":")}`;
}

// The address is left alone until the reader changes something, since it may name another section.
function keepAddress() {
  const address = addressOfNow();
  const hasChanged = lastAddress !== null && address !== lastAddress;
  lastAddress = address;
  if (!hasChanged) return;
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => history.replaceState(null, "", address), ADDRESS_DELAY_MS);
}

function flightCalled(name) {
  return (
    flights.find((flight) => flight.id === name) ?? flights.find((flight) => flight.name === name)
  );
}

// Shows the moment that an address names, with the whole flight or both aircraft in view.
function openAddress(address) {
  const parts = new URLSearchParams(address.slice(1));
  if (!parts.has("time") && !parts.has("flight")) return;
  choose(flightCalled(parts.get("flight")), flightCalled(parts.get("other")));
  const time = (Date.parse(`${parts.get("time")}Z`) - FIRST_MS) / 1000;
  now.time = clamp(Number.isNaN(time) ? (now.picked?.from ?? now.time) : time, 0, replay.length_s);
  now.detector =
    predictorsOf("conflict").find(({ name }) => name === parts.get("alerts")) ?? now.detector;
  element("detector").selectedIndex = predictorsOf("conflict").indexOf(now.detector);
  setPlaying(false);
  if (now.pinned) framePair();
  else if (now.picked) frameWholeFlight();
  element("radar").scrollIntoView({ behavior: "instant" });
}

addEventListener("hashchange", (event) => {
  clearTimeout(addressTimer);
  openAddress(new URL(event.newURL).hash);
});

// A link to the present address would change no hash, but should still frame its flight again.
for (const link of document.querySelectorAll("#radar .moments a")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.hash);
    openAddress(link.hash);
    canvas.focus({ preventScroll: true });
  };
}
