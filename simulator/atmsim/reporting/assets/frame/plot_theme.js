// A copy of a Plotly layout in the page's present colours. The layout's own are those for paper.
function themedLayout(layout) {
  const style = getComputedStyle(document.documentElement);
  const ink = style.getPropertyValue("--ink");
  const axis = { automargin: true, gridcolor: style.getPropertyValue("--grid"), zeroline: false };
  const template = {
    layout: { font: { color: ink }, xaxis: axis, yaxis: axis },
    data: { heatmap: [{ textfont: { color: ink } }] },
  };
  const background = style.getPropertyValue("--panel");
  return { ...layout, template, paper_bgcolor: background, plot_bgcolor: background };
}
