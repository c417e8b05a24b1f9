// The form that queues a run of a person's own.

import { path, send } from "./api.js";
import { h } from "./dom.js";
import { parseNumber, withUnit } from "./format.js";
import { rangeOf } from "./start.js";
import { card, field, form, muted, select, valueField, valueOf } from "./widgets.js";

export function ownRun(c) {
  async function queue(form) {
    const read = ({ key, type }) => [key, type === "categorical" ? valueOf(form, key) : parseNumber(valueOf(form, key) || "0", key)];
    const run = await send("POST", path`campaigns/${c.name}/runs`, { inputs: Object.fromEntries(c.inputs.map(read)) });
    return `Queued as run ${run.id}.`;
  }
  return card("A run of your own",
    muted("It goes next, and must keep the same bounds and constraints as any other."),
    form(".stack", {}, queue,
      h(".fields", c.inputs.map((one) =>
        one.values ? field(withUnit(one), select(`value:${one.key}`, one.values)) : valueField(withUnit(one), one.key, one.allow_zero ? { placeholder: "0" } : { required: true }, rangeOf(one)))),
      h("div", h("button", "Queue run"))));
}
