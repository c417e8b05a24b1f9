// Whatever waits for a person, with the buttons that settle it.

import { path, send } from "./api.js";
import { h } from "./dom.js";
import { parseNumber, parseWhole, plural } from "./format.js";
import { withdrawButton } from "./queue.js";
import { button, campaignLink, form, input, message, muted, numbersIn, runLink, valueField } from "./widgets.js";

// More waiting runs than fewSteps are folded away; more than mostSteps call for a table.
const fewSteps = 3;
const mostSteps = 100;

// stopView is the one need that comes before a campaign's tabs.
export function stopView({ latch, campaigns }) {
  const paused = campaigns.filter((c) => c.paused).map((c) => c.name);
  const reset = (body) => () => send("POST", "reset", body);
  return latch && bar({ kind: "stopped" }, "The bench is stopped",
    [message(latch.reason), paused.length > 0 && `. Paused, and so not resumed by a reset: ${paused.join(", ")}.`],
    [button("Reset", reset({}), ".primary"), button("Reset and resume", reset({ resume: true }))]);
}

// needsView shows the other needs. Waiting runs begin unfolded only for the current campaign, if there is one.
export function needsView({ needs, supplies }, current) {
  const offBench = (need) => need.kind === "manual" && !need.on_bench;
  const campaigns = [...new Set(needs.filter(offBench).map((need) => need.campaign))];
  return h("section.needs", { "aria-label": "Needs a person" },
    needs.filter((need) => need.kind !== "stopped" && !offBench(need)).map((need) => needView(need, supplies)),
    campaigns.map((name) => waitingRuns(name, needs.filter((need) => offBench(need) && need.campaign === name), name === (current ?? name))));
}

const bar = (need, title, text, controls) =>
  h(".need", { key: keyOf(need), class: need.kind }, h(".what", { role: "status" }, h("h2", title), h("p", text)), h(".row", controls));

function needView(need, supplies) {
  const { kind, campaign, run } = need;
  const where = run ? h("a", { href: runLink(campaign, run) }, `Run ${run} of ${campaign}`) : h("a", { href: campaignLink(campaign) }, campaign);
  const resolve = (decision) => () => send("POST", path`campaigns/${campaign}/runs/${run}/resolve`, { decision });
  const [title, ...controls] = {
    interrupted: () => need.in_cleanup
      ? [[where, " may have left the bench unclean"], button("The bench is clean: go on", resolve(), ".primary")]
      : [[where, " needs a decision"], button("Clean up and retry", resolve("retry"), ".primary"), button("Clean up and discard", resolve("discard"))],
    manual: () => [[where, " waits on the bench"], stepForm(need)],
    supply: () => [[where, ` needs more of ${need.supply}`], refillForm(supplies.find((supply) => supply.name === need.supply))],
    suspended: () => [[where, " is suspended"], button("Resume", () => send("POST", path`campaigns/${campaign}/resume`, {}), ".primary")],
    blocked: () => [[where, " cannot go on"], run ? withdrawButton(campaign, run) : h("a.button", { href: "#/bench" }, "See the bench")],
  }[kind]();
  return bar(need, title, kind === "manual" ? stepText(need) : message(withoutCommand(need.text)), controls);
}

// The agent ends its advice with a command to type, for which there is a button here.
const withoutCommand = (text) => text.replace(/(, then|:) `labagent [^`]*`[^`]*$/, ".");

const stepText = ({ text, samples = [] }) => [text, samples.filter((name) => !text.includes(name)).map((name) => [" ", h("code", name)])];

const keyOf = ({ kind, campaign, run, task }) => JSON.stringify([kind, campaign, run, task]);

const waitingRuns = (name, steps, current) =>
  h("details.need", { key: name, open: current && steps.length <= fewSteps },
    h("summary", `${name} is waiting for ${plural(steps.length, steps.some((step) => step.values) ? "result" : "step")}`),
    h(".steps", steps.slice(0, mostSteps).map((step) =>
      h(".step", { key: keyOf(step) },
        h("p.what", h("a", { href: runLink(name, step.run) }, `Run ${step.run}`), " ", stepText(step)), stepForm(step)))),
    muted(steps.length > mostSteps && `And ${steps.length - mostSteps} more. `, h("a", { href: campaignLink(name, "add") }, "Enter results from a table")));

function stepForm({ campaign, run, task, values = [] }) {
  async function enter(form) {
    const outputs = numbersIn(form, values);
    if (values.length > 0 && Object.keys(outputs).length === 0) throw new Error("Enter a value first.");
    await send("POST", path`campaigns/${campaign}/runs/${run}/result`, values.length > 0 ? { outputs } : { task });
    if (values.every((key) => key in outputs)) form.closest(".step")?.nextElementSibling?.querySelector("input")?.focus();
  }
  return form(".inline", {}, enter,
    values.map((key) => h("span", { key }, valueField(key, key, { size: 7 }))),
    h("button.primary", values.length > 0 ? "Save" : "Done"));
}

export function refillForm({ name, unit, capacity, numbered, plate }) {
  const refill = ({ elements: { amount, next, well } }) => send("POST", path`supplies/${name}/refill`, {
    amount: amount.value ? (numbered ? parseWhole : parseNumber)(amount.value, "The amount") : undefined,
    next: next?.value ? parseWhole(next.value, "The next number") : undefined,
    next_well: well?.value || undefined,
  });
  return form(".inline", {}, refill,
    input("amount", { size: 9, inputmode: "decimal", placeholder: `${capacity} ${unit ?? "left"}`, "aria-label": `How much of ${name} there is now, if it is not full` }),
    plate && input("well", { size: 11, placeholder: "next well", "aria-label": `The well of ${name} to take next` }),
    numbered && !plate && input("next", { size: 11, inputmode: "numeric", placeholder: "next number", "aria-label": `The number of ${name} to take next` }),
    h("button.primary", "Refilled"));
}
