// The clock, the buttons that play and step, and the slider over a picture of the whole replay.
const TIMELINE_STEPS = 300;
const PIXELS_A_TIME_LABEL = 70;
const slider = element("time");

function showClock() {
  slider.value = Math.floor(now.time);
  slider.ariaValueText = clockOf(now.time);
  setText(element("clock-time"), clockOf(now.time));
  setText(element("clock-date"), `${dateOf(now.time)}, ${replay.zone_name}`);
  setText(element("aircraft-count"), `${wholeNumber(now.states.length)} aircraft`);
  setText(element("play"), now.isPlaying ? "Pause" : "Play");
}

// The number of aircraft as an area, a tick at each loss of separation, and round times below.
function drawTimeline() {
  const step_s = replay.length_s / TIMELINE_STEPS;
  const counts = Array.from({ length: TIMELINE_STEPS + 1 }, (_, step) => {
    return flights.filter((flight) => flight.from <= step * step_s && step * step_s <= flight.until)
      .length;
  });
  const most = Math.max(...counts, 1);
  const tops = counts.map((count, step) => `${step},${1 - (0.9 * count) / most}`);
  const area = svg("polygon", { points: `0,1 ${tops.join(" ")} ${TIMELINE_STEPS},1` });
  const ticks = svg("path", {
    d: losses.map((loss) => `M${loss.time_s / step_s} 1v-0.25`).join(""),
  });
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${TIMELINE_STEPS} 1`, preserveAspectRatio: "none" },
    area,
    ticks,
  );

  const times = roundTimes(0, replay.length_s, slider.clientWidth / PIXELS_A_TIME_LABEL);
  const labels = times.map((time) => {
    const percent = (100 * time) / replay.length_s;
    const isNewDay = minuteOf(time) === "00:00" && replay.length_s > 12 * 3600;
    const text = isNewDay ? dayOf(time) : minuteOf(time);
    return html("span", { style: `left: ${percent}%; translate: -${percent}%` }, text);
  });
  element("timeline").replaceChildren(picture, ...labels);
}

const stepTime = (seconds) => setTime(Math.floor(now.time) + seconds);

slider.max = replay.length_s;
slider.oninput = () => setTime(Number(slider.value));
element("play").onclick = () => setPlaying(!now.isPlaying);
for (const button of document.querySelectorAll("#radar [data-step]")) {
  button.onclick = () => stepTime(Number(button.dataset.step));
}
