// The two drawings: a score beside its threshold, and a face's depth from forehead to chin.

const WIDTH = 320;
const MARGIN = 8;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function drawing(height, label, ...children) {
  return shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, ...children);
}

const label = (text, x, y, anchor = "start") => shape("text", { x, y, "text-anchor": anchor }, text);

function scale(values, from, to) {
  const low = Math.min(...values);
  const span = Math.max(...values) - low || 1;
  return (value) => from + ((value - low) / span) * (to - from);
}

export function scoreBar(score, threshold, { name = "Score", clearBelow = null }) {
  const x = scale([0, 1, score, threshold], MARGIN, WIDTH - MARGIN);
  const limits = clearBelow === null
    ? `Threshold ${threshold.toFixed(3)}`
    : `Clear under ${clearBelow.toFixed(3)}, attack from ${threshold.toFixed(3)}`;
  const texts = [`${name} ${score.toFixed(3)}`, limits];
  const bar = (range, left) =>
    shape("rect", { class: range, x: left, y: 6, width: WIDTH - MARGIN - left, height: 8, rx: 4 });
  return drawing(
    36, texts.join(", "),
    bar("track", MARGIN),
    bar("uncertain-range", x(clearBelow ?? threshold)),
    bar("flagged-range", x(threshold)),
    shape("line", { class: "threshold", x1: x(threshold), x2: x(threshold), y1: 1, y2: 19 }),
    shape("circle", { class: "score", cx: x(score), cy: 10, r: 7 }),
    label(texts[0], 0, 33),
    label(texts[1], WIDTH, 33, "end"),
  );
}

export function depthProfile(profile) {
  const x = scale([0, profile.expected.length - 1], MARGIN, WIDTH - MARGIN);
  const y = scale([...profile.measured, ...profile.expected].filter(Number.isFinite), 112, 28);
  // A hole in the depth is a gap in the line.
  const path = (values) =>
    values.map((value, index) => {
      if (!Number.isFinite(value)) return "";
      const point = `${x(index)} ${y(value)}`;
      return Number.isFinite(values[index - 1]) ? `L${point}` : `M${point}h0`;
    }).join("");
  return drawing(
    134, "Measured and expected depth from forehead to chin",
    shape("path", { class: "expected", d: `M112 8h22${path(profile.expected)}` }),
    shape("path", { class: "measured", d: `M2 8h22${path(profile.measured)}` }),
    label("Measured", 30, 12),
    label("Expected of a live face", 140, 12),
    label("Forehead", 0, 131),
    label("Chin", WIDTH, 131, "end"),
  );
}
