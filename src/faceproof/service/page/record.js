// One case's record: on the screen, on paper, and as a file.

import * as batch from "./batch.js";
import { $, download, element } from "./dom.js";
import { dateText, decisionText, VERDICTS } from "./wording.js";

const SAVED_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const FILE_NAMES = { capture: "Holder's selfie", reference: "Reference", depth: "Depth map" };

// The part of a result that is about the case's own photo. One that failed may still have its hash.
export function photoResult(item) {
  const result = item.standing?.result ?? item.failure?.result;
  return result?.document ?? result ?? {};
}

export const modelsText = (models = {}) => Object.entries(models).map((entry) => entry.join(" ")).join(", ");

function fill(list, entries) {
  const rows = entries.filter(([, value]) => value);
  // Redrawing would undo the selection of a hash that is being copied.
  if (list.textContent === rows.flat().join("")) return;
  list.replaceChildren(...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function render() {
  const item = batch.chosen;
  if (!item) return;
  const { fields = {}, result, checkedAt, requestId } = item.standing ?? {};
  const { sha256, models, profile, version } = photoResult(item);
  const files = Object.entries(FILE_NAMES).filter(([name]) => name in fields);
  fill($("#record dl"), [
    ["Checked", checkedAt && dateText(checkedAt)],
    ["Code", (result ?? item.failure?.result)?.code],
    ["Photo's SHA-256", sha256],
    ...files.map(([name, title]) => [title, fields[name].name]),
    ["Selfie's SHA-256", result?.capture?.sha256],
    ["Models", modelsText({ ...models, ...result?.capture?.models })],
    ["Thresholds", models && (profile ?? "The models' own")],
    ["faceproof", version],
    ["Request", requestId],
  ]);
  $("#record").hidden = !$("#record dt");
  const decision = item.isDecided && item.decision;
  fill($("#decided dl"), [
    ["Decision", decision ? decisionText(decision) : "Not decided"],
    ["Officer", decision.officer],
    ["Decided", decision && dateText(decision.decidedAt)],
    ["Note", item.note],
  ]);
  $("#save-json").disabled = !item.standing;
}

// The printed sheet as one file, which runs no script and loads nothing.
function savedPage(item) {
  const saved = document.implementation.createHTMLDocument(`${item.image.name}: ${VERDICTS[item.verdict]}`);
  const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText));
  const make = (tag, properties) => Object.assign(saved.createElement(tag), properties);
  saved.documentElement.lang = "en";
  saved.head.prepend(
    make("meta", { httpEquiv: "Content-Type", content: "text/html; charset=utf-8" }),
    make("meta", { httpEquiv: "Content-Security-Policy", content: SAVED_POLICY }),
    make("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
  );
  saved.body.append($("#case").cloneNode(true));
  saved.querySelectorAll(".screen-only, [hidden]").forEach((node) => node.remove());
  // As text, because this page's own policy forbids a style element.
  const style = `<style>${rules.join("\n")}</style></head>`;
  return `<!doctype html>\n${saved.documentElement.outerHTML.replace("</head>", () => style)}`;
}

batch.onChange(render);
$("#print").onclick = () => window.print();
$("#save").onclick = () => download(`${batch.chosen.image.name}.html`, "text/html", savedPage(batch.chosen));
$("#save-json").onclick = () => {
  const { image: { name }, standing, isDecided, decision, note } = batch.chosen;
  const review = {
    checked_at: standing.checkedAt,
    decision: isDecided ? decision.choice : null,
    ...(isDecided && { species: decision.species, officer: decision.officer, decided_at: decision.decidedAt }),
    note,
  };
  download(`${name}.json`, "application/json", JSON.stringify({ ...standing.json, path: name, review }, null, 2));
};
