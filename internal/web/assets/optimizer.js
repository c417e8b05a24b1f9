// A campaign's parameters, the scientist's insights, and Beacon's journal.

import { path, send } from "./api.js";
import { h } from "./dom.js";
import { when } from "./format.js";
import { changedParams, paramFields } from "./params.js";
import { button, card, field, form, muted, runLink } from "./widgets.js";

export const optimizerView = (c) => [paramsCard(c), h(".cards", insightsCard(c), journalCard(c))];

function paramsCard({ name, optimizer: { optimizer_type, param_schema, runtime_params } }) {
  const schema = param_schema.filter((param) => param.runtime);
  async function apply(form) {
    const changes = changedParams(form, schema);
    if (Object.keys(changes).length === 0) return "Nothing was changed.";
    await send("PUT", path`campaigns/${name}/optimizer/params`, changes);
    return `Applied ${Object.keys(changes).join(", ")}, from the next run on.`;
  }
  return card(`Parameters of ${optimizer_type}`, form(".stack", {}, apply, paramFields(schema, runtime_params), h("div", h("button.primary", "Apply"))));
}

function insightsCard({ name, optimizer: { insight_records, runtime_params } }) {
  const insights = insight_records.filter((insight) => !insight.withdrawn);
  const url = path`campaigns/${name}/optimizer/insight`;
  return card("Insights",
    insights.length > 0 && h("ul.items.insights", insights.map(({ id, text, at }) =>
      h("li", { key: id }, h(".what", h("p.typed", text), h("time", when(at))), button("Withdraw", () => send("DELETE", `${url}/${id}`), ".quiet")))),
    form(".stack", {}, ({ elements }) => send("POST", url, { insight: elements.insight.value }),
      field("What should the optimizer know?", h("textarea", { name: "insight", rows: 3, required: true }),
        runtime_params.p_ai > 0 ? "The language model reads this before each of its suggestions." : "Only the language model reads insights, and it has no share of the runs (p_ai is 0). They are kept for the report."),
      h("div", h("button", "Add insight"))));
}

function journalCard({ name, optimizer: { journal } }) {
  function entry(line) {
    const [, run, text = line] = line.match(/^Run ([1-9]\d*): (.*)$/s) ?? [];
    return h("li", h("p.typed", run && [h("a", { href: runLink(name, run) }, `Run ${run}`), " "], text));
  }
  return card("Beacon's journal", journal.length === 0
    ? muted("Nothing yet. The optimizer notes here what you should know about its choices.")
    : h("ol.items.notes", { tabindex: 0 }, journal.map(entry).reverse()));
}
