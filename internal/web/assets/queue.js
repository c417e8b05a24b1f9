// Runs that a person asks for, or takes back.

import { path, send } from "./api.js";
import { h } from "./dom.js";
import { button, card, form, inputField, inputValue, muted, valueOf } from "./widgets.js";

// queueRun returns where the new run stands.
export const queueRun = async (c, point) => (await send("POST", path`campaigns/${c.name}/runs`, point)).message;

export const withdrawButton = (name, id) => button("Withdraw run", () => send("POST", path`campaigns/${name}/runs/${id}/withdraw`, {}));

export function ownRun(c) {
  const queue = (form) => queueRun(c, { inputs: Object.fromEntries(c.inputs.map((one) => [one.key, valueOf(form, one.key) ? inputValue(form, one) : 0])) });
  return card("A run of your own",
    muted("It goes after any runs that are queued already, and must keep the same bounds and constraints. Until it begins, you can withdraw it on its page."),
    form(".stack", {}, queue,
      h(".fields", c.inputs.map((one) => inputField(one, one.allow_zero && !one.values && "0"))),
      h("div", h("button", "Queue run"))));
}
