// A selfie or a short clip from the webcam. The camera is on only while the dialog is open.

import { $ } from "./dom.js";

const CLIP_STEPS = [
  "Look at the camera, and blink.",
  "Turn your head a little to one side.",
  "Now a little to the other side.",
];
const STEP_MILLISECONDS = 1200;
// Heavier compression smooths away the texture of prints and screens.
const CLIP_BITS_PER_SECOND = 8e6;
const FRAMING = "One person, with the face inside the oval, in even light and without a mask or sunglasses.";
const FAULTS = {
  NotAllowedError: "The browser may not use the webcam. Allow it in the address bar, then open this again.",
  NotFoundError: "No webcam was found. Connect one, or choose a file instead.",
};
const IN_USE = "The webcam does not start. Close other programs that use it, then open this again.";
const INSECURE = "Browsers allow the webcam only on HTTPS or localhost. Choose a file instead.";

const dialog = $("#camera");
const video = $("#camera video");
const note = $("#camera-note");

function enable(enabled) {
  $("#shoot").disabled = $("#film").disabled = !enabled;
}

async function photo() {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob();
}

async function clip(stream) {
  const recorder = new MediaRecorder(stream, { videoBitsPerSecond: CLIP_BITS_PER_SECOND });
  const recorded = new Promise((resolve) => { recorder.ondataavailable = ({ data }) => resolve(data); });
  note.textContent = "Getting ready to record.";
  // A slow device can take seconds to begin, and would miss the turns of the head.
  await new Promise((resolve) => {
    recorder.onstart = recorder.onstop = resolve;
    recorder.start();
  });
  for (const [index, step] of CLIP_STEPS.entries()) {
    if (!stream.active) break;
    note.textContent = `Recording, ${index + 1} of ${CLIP_STEPS.length}. ${step}`;
    await new Promise((resolve) => setTimeout(resolve, STEP_MILLISECONDS));
  }
  recorder.stop();
  return recorded;
}

// A File, or null if the dialog was cancelled.
export async function useWebcam(title) {
  const cancelled = new Promise((resolve) => dialog.addEventListener("close", () => resolve(null), { once: true }));
  $("#camera h2").textContent = title;
  note.textContent = "Allow the browser to use the webcam.";
  enable(false);
  dialog.showModal();
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ video: { width: 1280, height: 720, facingMode: "user" } });
  } catch (error) {
    note.textContent = navigator.mediaDevices ? FAULTS[error.name] ?? IN_USE : INSECURE;
    return cancelled;
  }
  video.srcObject = stream;
  const asked = new Promise((resolve) => {
    $("#shoot").onclick = () => resolve(photo);
    $("#film").onclick = () => resolve(clip);
  });
  const taken = asked.then((take) => {
    enable(false);
    return take(stream);
  });
  try {
    const blob = await Promise.race([cancelled, taken]);
    const name = `Webcam ${new Date().toTimeString().slice(0, 8).replaceAll(":", ".")}`;
    return blob && new File([blob], `${name}.${/\/(\w+)/.exec(blob.type)?.[1] ?? "webm"}`);
  } finally {
    stream.getTracks().forEach((track) => track.stop());
    video.srcObject = null;
    dialog.close();
  }
}

video.onplaying = () => {
  note.textContent = FRAMING;
  enable(true);
  $("#shoot").focus();
};
$("#cancel").onclick = () => dialog.close();
