// The page's words for what the service answers.

// In the order that the list shows them.
export const VERDICTS = {
  attack: "Attack",
  error: "Not checked",
  inconclusive: "Inconclusive",
  pending: "Checking",
  clear: "Clear",
  not_applicable: "Not applicable",
};
export const KINDS = { document: "document photo", selfie: "selfie", live: "live capture with depth" };
export const DECISIONS = { bonafide: "Genuine", attack: "Fraud", unsure: "Cannot tell" };
export const SPECIES = { morph: "Morphed photo", presentation: "Printed or shown face", other_person: "Another person" };

const FILES = {
  image: "the photo",
  document: "the photo",
  depth: "the depth map",
  reference: "the reference",
  capture: "the selfie",
};
// The service's reasons name options and fields; here they name the page's controls.
const REWRITES = [
  [/,? with --depth-near \(depth_near\) bright or dark/, " under “8-bit depth”"],
  [/(with )?--depth-unit( \(depth_unit\))?/g, "under “Depth unit”"],
  [/retake with registered depth/, "add a depth map, or check it as a selfie"],
  [/calibrate one/, "ask whoever runs this service to set one"],
  [/[:;][^:;]*(`faceproof |pip install).*/, "; ask whoever runs this service"],
  [/unpack it, and check the folder/, "unpack it, and add the files inside"],
  [/a RealSense recording is read .*/, "this page cannot read RealSense recordings; add a picture and its depth map"],
  [/(a reference goes with a document photo).*/, "$1; remove it, or the depth map, or change “Check as”"],
  [/(?<=^|; |: )(depth|reference|capture|document)(?=: )/g, (name) => FILES[name]],
  [/`(image|depth|reference|capture|document)`/g, (_, name) => FILES[name]],
  [/; send a file or leave the field out|; try again$/, ""],
];
// Where the names of ISO/IEC 29794-5 do not explain themselves.
const MEASURES = {
  InterEyeDistance: "Pixels between the eyes",
  UnderExposurePrevention: "Brightness",
  OverExposurePrevention: "Overexposure",
  LeftwardCropOfTheFaceImage: "Margin on the left",
  RightwardCropOfTheFaceImage: "Margin on the right",
  MarginAboveOfTheFaceImage: "Margin above",
  MarginBelowOfTheFaceImage: "Margin below",
  HeadPoseYaw: "Head turned, degrees",
  HeadPosePitch: "Head tipped, degrees",
  MouthOcclusionPrevention: "Mouth visible",
  FaceOcclusionPrevention: "Break in skin colour",
  IlluminationUniformity: "Even light",
  Pattern: "Stripes",
};

export const measureName = (name) => MEASURES[name] ?? name.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

// A copy of a result, with each of its reasons as a sentence about the page.
export function reworded(result) {
  // In a verification, the selfie serves as the reference.
  const rewrites = result.capture ? [...REWRITES, [/the (reference|capture)/g, FILES.capture]] : REWRITES;
  return JSON.parse(JSON.stringify(result), (key, value) => {
    if (key !== "reason") return value;
    const text = rewrites.reduce((text, [from, to]) => text.replace(from, to), value);
    return text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");
  });
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const dateText = (date) => date.toLocaleString("en-GB", { dateStyle: "long", timeStyle: "long" });

export function decisionText({ choice, species }) {
  return DECISIONS[choice] + (choice === "attack" && species ? `: ${SPECIES[species].toLowerCase()}` : "");
}
