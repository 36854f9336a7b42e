// Opens the replay, and redraws it when its size or the colours change.
const detectorChoice = element("detector");
detectorChoice.append(...predictorsOf("conflict").map(({ name }) => new Option(name)));
detectorChoice.selectedIndex = predictorsOf("conflict").indexOf(now.detector);
detectorChoice.onchange = () => {
  now.detector = predictorsOf("conflict")[detectorChoice.selectedIndex];
  refresh();
};

// The same part of the map stays in view.
function fitToPage() {
  if (!canvas.clientWidth || !canvas.clientHeight) return;
  const shorterSide = Math.min(view.width, view.height);
  readInks();
  measureScope();
  view.metresAPixel *= shorterSide / Math.min(view.width, view.height);
  drawTimeline();
  refresh();
}

readInks();
measureScope();
frameTraffic();
if (replay.opening_flight !== null) {
  choose(flightCalled(replay.opening_flight));
  now.time = now.picked?.from ?? now.time;
  if (now.picked) frameWholeFlight();
}
fitToPage();
openAddress(location.hash);

new ResizeObserver(fitToPage).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", fitToPage);
matchMedia("print").addEventListener("change", fitToPage);
document.body.dataset.radar = "ready";
