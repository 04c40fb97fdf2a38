// The entry point: ways to bring photos in. Each view imported here redraws when the batch changes.
// Nothing outlives the tab.

import "./banner.js";
import "./evidence.js";
import "./key.js";
import "./keyboard.js";
import "./record.js";
import "./table.js";
import * as batch from "./batch.js";
import { useWebcam } from "./camera.js";
import { $, onFiles } from "./dom.js";
import { setInput } from "./inputs.js";
import { focusList } from "./list.js";

function add(files, inputs) {
  if (!files.length) return;
  // What is being typed belongs to the case that is about to leave the screen.
  document.activeElement?.blur();
  batch.add(files, inputs);
  focusList();
}

onFiles($("#add"), $("#photos"), add);
$("#open-camera").onclick = async () => {
  const file = await useWebcam("Check for a live face");
  if (file) add([file], { kind: "selfie" });
};
$("main").onpointerdown = batch.stayOnChosen;
$("main").addEventListener("focusin", batch.stayOnChosen);

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const files = [...event.dataTransfer.files];
  const row = event.target.closest?.(".file-row");
  if (row && files.length) setInput(row.dataset.input, files[0]);
  else add(files);
};
// Dragging the shown preview would drop it back in as a new photo.
document.ondragstart = (event) => event.preventDefault();
document.onpaste = (event) => add([...event.clipboardData.files]);

batch.changed();
