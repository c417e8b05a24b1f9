// The form that starts a campaign.

import { path, send, use } from "./api.js";
import { hasEnded } from "./campaigns.js";
import { h } from "./dom.js";
import { goalOf, parseNumber, parseWhole, plural, withUnit } from "./format.js";
import { changedParams, paramFields } from "./params.js";
import { campaignLink, card, facts, field, form, input, inputField, inputValue, loaded, muted, select, valueField, valueOf } from "./widgets.js";

const labels = { name: "Name", max_protocol_runs: "Budget", max_concurrent_protocol_runs: "Runs at once", owner: "Owner", seed: "Seed", learn_from: "Learn from" };

// The agent begins each complaint with a field of its API: one of the labels, or a group whose member it goes on to name.
const inOwnWords = (text) => text.replace(/^(global_parameters|meta|optimize): /gm, "").replace(new RegExp(`^(${Object.keys(labels).join("|")}):`, "gm"), (_, key) => `${labels[key]}:`);

export function startView({ protocols, campaigns }, chosen = protocols[0]) {
  const onchange = (event) => location.replace(path`#/new/${event.target.value}`);
  return [
    h("h1", "New campaign"),
    card(null, h(".fields", field("Protocol", select("protocol", protocols, chosen, { onchange })))),
    loaded(use(path`campaigns/optimizer/defaults/${chosen}`), (defaults) => startForm(chosen, defaults, campaigns)),
  ];
}

function earlierField(c) {
  const { completed, bad_conditions, imported } = c.run_counts;
  const about = [c.protocol, plural(completed + bad_conditions + imported, "run"), !hasEnded(c) && !c.driven_from_outside && "the new one waits for it to end"];
  return h("label.field.check", { key: c.name },
    h("input", { name: "learn_from", type: "checkbox", value: c.name }), h("span", c.name), h("small", about.filter(Boolean).join(" · ")));
}

function startForm(protocol, { optimizer_type, inputs, outputs, constraints, constants, params, param_schema, related_campaigns }, campaigns) {
  function given(form) {
    const changed = Object.entries(constants ?? {}).filter(([key, value]) => valueOf(form, key) !== String(value));
    return Object.fromEntries([
      ...changed.map(([key, value]) => [key, typeof value === "number" ? parseNumber(valueOf(form, key), key) : valueOf(form, key)]),
      ...inputs.filter(({ key }) => valueOf(form, key)).map((one) => [one.key, inputValue(form, one)]),
    ]);
  }
  async function start(form) {
    const { campaign, owner, budget, concurrent, seed } = form.elements;
    const name = campaign.value.trim();
    if (campaigns.some((c) => c.name === name)) throw new Error(`${labels.name}: there is a campaign called ${name} already.`);
    await send("POST", "campaigns", {
      name, protocol, owner: owner.value.trim(),
      max_protocol_runs: parseWhole(budget.value, labels.max_protocol_runs),
      max_concurrent_protocol_runs: parseWhole(concurrent.value, labels.max_concurrent_protocol_runs, 1),
      seed: seed.value ? parseWhole(seed.value, labels.seed) : undefined,
      global_parameters: given(form),
      learn_from: new FormData(form).getAll("learn_from"),
      meta: { optimizer_overrides: changedParams(form, param_schema) },
    }).catch((error) => {
      throw new Error(inOwnWords(error.message));
    });
    location.hash = campaignLink(name);
  }
  return form(".view", {}, start,
    card(null,
      h(".fields",
        field(labels.name, input("campaign", { required: true })),
        field(labels.max_protocol_runs, input("budget", { required: true, inputmode: "numeric", value: 30 }), "How many runs to make; 0 for no limit."),
        field(labels.max_concurrent_protocol_runs, input("concurrent", { required: true, inputmode: "numeric", value: 1 }), "More lets the bench go on while results are awaited."),
        field(labels.owner, input("owner")),
        field(labels.seed, input("seed", { inputmode: "numeric" }), "Optional. The same seed and results give the same runs."),
        Object.entries(constants ?? {}).map(([key, value]) => valueField(key, key, { value: String(value), required: true }, "A constant of the protocol.")))),
    card("Inputs",
      muted("The optimizer varies each input, unless you fix it at a value."),
      h(".fields", inputs.map((one) => inputField(one, "varies"))),
      constraints.length > 0 && facts("pairs", constraints.map((text) => ["subject to", h("code", text)]))),
    card("Goal", facts("pairs", outputs.map((one) => [withUnit(one), goalOf(one)]))),
    related_campaigns.length > 0 && card("Learn from earlier campaigns",
      muted("Tick those that were like this one. The optimizer finds out how far each can be trusted. They use none of the budget."),
      h(".fields", campaigns.filter(({ name }) => related_campaigns.includes(name)).reverse().map(earlierField))),
    card(`Optimizer: ${optimizer_type}`, paramFields(param_schema, params)),
    h(".row", h("button.primary", "Start campaign"), h("a.button", { href: "#/" }, "Back")));
}
