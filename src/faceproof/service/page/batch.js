// The cases in this tab, the one on show, and their checks. Views listen for changes.

import { Failure, review } from "./api.js";
import { Case } from "./case.js";
import { VERDICTS } from "./wording.js";

const PARALLEL_REQUESTS = 2;

export let cases = [];
export let chosen = null;
// Groups of removed cases, the latest last.
export let removed = [];
// Until the officer starts work, the most serious of these is on show.
let arriving = [];
let running = 0;
const waiting = new Set();
const listeners = [];

export const onChange = (listener) => listeners.push(listener);

export function changed() {
  chosen = bySeverity(arriving)[0] ?? chosen;
  for (const listener of listeners) listener();
}

export function bySeverity(items = cases) {
  const rank = (item) => (item.earlierAttack ? 0 : Object.keys(VERDICTS).indexOf(item.verdict));
  return items.toSorted((a, b) => rank(a) - rank(b));
}

export function add(files, inputs = {}) {
  arriving = files.map((file) => new Case(file));
  cases.push(...arriving);
  check(arriving, inputs);
}

export function stayOnChosen() {
  arriving = [];
}

export function choose(item) {
  stayOnChosen();
  chosen = item ?? chosen;
  changed();
}

export function nextUndecided() {
  const sorted = bySeverity();
  const place = sorted.indexOf(chosen);
  return [...sorted.slice(place + 1), ...sorted.slice(0, place)].find((item) => !item.isDecided);
}

export function remove(items) {
  const sorted = bySeverity();
  const place = sorted.indexOf(chosen);
  removed.push(items);
  cases = cases.filter((item) => !items.includes(item));
  chosen = null;
  choose(bySeverity()[Math.min(place, cases.length - 1)]);
}

export function undoRemoval() {
  const items = removed.pop() ?? [];
  cases.push(...items);
  choose(bySeverity(items)[0]);
}

export function forgetRemoved() {
  for (const item of removed.flat()) {
    waiting.delete(item);
    item.attempt?.stop.abort();
  }
  removed = [];
  changed();
}

export const retryable = () => cases.filter((item) => item.failure?.transient);

export function check(items, changes = {}) {
  for (const item of items) {
    item.begin({ ...item.inputs, ...changes });
    waiting.add(item);
  }
  for (let slot = running; slot < PARALLEL_REQUESTS; slot++) sendWaiting();
  changed();
}

export function stopWaiting(item) {
  item.attempt.failure = new Failure("The check was stopped.", { transient: true });
  item.attempt.stop.abort();
  changed();
}

async function sendWaiting() {
  running++;
  for (const item of waiting) {
    waiting.delete(item);
    if (!item.isPending) continue;
    const { attempt, fields } = item;
    const { signal } = attempt.stop;
    // An attempt that was stopped or replaced may still get its answer.
    await review(fields, signal).then(
      (outcome) => signal.aborted || item.settle({ ...outcome, inputs: attempt.inputs, fields }),
      (failure) => signal.aborted || Object.assign(attempt, { failure }),
    );
    changed();
  }
  running--;
}
