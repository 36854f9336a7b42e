// Draws the figures, and draws them again for another theme or for paper.
// Plotly's toolbar is off: it covers part of the plot, and has a button that uploads the data.
const PLOT_OPTIONS = { responsive: true, displayModeBar: false, showTips: false };
const PRINTED_PX = { narrow: 335, wide: 680, height: 240, row: 17 };

class PagePlot {
  constructor(figure) {
    this.figure = figure;
    this.place = figure.querySelector(".plot");
    this.resetButton = figure.querySelector(".reset-plot");
    const stored = JSON.parse(figure.querySelector("script").textContent);
    this.data = stored.data;
    this.layout = stored.layout;
    this.zoomedAxes = {};

    fillKey(figure.querySelector(".plot-key"), this.data, () => this.draw());
    this.resetButton.addEventListener("click", () => this.resetZoom());
    const save = () => saveAsSvg(figure, this.data, this.zoomedLayout());
    figure.querySelector(".save-plot").addEventListener("click", save);
    // Plotly would take a swipe for a zoom. If it never hears of the touch, the page scrolls.
    const keepFromPlotly = (event) => event.stopPropagation();
    this.place.addEventListener("touchstart", keepFromPlotly, { capture: true, passive: true });
  }

  async drawFirstTime() {
    await this.draw();
    this.place.on("plotly_relayout", (changes) => this.rememberZoom(changes));
  }

  draw() {
    return this.drawWith(themedLayout(this.zoomedLayout()));
  }

  // A browser does not wait for a plot to follow the paper's width, so the size is given.
  drawForPaper() {
    const isWide = this.figure.matches(".wide, .large");
    const width = isWide ? PRINTED_PX.wide : PRINTED_PX.narrow;
    const rows = Number(this.figure.style.getPropertyValue("--rows"));
    const leastHeight = this.figure.matches(".large") ? 2 * PRINTED_PX.height : PRINTED_PX.height;
    const height = Math.max(leastHeight, rows * PRINTED_PX.row + 60);
    const font = { ...this.layout.font, size: 10 };
    return this.drawWith({ ...this.zoomedLayout(), width, height, font, autosize: false });
  }

  drawWith(layout) {
    return Plotly.react(this.place, [...this.data], { autosize: true, ...layout, showlegend: false }, PLOT_OPTIONS);
  }

  // It is a copy, because Plotly writes into the layout that it is given.
  zoomedLayout() {
    const layout = structuredClone(this.layout);
    for (const [axis, range] of Object.entries(this.zoomedAxes)) {
      layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    }
    return layout;
  }

  rememberZoom(changes) {
    for (const key of Object.keys(changes)) {
      const [axis, setting] = key.split(".");
      if (setting?.startsWith("range[")) {
        this.zoomedAxes[axis] = [...this.place.layout[axis].range];
      } else if (setting) {
        delete this.zoomedAxes[axis];
      }
    }
    this.resetButton.hidden = Object.keys(this.zoomedAxes).length === 0;
  }

  resetZoom() {
    this.zoomedAxes = {};
    this.resetButton.hidden = true;
    this.draw();
  }
}

const plots = [...document.querySelectorAll(".figure-group figure")].map((figure) => new PagePlot(figure));
let isPrinting = false;

function drawAll() {
  for (const plot of plots) {
    if (isPrinting) {
      plot.drawForPaper();
    } else {
      plot.draw();
    }
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
addEventListener("beforeprint", () => {
  isPrinting = true;
  drawAll();
});
addEventListener("afterprint", () => {
  isPrinting = false;
  drawAll();
});

// One figure at a time, so that the page answers while the rest are drawn.
for (const plot of plots) {
  await new Promise((next) => setTimeout(next));
  await plot.drawFirstTime();
}
document.body.dataset.figures = "drawn";
