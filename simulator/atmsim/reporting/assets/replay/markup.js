// Builds elements. Text is only ever appended as text, since callsigns and names are the user's.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function linkButton(text, onclick) {
  return html("button", { type: "button", class: "as-link", onclick }, text);
}

function badge(kind) {
  return html("span", { class: `verdict is-${kind}` }, KIND_NAMES[kind]);
}

// A line of the panel that starts with a predictor's colour and name.
function predictorLine({ name, colour }, ...said) {
  const swatch = html("span", { class: "swatch", style: `background: ${colour}` });
  return html("li", { class: "said" }, html("span", {}, swatch, name), html("span", {}, ...said));
}

// Replaces an element's content only if it would differ, so that a click or the focus is not lost.
function update(target, ...children) {
  const fresh = html("div", {}, ...children);
  if (fresh.innerHTML !== target.innerHTML) target.replaceChildren(...fresh.childNodes);
}

function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
