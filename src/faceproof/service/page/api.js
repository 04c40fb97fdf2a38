// Requests to the service. The API key is kept in this module only, never in storage.

import { reworded, VERDICTS } from "./wording.js";

const BUSY_RETRIES = 3;
// The service's own message about a timeout should arrive first.
const GRACE_SECONDS = 15;
const UNREACHABLE = "The service cannot be reached. Check the connection, then try again.";

export const settings = await (await fetch("review")).json();
let apiKey = "";

// `transient` says that the same files may succeed later. `result` is the service's answer, if any.
export class Failure extends Error {
  constructor(message, { transient = false, result = null } = {}) {
    super(message);
    Object.assign(this, { transient, result });
  }
}

export const needsKey = () => settings.needs_key && !apiKey;

export async function useKey(key) {
  // A header cannot carry other characters, and no key has them.
  if (!/^[!-~]+$/.test(key)) {
    throw new Failure("A key has only Latin letters, digits and signs, and no spaces. Check the keyboard's language.");
  }
  const { status } = await request("review/key", key);
  if (status === 401) throw new Failure("That key is wrong.");
  if (status !== 204) throw new Failure(`The service answered with error ${status}. Try again.`);
  apiKey = key;
}

// The result and pictures for a form's fields, or a Failure.
export async function review(fields, signal) {
  const { image, ...others } = fields;
  const path = fields.capture ? "review/verify" : "review";
  const body = await formOf(fields.capture ? { document: image, ...others } : fields);
  for (let retry = 0; ; retry++) {
    if (needsKey()) throw new Failure("Enter the API key at the top of the page.", { transient: true });
    const key = apiKey;
    const { status, answer: { pictures, ...result }, requestId } = await request(path, key, body, signal);
    if (status === 401) {
      if (key === apiKey) apiKey = "";
      settings.needs_key = true;
    } else if (result.code === "busy" && retry < BUSY_RETRIES) {
      await new Promise((resolve) => setTimeout(resolve, 1000 * 2 ** retry));
    } else if (status === 200 && result.verdict in VERDICTS) {
      return { result: reworded(result), json: result, pictures, requestId, checkedAt: new Date() };
    } else {
      throw refusal(status, reworded(result));
    }
  }
}

async function formOf(fields) {
  const files = Object.values(fields).filter((value) => value instanceof Blob);
  if (files.reduce((sum, file) => sum + file.size, 0) > settings.max_bytes) {
    throw new Failure(`The limit for one check is ${settings.max_bytes / 1e6} MB. Choose a smaller file.`);
  }
  for (const file of files) {
    // Otherwise a dropped folder or a moved file fails as if the connection were lost.
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Failure(`“${file.name}” is a folder, or has been moved or changed. Choose the file again.`);
    });
  }
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

async function request(path, key, body, signal) {
  const seconds = Math.round(settings.timeout + GRACE_SECONDS);
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), 1000 * seconds);
  try {
    const response = await fetch(path, {
      method: body ? "POST" : "GET",
      body,
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.any([deadline.signal, signal].filter(Boolean)),
    });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    const answer = isJson ? await response.json() : {};
    return { status: response.status, answer, requestId: response.headers.get("X-Request-ID") };
  } catch {
    const silent = `The service gave no answer in ${seconds} seconds. Check the connection, then try again.`;
    throw new Failure(deadline.signal.aborted ? silent : UNREACHABLE, { transient: true });
  } finally {
    clearTimeout(timer);
  }
}

function refusal(status, result) {
  // A proxy's error page has no reason.
  const cause = result.reason ?? `The service answered with error ${status}.`;
  const transient = status !== 413 && status !== 422;
  const advice = transient ? "Try again; if it keeps failing, tell whoever runs this service."
    : status === 413 ? "Choose a smaller or shorter file."
      : /; |: (export|convert|save|unpack)/.test(cause) ? "" : "Choose another file.";
  return new Failure(`${cause} ${advice}`.trim(), { transient, result: result.reason && result });
}
