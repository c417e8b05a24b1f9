// One run: what was asked, predicted and found, and every byte on the way.

import { path, send, use } from "./api.js";
import { corrections } from "./corrections.js";
import { h } from "./dom.js";
import { duration, measured, number, prediction, quantity, when, withUnit, words } from "./format.js";
import { historyCard, stages } from "./history.js";
import { suspectBadge, suspectNote, useFindings } from "./model.js";
import { queueRun, withdrawButton } from "./queue.js";
import { controlBadge } from "./runs.js";
import { button, card, facts, loaded, message, muted, runBadge, runLink, table } from "./widgets.js";

export function runView(c, id) {
  const url = path`campaigns/${c.name}/runs/${id}`;
  return loaded(use(url, c.revision), (run) => [
    summary(c, run, url),
    h(".cards", inputsCard(c, run), outputsCard(c, run)),
    run.stage !== "queued" && !["INTERRUPTED", "DISCARDED"].includes(run.status) && corrections(c, run, url),
    run.pruning && pruningCard(run.pruning),
    historyCard(url, run.events),
  ]);
}

function summary(c, run, url) {
  const findings = useFindings(c);
  const neighbour = (id, label) => id >= 1 && id <= c.last_run && h("a.button", { href: runLink(c.name, id) }, label);
  return card(null,
    h(".heading", h(".row", h("h2", `Run ${run.id}`), runBadge(run), controlBadge(run), suspectBadge(findings, run)),
      h(".row", neighbour(run.id - 1, "Previous"), neighbour(run.id + 1, "Next"), c.status !== "CANCELLED" && button("Replicate", () => queueRun(c, { replicate: run.id })),
        run.place && withdrawButton(c.name, run.id),
        run.excluded && button("Include again", () => send("POST", `${url}/include`, {})))),
    suspectNote(findings, run),
    run.control && muted("A control is no result. It uses none of the budget, and the optimizer is not told of it."),
    run.place && h("p", "Not begun: ", message(run.place)),
    run.why_excluded && h("p", `Excluded: ${run.why_excluded}`),
    run.reason && h("p", message(run.reason)),
    run.unclean && h("p.error", `Its cleanup was not finished: ${run.unclean}`),
    facts("pairs", [
      ...c.labels.map((key) => run.values?.[key] !== undefined && [key, String(run.values[key])]),
      ["Source", run.source],
      ...Object.entries(run.controls ?? {}).map(([name, id]) => [`Follows ${name}`, h("a", { href: runLink(c.name, id) }, `run ${id}`)]),
      run.repeats && ["Repeats", h("a", { href: runLink(c.name, run.repeats) }, `run ${run.repeats}`)],
      run.start_time && ["Started", when(run.start_time)],
      run.start_time && run.end_time && ["Took", duration((new Date(run.end_time) - new Date(run.start_time)) / 1000)],
      run.stage && ["Sample", stages[run.stage]],
    ]),
    run.note && muted(message(run.note)));
}

function inputsCard(c, { inputs, measured_inputs: actual }) {
  return card("Inputs", table("Inputs", ["Input", { number: "Asked for" }, ...(actual ? [{ number: "Measured" }] : [])],
    c.inputs.map(({ key, unit }) =>
      h("tr", h("td", key), h("td.number", quantity(inputs[key], unit, 10)), actual && h("td.number", key in actual && quantity(actual[key], unit))))));
}

function outputsCard(c, run) {
  const { predicted } = run;
  return card("Outputs", table("Outputs", ["Output", { number: "Measured" }, ...(predicted ? [{ number: "Predicted" }] : [])],
    c.outputs.map(({ key, unit }) =>
      h("tr", h("td", withUnit({ key, unit })), h("td.number.result", number(measured(run, key) ?? "–", 5)),
        predicted && h("td.number", predicted[key] && prediction(predicted[key]))))));
}

const moves = {
  zero: (names) => `Leave out ${names.join(", ")}`,
  active: (names) => `Keep ${names.join(", ")}`,
  activate: (names) => `Add ${names.join(", ")}`,
  swap: ([out, into]) => `Swap ${out} for ${into}`,
  support: (names) => `Start afresh with ${names.join(", ") || "nothing"}`,
};

const pruningCard = (trace) =>
  card("How the recipe was pruned",
    muted("The most promising mixture may have too many ingredients, or too little of one. These steps made a recipe of it. Promise is the acquisition function's value: higher is better."),
    facts("pairs", [
      ["Strategy", words(trace.strategy)],
      ["Promise before", number(trace.relaxed_acquisition, 4)],
      ["Promise after", number(trace.final_acquisition, 4)],
      trace.gap_kind && [`Gap (${trace.gap_kind})`, number(trace.gap, 3)],
      trace.supports_searched && ["Sets of ingredients tried", trace.supports_searched + (trace.supports_total ? ` of ${trace.supports_total}` : "")],
    ]),
    trace.actions?.length > 0 && table("Pruning steps", ["Step", { number: "Promise" }], trace.actions.map(({ action, inputs, acquisition }) =>
      h("tr", h("td.prose", moves[action]?.(inputs ?? []) ?? action), h("td.number", number(acquisition, 4))))));
