// One photo, with what the service found and what the officer decided.

const hasDepth = (inputs) => Boolean(inputs.depth);
const withoutHolder = (inputs) => !inputs.capture;
// An input that does not apply is neither shown nor sent.
const APPLIES = {
  depth_near: hasDepth,
  depth_unit: hasDepth,
  intrinsics: hasDepth,
  reference: withoutHolder,
  kind: withoutHolder,
};

export const applies = (name, inputs) => APPLIES[name]?.(inputs) ?? true;

export class Case {
  // The last check that gave a verdict: {inputs, fields, result, json, pictures, requestId, checkedAt}.
  outcome = null;
  // A later one that is running or has failed: {inputs, stop, failure}.
  attempt = null;
  // An outcome that was an attack, after a check with other inputs was not.
  earlierAttack = null;
  // {choice, species, officer, decidedAt, verdict}: the verdict is the one that she saw.
  decision = null;
  note = "";

  constructor(image) {
    this.image = image;
  }

  get inputs() {
    return (this.attempt ?? this.outcome)?.inputs ?? {};
  }

  get fields() {
    const sent = Object.entries(this.inputs).filter(([name, value]) => value && applies(name, this.inputs));
    return { image: this.image, ...Object.fromEntries(sent) };
  }

  get failure() {
    return this.attempt?.failure;
  }

  get isPending() {
    return Boolean(this.attempt) && !this.failure;
  }

  // While a new check is unfinished an attack stands, and any other verdict does not.
  get standing() {
    return !this.attempt || this.outcome?.result.verdict === "attack" ? this.outcome : null;
  }

  get verdict() {
    return this.standing?.result.verdict ?? (this.failure ? "error" : "pending");
  }

  get isDecided() {
    return this.decision?.verdict === this.verdict;
  }

  begin(inputs) {
    this.attempt?.stop.abort();
    this.attempt = { inputs, stop: new AbortController() };
  }

  settle(outcome) {
    if (this.outcome?.result.verdict === "attack") this.earlierAttack = this.outcome;
    if (outcome.result.verdict === "attack") this.earlierAttack = null;
    this.attempt?.stop.abort();
    this.attempt = null;
    this.outcome = outcome;
  }
}
