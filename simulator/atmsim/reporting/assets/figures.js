// The buttons are listed, because Plotly's own choice has one that uploads the figure's data.
const BUTTONS = [["toImage"], ["zoom2d", "pan2d"], ["zoomIn2d", "zoomOut2d", "autoScale2d", "resetScale2d"]];
const PLOT_OPTIONS = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtons: BUTTONS };

// One figure at a time, so that the page answers while the rest are drawn.
(async () => {
  const figures = JSON.parse(document.getElementById("figure-data").textContent);
  for (const [at, place] of document.querySelectorAll(".plot").entries()) {
    await new Promise((next) => setTimeout(next));
    await Plotly.newPlot(place, figures[at].data, figures[at].layout, PLOT_OPTIONS);
  }
  document.body.dataset.figures = "drawn";
})();
