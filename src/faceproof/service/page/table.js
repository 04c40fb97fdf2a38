// The batch's decisions as a score table, which `faceproof eval` reads.

import * as batch from "./batch.js";
import { $, download } from "./dom.js";
import { modelsText, photoResult } from "./record.js";
import { DECISIONS } from "./wording.js";

const LABELS = ["bonafide", "attack"];

// How far the worst check lay over its threshold. A clear photo is under 0, and an attack is not.
function margin({ verdict, standing }) {
  if (verdict !== "clear" && verdict !== "attack") return null;
  const { result } = standing;
  const margins = (result.capture ? [result.document, result.capture] : [result])
    .flatMap(({ checks }) => Object.values(checks))
    .filter((check) => check.verdict === verdict && check.score !== null && check.threshold !== null)
    .map(({ score, threshold }) => score - threshold);
  return verdict === "attack" ? Math.max(0, ...margins) : Math.max(...margins);
}

function rowOf(item) {
  const { result = item.failure?.result, checkedAt } = item.standing ?? {};
  const { kind, checks, sha256, models, profile, version } = photoResult(item);
  const decision = item.isDecided ? item.decision : {};
  const score = margin(item);
  return {
    path: item.image.name,
    label: decision.choice,
    species: decision.species,
    score,
    status: score === null ? result?.code || "not_checked" : "ok",
    verdict: item.verdict,
    code: result?.code,
    kind: result?.capture ? "verify" : kind,
    morph_score: checks?.morph?.score,
    presentation_score: (result?.capture?.checks ?? checks)?.presentation?.score,
    note: item.note,
    officer: decision.officer,
    decided_at: decision.decidedAt?.toISOString(),
    checked_at: checkedAt?.toISOString(),
    sha256,
    models: modelsText({ ...models, ...result?.capture?.models }),
    profile,
    version,
  };
}

// The guard against formulas is the one that faceproof's own tables have, and that it removes.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const guard = /^'*[=+\-@＝＋－＠\s]|\s$/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

// `eval` needs a label on every row, so a photo without one becomes a comment.
function lineOf(row) {
  if (LABELS.includes(row.label)) return Object.values(row).map(cell).join(",");
  const parts = [row.path, row.verdict, row.sha256, row.officer, row.note].filter(Boolean);
  return cell(`# ${DECISIONS[row.label] ?? "Not decided"}: ${parts.join(" | ")}`.replace(/\s+/g, " ").trim());
}

$("#export").onclick = () => {
  const rows = batch.bySeverity().map(rowOf)
    .toSorted((a, b) => LABELS.includes(b.label) - LABELS.includes(a.label));
  const lines = [Object.keys(rows[0]).join(","), ...rows.map(lineOf)];
  // The byte-order mark tells spreadsheets that this is UTF-8.
  download("decisions.csv", "text/csv", `\ufeff${lines.join("\r\n")}\r\n`);
};
