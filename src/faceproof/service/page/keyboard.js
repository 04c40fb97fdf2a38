// Keys that work while the list has the focus, so that typing elsewhere decides nothing.

import * as batch from "./batch.js";
import { decide } from "./decision.js";
import { $ } from "./dom.js";
import { focusList, removeChosen, undoRemoval } from "./list.js";

function goTo(item) {
  batch.choose(item);
  focusList();
}

function step(by) {
  const sorted = batch.bySeverity();
  goTo(sorted[sorted.indexOf(batch.chosen) + by]);
}

const goToNext = () => goTo(batch.nextUndecided());

// Letters go by their place on the keyboard, so that they work in any language's layout.
const KEYS = {
  ArrowUp: () => step(-1),
  ArrowDown: () => step(1),
  Home: () => goTo(batch.bySeverity()[0]),
  End: () => goTo(batch.bySeverity().at(-1)),
  1: () => decide("bonafide"),
  2: () => decide("attack"),
  3: () => decide("unsure"),
  KeyN: goToNext,
  KeyR: () => $("[data-input=reference] .choose").focus(),
  KeyV: () => $("#verify").click(),
  Delete: removeChosen,
};

$("#next").onclick = () => {
  goToNext();
  $("#banner").scrollIntoView({ block: "nearest" });
};
$("#cases").onkeydown = (event) => {
  const action = KEYS[event.key] ?? KEYS[event.code];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
};
document.onkeydown = (event) => {
  if ($("#camera").open) return;
  const typing = event.target.matches("textarea, input:not([type=radio], [type=checkbox])");
  if (event.key === "Escape") focusList();
  else if ((event.key === "z" || event.code === "KeyZ") && (event.ctrlKey || event.metaKey) && !typing) undoRemoval();
};
