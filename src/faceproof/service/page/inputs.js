// What the case on show is checked with: the holder's selfie, a reference, depth and the kind.

import * as batch from "./batch.js";
import { useWebcam } from "./camera.js";
import { applies } from "./case.js";
import { $, onFiles } from "./dom.js";

const rows = document.querySelectorAll("#inputs [data-input]");
let shown = null;

export function setInput(name, value, item = batch.chosen) {
  batch.check([item], { [name]: value });
}

function render() {
  const item = batch.chosen;
  if (!item) return;
  // An answer for another case must not wipe what is being typed.
  if (item.inputs === shown) return;
  shown = item.inputs;
  for (const row of rows) {
    const name = row.dataset.input;
    const field = row.querySelector("[name]");
    row.hidden = !applies(name, shown);
    if (field) {
      field.value = shown[name] ?? "";
    } else {
      row.querySelector(".chosen").textContent = shown[name]?.name ?? "";
      row.querySelector(".remove").hidden = !shown[name];
    }
  }
}

batch.onChange(render);
for (const row of rows) {
  const name = row.dataset.input;
  const field = row.querySelector("[name]");
  if (field) {
    field.onchange = () => setInput(name, field.value.trim());
    continue;
  }
  const choose = row.querySelector(".choose");
  onFiles(choose, row.querySelector("input"), ([file]) => setInput(name, file));
  row.querySelector(".remove").onclick = () => {
    setInput(name, null);
    choose.focus();
  };
}
$("#verify").onclick = async () => {
  const item = batch.chosen;
  const file = await useWebcam("Verify the holder");
  if (file) setInput("capture", file, item);
};
