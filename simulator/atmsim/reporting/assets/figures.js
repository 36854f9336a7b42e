// One figure at a time, so that the page answers while the rest are drawn.
const PLOT_OPTIONS = { responsive: true, displaylogo: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };

(async () => {
  const figures = JSON.parse(document.getElementById("figure-data").textContent);
  for (const [at, place] of document.querySelectorAll(".plot").entries()) {
    await new Promise((next) => setTimeout(next));
    await Plotly.newPlot(place, figures[at].data, figures[at].layout, PLOT_OPTIONS);
  }
  document.body.dataset.figures = "drawn";
})();
