// The panel's account of pairs: what the detectors said, and how close the two really came.
const MOST_PAIRS_LISTED = 30;

function openPair(flight, other) {
  choose(flight, other);
  framePair();
}

function detectorLines({ question, entry }) {
  if (question) {
    return predictorsOf("conflict").map((detector) => {
      const percent = percentOf(detector, question);
      const verdict = verdictOf(detector, question);
      return predictorLine(
        detector,
        percent === null ? "no answer" : `${percent} % `,
        verdict && badge(verdict),
      );
    });
  }
  if (!entry) return [];
  const warnings = warningsOf(entry);
  if (!warnings.length)
    return [html("li", {}, "The detectors were not asked, or not scored, before this entry.")];
  return warnings.map(({ detector, warning_s }) => {
    return predictorLine(
      detector,
      warning_s === null ? "never alerted" : `warned ${minutesAndSeconds(warning_s)} ahead`,
    );
  });
}

function outcomeSentences(pair) {
  const { question, entry, loss } = pair;
  const sentences = [];
  if (entry)
    sentences.push(`In the zone from ${clockOf(entry.time_s)} to ${clockOf(entry.end_s)}.`);
  if (entry && !entry.is_counted && entry.time_s > 0) {
    const lowest = wholeNumber(replay.tasks.conflict.above_ft);
    sentences.push(
      `One was then under ${lowest} ft or not seen, so the leaderboard counts no entry.`,
    );
  }
  if (question?.label === 0) {
    const end_s = Math.min(flights[pair.flight].until, flights[pair.other].until);
    const endsFirst = end_s < question.time_s + LOOKAHEAD_S;
    sentences.push(
      endsFirst
        ? `No entry before a track ends at ${clockOf(end_s)}.`
        : `No entry in the next ${minutesAndSeconds(LOOKAHEAD_S)}.`,
    );
  }
  if (question?.label === null)
    sentences.push("Not scored: a controller stepped in, or the traffic ends too soon.");
  const closest = closestOf(pair);
  if (closest) sentences.push(`Closest: ${distances(closest)}, at ${clockOf(closest.closest_s)}.`);
  if (loss) {
    const least = closest ? "" : `, down to ${distances(loss)}`;
    sentences.push(
      `Separation lost from ${clockOf(loss.time_s)} to ${clockOf(loss.end_s)}${least}.`,
    );
  }
  return sentences.join(" ");
}

function pairCard(pair, flight) {
  const other = partnerIn(pair, flight);
  const name = linkButton(other.name, () => openPair(flight, other));
  const heading = html("h4", {}, html("span", {}, "With ", name), pair.kind && badge(pair.kind));
  const outcome = outcomeSentences(pair) || "No alert and no entry at this time.";
  return html(
    "div",
    { class: `pair is-${pair.kind}` },
    heading,
    html("p", {}, outcome),
    html("ul", {}, detectorLines(pair)),
  );
}

// The chosen pair comes first, and then each other pair of which any detector says something.
function pairCards({ picked, pickedPair, pairs }) {
  const others = pairs.filter((pair) => isAbout(pair, picked) && pair !== pickedPair);
  return [pickedPair, ...others].filter(Boolean).map((pair) => pairCard(pair, picked));
}

// While nothing is picked, the panel lists the marks on the scope.
function markedPairList(pairs) {
  const marked = pairs.filter((pair) => pair.kind).sort(byGravity);
  if (!marked.length) return [];
  const items = marked.slice(0, MOST_PAIRS_LISTED).map((pair) => {
    const flight = flights[pair.flight];
    const other = flights[pair.other];
    const link = linkButton(`${flight.name} and ${other.name}`, () => openPair(flight, other));
    return html("li", { class: "said" }, link, badge(pair.kind));
  });
  if (marked.length > items.length)
    items.push(html("li", {}, `and ${marked.length - items.length} more`));
  return [html("h4", {}, "Pairs at this time"), html("ul", {}, items)];
}
