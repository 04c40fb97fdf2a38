// The pictures, checks and quality measures of the case on show.

import * as batch from "./batch.js";
import { depthProfile, scoreBar } from "./charts.js";
import { $, element, verdictLabel } from "./dom.js";
import { counted, measureName, SPECIES } from "./wording.js";

const NOT_LIVE = "A photo of a print or a screen can pass as a document photo. To look for those, "
  + "set “Check as” to Selfie, or verify the holder.";
const OTHER_PERSON = "The photo could not be judged against a picture of someone else.";
// An attack is reported even if its reference is not a picture.
const NOT_COMPARED = {
  verdict: "inconclusive",
  reason: "The reference cannot be used, or the photo has no face to compare. Choose another file.",
  same_person: null,
  distance: null,
};

let shown = null;

const remark = (text) => element("p", { className: "quiet" }, text);

function card(title, label, ...children) {
  const head = element("div", { className: "card-head" }, element("h3", {}, title), label);
  const dataset = label ? { verdict: label.dataset.verdict } : {};
  return element("section", { className: "card", dataset }, head, ...children);
}

function figure(caption, pictures) {
  const picture = (className, src) => src && element("img", { className, src, alt: caption });
  return pictures && element(
    "figure", {}, picture("plain", pictures.plain), picture("marked", pictures.marked),
    element("figcaption", { className: "quiet" }, caption, pictures.is_part && ", enlarged from a larger picture"),
  );
}

function matchCard({ verdict, code, reason, same_person: same, distance, threshold }, other) {
  const person = same === null ? "Not compared" : same ? "Same person" : "Another person";
  const answer = code === "same_photo" ? "Same photo" : person;
  return card(
    `Photo and ${other}`, verdictLabel(verdict, answer), remark(reason),
    distance !== null && scoreBar(distance, threshold, { name: "Distance" }),
  );
}

function checkCard(title, { verdict, code, reason, score, threshold, clear_below: clearBelow }) {
  // Any other inconclusive score is one that cannot be relied on.
  const counts = verdict !== "inconclusive" || code === "uncertain";
  return card(
    title, verdictLabel(verdict), remark(code === "different_person" ? OTHER_PERSON : reason),
    counts && score !== null && threshold !== null && scoreBar(score, threshold, { clearBelow }),
  );
}

function qualityCard(subject, faces) {
  // The largest face, unless another is the one that failed.
  const failed = (face) => Object.values(face.quality).filter(({ passed }) => !passed).length;
  const face = faces.find(failed) ?? faces[0];
  const rows = Object.entries(face?.quality ?? {})
    .toSorted(([, a], [, b]) => a.passed - b.passed)
    .map(([name, { value, passed }]) => element(
      "li", { dataset: { verdict: passed ? "clear" : "inconclusive" } },
      element("span", {}, measureName(name)),
      element("span", {}, String(Number(value.toPrecision(3)))),
      element("span", { className: "verdict" }, passed ? "OK" : "Poor"),
    ));
  if (!rows.length) return null;
  const label = failed(face)
    ? verdictLabel("inconclusive", `${counted(failed(face), "measure")} poor`)
    : verdictLabel("clear", "Good enough");
  const title = `Quality of the ${subject}${face === faces[0] ? "" : ", smaller face"}`;
  const node = card(title, label, element("ul", {}, ...rows));
  node.classList.add("quality");
  return node;
}

function profileCards(faces) {
  return faces.flatMap(({ findings, verdict }, index) => findings
    .filter(({ measures }) => measures.depth_profile)
    .map(({ measures }) => card(
      faces.length > 1 ? `Depth, ${index ? "smaller" : "largest"} face` : "Depth profile",
      faces.length > 1 && verdictLabel(verdict),
      depthProfile(measures.depth_profile),
    )));
}

function checkCards({ kind, verdict, reason, checks, faces }) {
  if (verdict === "error") return [card("Unusable file", verdictLabel(verdict), remark(reason))];
  const titles = { ...SPECIES, ...(kind === "document" && { presentation: "Face on clothing" }) };
  const cards = Object.entries(checks)
    .filter(([, check]) => check.verdict !== "not_applicable")
    .map(([family, check]) => checkCard(titles[family] ?? family, check));
  return [...cards, ...profileCards(faces)];
}

function verificationCards({ match, document: photo, capture }) {
  const about = (subject) => (node) => {
    node.querySelector("h3").append(element("small", { className: "quiet" }, subject));
    return node;
  };
  return [
    matchCard(match, "holder"),
    ...checkCards(capture).map(about("in the selfie")),
    ...checkCards(photo).map(about("in the photo")),
    qualityCard("selfie", capture.faces),
    qualityCard("photo", photo.faces),
  ];
}

function cardsOf({ result, fields }) {
  if (result.capture) return verificationCards(result);
  const skipsPrints = result.kind === "document" && result.checks.presentation.verdict !== "attack";
  return [
    fields.reference && matchCard(result.match ?? NOT_COMPARED, "reference"),
    ...checkCards(result),
    skipsPrints && card("Print or screen", verdictLabel("not_applicable", "Not looked for"), remark(NOT_LIVE)),
    qualityCard("photo", result.faces),
  ];
}

function render() {
  const outcome = batch.chosen?.standing;
  $("#evidence").hidden = !outcome;
  if (outcome === shown) return;
  shown = outcome;
  const { photo, reference, capture } = outcome?.pictures ?? {};
  const figures = [figure("Photo", photo), figure("Reference", reference), figure("Holder's selfie", capture)];
  $("#pictures").replaceChildren(...figures.filter(Boolean));
  $("#marks-label").hidden = !photo?.marked && !capture?.marked;
  $("#legend").hidden = !photo?.has_heat_map && !capture?.has_heat_map;
  $("#checks").replaceChildren(...(outcome ? cardsOf(outcome).filter(Boolean) : []));
}

batch.onChange(render);
