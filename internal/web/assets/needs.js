// Whatever waits for a person, with the buttons that settle it.

import { path, send } from "./api.js";
import { h } from "./dom.js";
import { parseNumber, plural } from "./format.js";
import { button, campaignLink, form, input, message, muted, numbersIn, runLink, valueField } from "./widgets.js";

// More waiting runs than fewSteps are folded away; more than mostSteps call for a table.
const fewSteps = 3;
const mostSteps = 100;

export function needsView({ needs, supplies }) {
  const offBench = (need) => need.kind === "manual" && !need.on_bench;
  const campaigns = [...new Set(needs.filter(offBench).map((need) => need.campaign))];
  return needs.length > 0 && h("section.needs", { "aria-label": "Needs a person" },
    needs.filter((need) => !offBench(need)).map((need) => needView(need, supplies)),
    campaigns.map((name) => waitingRuns(name, needs.filter((need) => offBench(need) && need.campaign === name))));
}

function needView(need, supplies) {
  const { kind, campaign, run } = need;
  const where = run ? h("a", { href: runLink(campaign, run) }, `Run ${run} of ${campaign}`) : h("a", { href: campaignLink(campaign) }, campaign);
  const resolve = (decision) => () => send("POST", path`campaigns/${campaign}/runs/${run}/resolve`, { decision });
  const [title, ...controls] = {
    stopped: () => ["The bench is stopped", button("Reset", () => send("POST", "reset", {}), ".primary"), button("Reset and resume", () => send("POST", "reset", { resume: true }))],
    interrupted: () => [[where, " needs a decision"], button("Clean up and retry", resolve("retry"), ".primary"), button("Clean up and discard", resolve("discard"))],
    manual: () => [[where, " waits on the bench"], stepForm(need)],
    supply: () => [`${need.supply} has run out`, refillForm(supplies.find((supply) => supply.name === need.supply))],
    suspended: () => [[where, " is suspended"], button("Resume", () => send("POST", path`campaigns/${campaign}/resume`, {}), ".primary")],
    blocked: () => [[where, " cannot go on"], h("a.button", { href: "#/bench" }, "See the bench")],
  }[kind]();
  return h(".need", { key: keyOf(need), class: kind },
    h(".what", { role: "status" }, h("h2", title), h("p", kind === "manual" ? need.text : message(withoutCommand(need.text)))),
    h(".row", controls));
}

// The agent ends its advice with a command to type, for which there is a button here.
const withoutCommand = (text) => text.replace(/(, then|:) `labagent .*$/s, ".");

const keyOf = ({ kind, campaign, run, task }) => JSON.stringify([kind, campaign, run, task]);

const waitingRuns = (name, steps) =>
  h("details.need", { key: name, open: steps.length <= fewSteps },
    h("summary", `${name} is waiting for ${plural(steps.length, steps.some((step) => step.values) ? "result" : "step")}`),
    steps.slice(0, mostSteps).map((step) =>
      h(".step", { key: keyOf(step) },
        h("p.what", h("a", { href: runLink(name, step.run) }, `Run ${step.run}`), " ", step.text), stepForm(step))),
    muted(steps.length > mostSteps && `And ${steps.length - mostSteps} more. `, h("a", { href: campaignLink(name, "add") }, "Enter results from a table")));

function stepForm({ campaign, run, task, values = [] }) {
  async function enter(form) {
    const outputs = numbersIn(form, values);
    if (values.length > 0 && Object.keys(outputs).length === 0) throw new Error("Enter a value first.");
    await send("POST", path`campaigns/${campaign}/runs/${run}/result`, values.length > 0 ? { outputs } : { task });
    if (values.every((key) => key in outputs)) form.closest(".step")?.nextElementSibling.querySelector("input")?.focus();
  }
  return form(".inline", {}, enter,
    values.map((key) => h("span", { key }, valueField(key, key, { size: 7 }))),
    h("button.primary", values.length > 0 ? "Save" : "Done"));
}

export function refillForm({ name, unit, capacity, numbered }) {
  const given = (field, what) => (field?.value.trim() ? parseNumber(field.value, what) : undefined);
  function refill({ elements: { amount, next } }) {
    return send("POST", path`supplies/${name}/refill`, { amount: given(amount, "The amount"), next: given(next, "The next number") });
  }
  return form(".inline", {}, refill,
    input("amount", { size: 9, inputmode: "decimal", placeholder: `${capacity} ${unit ?? "left"}`, "aria-label": `How much of ${name} there is now, if it is not full` }),
    numbered && input("next", { size: 11, inputmode: "numeric", placeholder: "next number", "aria-label": `The number of ${name} to take next` }),
    h("button.primary", "Refilled"));
}
