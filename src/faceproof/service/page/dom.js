// Building the page. Names, notes and reasons only ever become text nodes.

import { VERDICTS } from "./wording.js";

export const $ = (selector) => document.querySelector(selector);

export function element(tag, { dataset, ...properties }, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, dataset);
  node.append(...children.filter(Boolean));
  return node;
}

// Shows the text, or hides the node if there is none.
export function say(node, text) {
  node.hidden = !text;
  // Writing the same text again would have a screen reader repeat it.
  if (node.textContent !== (text || "")) node.textContent = text || "";
}

export function verdictLabel(verdict, text = VERDICTS[verdict]) {
  return element("span", { className: "verdict", dataset: { verdict } }, text);
}

export function onFiles(button, input, use) {
  button.onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) use([...input.files]);
    input.value = "";
  };
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
