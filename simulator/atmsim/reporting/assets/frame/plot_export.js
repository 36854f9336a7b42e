// Saves a figure as an SVG file for a paper: on white, with its title, key and note.
const EXPORT_WIDTH_PX = 800;
const EXPORT_LEAST_HEIGHT_PX = 400;
const TITLE_LINE = { letters: 75, heightPx: 23 };
const NOTE_LINE = { letters: 125, heightPx: 16 };

// Plotly does not wrap text, and reads it as markup.
function markupLines(text, mostLetters) {
  const lines = text.match(new RegExp(`\\S.{0,${mostLetters}}(?=\\s|$)|\\S+`, "g")) ?? [];
  return lines.map((line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
}

function fileName(figure) {
  const page = document.querySelector("h1").textContent;
  const section = figure.closest("section").querySelector("h2").textContent;
  const title = figure.querySelector("h3").textContent;
  const words = `${page} ${section} ${title}`.toLowerCase().match(/[\p{L}\p{N}]+/gu);
  return words.join("-").slice(0, 120);
}

function saveAsSvg(figure, data, layout) {
  const title = markupLines(figure.querySelector("h3").textContent, TITLE_LINE.letters);
  const note = markupLines(figure.querySelector(".key").textContent, NOTE_LINE.letters);
  const topPx = 34 + title.length * TITLE_LINE.heightPx + note.length * NOTE_LINE.heightPx;
  const plotHeightPx = Math.max(figure.querySelector(".plot").clientHeight, EXPORT_LEAST_HEIGHT_PX);
  const height = topPx + plotHeightPx;
  const paperLayout = {
    ...layout,
    font: { family: "Helvetica, Arial, sans-serif", size: 14 },
    paper_bgcolor: "white",
    margin: { l: 20, r: 20, t: topPx, b: 20 },
    legend: { itemsizing: "constant", tracegroupgap: 0 },
    title: {
      text: title.join("<br>"),
      font: { size: 17 },
      subtitle: { text: note.join("<br>"), font: { size: 12 } },
      x: 0.02,
      y: 1 - 28 / height,
      yanchor: "middle",
    },
  };
  const options = { format: "svg", filename: fileName(figure), width: EXPORT_WIDTH_PX, height };
  return Plotly.downloadImage(structuredClone({ data, layout: paperLayout }), options);
}
