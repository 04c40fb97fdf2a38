// The officer's decision and note for the case on show.

import * as batch from "./batch.js";
import { $, element, say } from "./dom.js";
import { DECISIONS, SPECIES, VERDICTS } from "./wording.js";

export function decide(choice) {
  const item = batch.chosen;
  if (item.verdict === "pending") return;
  item.decision = {
    choice,
    species: choice === "attack" ? $("#species").value : "",
    officer: $("#officer").value.trim(),
    decidedAt: new Date(),
    verdict: item.verdict,
  };
  batch.choose(item);
}

const radios = Object.entries(DECISIONS).map(([value, text]) => {
  const radio = element("input", { type: "radio", name: "decision", value, onchange: () => decide(value) });
  $("#choices").append(element("label", {}, radio, text));
  return radio;
});
$("#species").append(...Object.entries(SPECIES).map(([value, text]) => element("option", { value }, text)));

function render() {
  const item = batch.chosen;
  if (!item) return;
  const { decision, isDecided } = item;
  for (const radio of radios) {
    radio.checked = isDecided && decision.choice === radio.value;
    radio.disabled = item.verdict === "pending";
  }
  $("#species").value = decision?.species ?? "";
  $("#species-row").hidden = !isDecided || decision.choice !== "attack";
  say($("#outdated"), decision && !isDecided
    && `You chose “${DECISIONS[decision.choice]}” when the result was ${VERDICTS[decision.verdict]}. Decide again.`);
  if ($("#note").value !== item.note) $("#note").value = item.note;
  $("#next").disabled = !batch.nextUndecided();
}

batch.onChange(render);
$("#species").onchange = () => decide("attack");
$("#note").oninput = () => {
  batch.chosen.note = $("#note").value;
  batch.changed();
};
$("#officer").onchange = () => {
  // A colleague's decisions keep her name.
  for (const { decision } of batch.cases) if (decision) decision.officer ||= $("#officer").value.trim();
  batch.changed();
};
