// Marks the link of the section that is being read, and keeps that link in view.
const bar = document.querySelector("#navigation > div");
const links = [...bar.querySelectorAll("a")];

function linkOfCurrentSection() {
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
  if (isAtEnd) {
    return links.at(-1);
  }
  const hasBegun = (link) => document.querySelector(link.hash).getBoundingClientRect().top < innerHeight / 4;
  return links.findLast(hasBegun) ?? links[0];
}

function markCurrentSection() {
  const current = linkOfCurrentSection();
  if (current.ariaCurrent) {
    return;
  }
  for (const link of links) {
    link.ariaCurrent = link === current ? "location" : null;
  }
  bar.scrollLeft = current.offsetLeft - (bar.clientWidth - current.offsetWidth) / 2;
}

addEventListener("scroll", markCurrentSection, { passive: true });
markCurrentSection();
