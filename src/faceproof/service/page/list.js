// The list of cases, what is left to do, and removal with its undo.

import * as batch from "./batch.js";
import { $, element, say, verdictLabel } from "./dom.js";
import { counted, DECISIONS, VERDICTS } from "./wording.js";

const DOUBLE_CLICK = { milliseconds: 600, pixels: 20 };

const list = $("#cases");
const entries = new WeakMap();
let removingClick = null;

export function focusList() {
  (entries.get(batch.chosen)?.button ?? $("#add")).focus();
}

function entryOf(item) {
  if (!entries.has(item)) {
    const thumbnail = element("img", { alt: "" });
    const state = element("span", { className: "state" });
    const button = element(
      "button", { onclick: () => batch.choose(item) },
      element("span", { className: "thumbnail" }, thumbnail),
      element("span", { className: "file-name" }, item.image.name),
      state,
    );
    entries.set(item, { row: element("li", {}, button), button, thumbnail, state });
  }
  return entries.get(item);
}

function rowOf(item) {
  const entry = entryOf(item);
  const { row, button, thumbnail, state } = entry;
  const picture = item.outcome?.pictures.photo.plain;
  thumbnail.hidden = !picture;
  if (picture !== entry.picture) thumbnail.src = entry.picture = picture;
  const remarks = [
    item.earlierAttack && "was Attack",
    item.failure && item.standing && "new check failed",
    item.decision && (item.isDecided ? `Decided: ${DECISIONS[item.decision.choice]}` : "Decide again"),
  ].filter(Boolean);
  if (state.textContent !== VERDICTS[item.verdict] + remarks.join("")) {
    state.replaceChildren(verdictLabel(item.verdict), ...remarks.map((text) => element("small", {}, text)));
  }
  button.dataset.verdict = item.verdict;
  button.ariaCurrent = item === batch.chosen;
  // The whole list is one tab stop; the arrow keys move inside it.
  button.tabIndex = item === batch.chosen ? 0 : -1;
  return row;
}

function render() {
  const sorted = batch.bySeverity();
  const hadFocus = list.contains(document.activeElement);
  const rows = sorted.map(rowOf);
  // Rows that stay in the document keep a click that has begun on them.
  const kept = new Set(rows);
  for (const row of [...list.children]) if (!kept.has(row)) row.remove();
  rows.forEach((row, place) => list.children[place] === row || list.insertBefore(row, list.children[place]));
  if (hadFocus) entries.get(batch.chosen)?.button.focus({ preventScroll: true });

  const tally = Object.entries(VERDICTS)
    .map(([verdict, name]) => [sorted.filter((item) => item.verdict === verdict).length, name.toLowerCase()])
    .filter(([count]) => count)
    .map(([count, name]) => (name === "attack" ? counted(count, name) : `${count} ${name}`));
  say($("#tally"), tally.join(", "));
  const left = sorted.filter((item) => !item.isDecided).length;
  say($("#left"), left ? `${left} of ${sorted.length} left to decide` : "All decided");
  const failed = batch.retryable().length;
  say($("#retry-all"), failed && `Retry ${failed} failed`);
  $("#batch").hidden = !sorted.length;

  const last = batch.removed.at(-1);
  $("#removed").hidden = !last;
  if (last) say($("#removed span"), `Removed ${last.length > 1 ? counted(last.length, "photo") : last[0].image.name}`);
}

export function removeChosen() {
  batch.remove([batch.chosen]);
  focusList();
}

export function undoRemoval() {
  batch.undoRemoval();
  focusList();
}

batch.onChange(render);
$("#remove").onclick = (event) => {
  removingClick = event;
  removeChosen();
};
$("#undo").onclick = undoRemoval;
$("#forget").onclick = batch.forgetRemoved;
$("#retry-all").onclick = () => batch.check(batch.retryable());
$("#clear").onclick = () => {
  if (!confirm(`Remove ${counted(batch.cases.length, "photo")}, with any decisions and notes?`)) return;
  batch.remove(batch.cases);
  focusList();
};
// The second half of a double click would land on the next case.
document.addEventListener("click", (event) => {
  if (!removingClick || event.timeStamp - removingClick.timeStamp > DOUBLE_CLICK.milliseconds) return;
  if (Math.hypot(event.x - removingClick.x, event.y - removingClick.y) > DOUBLE_CLICK.pixels) return;
  event.stopPropagation();
  event.preventDefault();
}, { capture: true });
window.addEventListener("beforeunload", (event) => {
  if (batch.cases.length || batch.removed.length) event.preventDefault();
});
