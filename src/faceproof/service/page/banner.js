// The verdict of the case on show, what it does not cover, and what went wrong.

import * as batch from "./batch.js";
import { $, say } from "./dom.js";
import { KINDS, VERDICTS } from "./wording.js";

const NO_REFERENCE = "No reference was compared. So this does not say whose photo it is, and a morph that "
  + "leaves no traces is missed. Verify the holder, or add a reference.";
const WITH_REFERENCE = "The reference shows the same person. It was trusted as given, and not checked for a "
  + "print or a screen.";

// What a Clear leaves open.
function scopeOf({ result, fields }) {
  if (result.verdict !== "clear") return "";
  if (result.capture) return "Only the faces were checked, not the rest of the document.";
  if (result.kind !== "document") return "This does not say who the person is.";
  return fields.reference ? WITH_REFERENCE : NO_REFERENCE;
}

function attemptText(item) {
  if (!item.attempt || !item.outcome) return "";
  if (!item.standing) return `The result before this change was ${VERDICTS[item.outcome.result.verdict]}.`;
  if (item.isPending) return "Checking again. The Attack above is from before this change.";
  return `The new check failed, so the Attack above stands. ${item.failure.message}`;
}

function render() {
  const item = batch.chosen;
  $("#case").hidden = !item;
  $("#welcome").hidden = Boolean(item);
  if (!item) return;
  const result = item.standing?.result;
  $("#banner").dataset.verdict = item.verdict;
  say($("#name"), item.image.name);
  say($("#verdict"), VERDICTS[item.verdict]);
  say($("#kind"), result && (result.capture ? "Document and holder" : `Checked as a ${KINDS[result.kind]}`));
  say($("#reason"), result ? result.reason : item.failure?.message);
  say($("#scope"), result && scopeOf(item.standing));

  say($("#attempt p"), attemptText(item));
  $("#retry").hidden = !item.failure?.transient;
  $("#stop").hidden = !item.isPending;
  $("#revert").hidden = !(item.failure && item.outcome);
  $("#attempt").hidden = !$("#attempt > :not([hidden])");

  const earlier = item.earlierAttack?.result;
  $("#earlier").hidden = !earlier;
  say($("#earlier p"), earlier && `With other inputs, this photo was an Attack. ${earlier.reason}`);
}

function restore(outcome) {
  batch.chosen.settle(outcome);
  batch.changed();
}

batch.onChange(render);
$("#retry").onclick = () => batch.check([batch.chosen]);
$("#stop").onclick = () => batch.stopWaiting(batch.chosen);
$("#revert").onclick = () => restore(batch.chosen.outcome);
$("#restore").onclick = () => restore(batch.chosen.earlierAttack);
