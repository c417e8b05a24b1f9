// What a person can change about a run: its values, and whether it counts.

import { send } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { card, field, form, input, muted, numbersIn, valueField, valueOf } from "./widgets.js";

export function corrections(c, run, url) {
  const known = { ...run.values, ...run.outputs };
  const keys = [...new Set([...(run.waiting_for ?? []).flatMap((step) => step.values ?? []), ...Object.keys(run.entered ?? {})])];
  if (keys.length === 0) keys.push(...c.outputs.map(({ key }) => key));
  const shown = (key) => number(known[key], 10);
  async function correct(form) {
    const outputs = numbersIn(form, keys.filter((key) => valueOf(form, key) !== shown(key) || run.status === "FAILED"));
    if (Object.keys(outputs).length === 0) throw new Error("Change a value first.");
    await send("POST", `${url}/result`, { outputs });
    return "Saved.";
  }
  const withReason = (name, label, hint, action) =>
    form(".inline", { key: label }, ({ elements }) => action(elements[name].value.trim()),
      field(hint, input(name, { required: true, pattern: ".*\\S.*", placeholder: "Why?", size: 24 })), h("button", label));
  return card(run.stage ? "Enter a result" : "Correct this run",
    muted("Every earlier version stays in the history."),
    form(".inline", {}, correct, keys.map((key) => h("span", { key }, valueField(key, key, { value: shown(key), size: 12 }))), h("button.primary", "Save result")),
    run.blame !== "condition" && withReason("failed", "Mark as a bad condition", "These conditions do not work", (failed) => send("POST", `${url}/result`, { failed })),
    !run.stage && !run.excluded && withReason("exclude", "Exclude", "This result is not to be believed", (reason) => send("POST", `${url}/exclude`, { reason })));
}
