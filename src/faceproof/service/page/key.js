// The form for the API key. It stays until the service has accepted one.

import { needsKey, useKey } from "./api.js";
import * as batch from "./batch.js";
import { $, say } from "./dom.js";

const form = $("#key-form");

batch.onChange(() => { form.hidden = !needsKey(); });
form.onsubmit = async (event) => {
  event.preventDefault();
  say($("#key-fault"), "");
  try {
    await useKey($("#key").value.trim());
  } catch (failure) {
    say($("#key-fault"), failure.message);
    $("#key").select();
    return;
  }
  form.reset();
  batch.check(batch.retryable());
  $("#add").focus();
};
