// A figure's key, as buttons that hide and show its traces. Unlike Plotly's own legend it wraps
// like any text, so many long names leave the plot its full size.
const MARKER_SIGNS = { circle: "●", square: "■", diamond: "◆", "triangle-up": "▲", "triangle-down": "▼", cross: "✚", x: "✖" };

function signOf(trace) {
  if (trace.type === "bar") {
    return "■";
  }
  if (trace.mode.includes("lines")) {
    return (trace.line.dash ?? "solid") === "solid" ? "━━" : "╍╍";
  }
  return MARKER_SIGNS[trace.marker?.symbol] ?? "●";
}

// `redraw` is called when a button has changed which of the traces are visible.
function fillKey(key, traces, redraw) {
  for (const trace of traces.filter((each) => each.showlegend)) {
    const sign = document.createElement("span");
    sign.textContent = signOf(trace);
    sign.style.color = trace.line?.color ?? trace.marker?.color;
    sign.ariaHidden = "true";

    const button = document.createElement("button");
    button.type = "button";
    button.ariaPressed = "true";
    button.append(sign, trace.legendgroup);
    button.addEventListener("click", () => {
      const isShown = button.ariaPressed === "false";
      button.ariaPressed = String(isShown);
      for (const other of traces.filter((each) => each.legendgroup === trace.legendgroup)) {
        other.visible = isShown;
      }
      redraw();
    });
    key.append(button);
  }
}
