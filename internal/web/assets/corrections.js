// What a person can change about a run: its values, and whether it counts.

import { send } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { button, card, field, form, input, muted, numbersIn, valueField, valueOf } from "./widgets.js";

export function corrections(c, run, url) {
  const shown = (key) => number(run.values?.[key], 10);
  const post = async (result) => (await send("POST", `${url}/result`, result)).message;
  function correct(form) {
    const changed = run.enterable.filter((key) => valueOf(form, key) !== shown(key));
    const emptied = changed.find((key) => !valueOf(form, key).trim());
    if (emptied) throw new Error(`${emptied} cannot be emptied. Give the right value, or exclude the run.`);
    // Saving a bad condition's values as they are says that they count after all.
    const outputs = numbersIn(form, changed.length === 0 && run.blame === "condition" && !run.before_mark ? run.enterable : changed);
    if (Object.keys(outputs).length === 0) throw new Error("Change a value first.");
    return post({ outputs });
  }
  const withReason = (name, label, hint, action) =>
    form(".inline", { key: label }, ({ elements }) => action(elements[name].value.trim()),
      field(hint, input(name, { required: true, pattern: ".*\\S.*", placeholder: "Why?", size: 24 })), h("button", label));
  return card(run.stage ? "Enter a result" : "Correct this run",
    muted("Every earlier version stays in the history."),
    form(".inline", {}, correct, run.enterable.map((key) => h("span", { key }, valueField(key, key, { value: shown(key), size: 12 }))), h("button.primary", "Save result")),
    run.before_mark && !run.stage && button("Undo the mark as a bad condition", () => post({ unmark: true })),
    run.blame !== "condition" && withReason("failed", "Mark as a bad condition", "These conditions do not work", (failed) => post({ failed })),
    !run.stage && !run.excluded && withReason("exclude", "Exclude", "This result is not to be believed", (reason) => send("POST", `${url}/exclude`, { reason })));
}
