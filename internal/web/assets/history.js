// Everything that happened to a run, in order.

import { h } from "./dom.js";
import { number, plural, timestamp, words } from "./format.js";
import { card, runBadge } from "./widgets.js";

export const stages = { queued: "queued", bench: "on the bench", cleanup: "in cleanup", off_bench: "off the bench" };

export function historyCard(events) {
  let before = {};
  return card("Tasks and history", h("ol.log.history", events.map((event) => {
    const view = eventView(event, before);
    before = event.state ?? before;
    return view;
  })));
}

const listed = (values) => Object.entries(values ?? {}).map(([key, value]) => `${key} = ${number(value, 8)}`).join(", ");

// stateText gives a state's outputs, and what people have changed since the state before.
function stateText(state, before) {
  const typed = Object.entries(state.entered ?? {}).filter(([key, value]) => value !== before.entered?.[key]);
  return [
    state.stage !== "queued" && stages[state.stage],
    state.reason,
    listed({ ...state.outputs, ...state.bounds }),
    typed.length > 0 && `entered: ${listed(Object.fromEntries(typed))}`,
    before.excluded && !state.excluded && "included again",
    state.why_excluded !== before.why_excluded && state.why_excluded && `excluded: ${state.why_excluded}`,
  ].filter(Boolean).join(" · ");
}

function eventView(event, before) {
  const { at, kind, task, text, state, exchanges, exchanges_omitted } = event;
  const values = listed(event.values);
  const told = {
    run: () => [runBadge(state), " ", stateText(state, before)],
    begin: () => "The tasks begin",
    intent: () => [h("strong", task), ` begins: ${text}`, values && ` with ${values}`],
    result: () => [h("strong", task), " done", values && `: ${values}`],
    task_failed: () => h("span.error", h("strong", task ?? "The run"), ` failed: ${text}`),
    resolved: () => `Resolved: ${text}`,
  }[kind]?.() ?? [text ?? words(kind), values && `: ${values}`];
  return h("li", { key: event.seq }, h("time", timestamp(at)),
    h("div", told, exchanges && h("details", { open: kind === "task_failed" },
      h("summary", `${plural(exchanges.length, "exchange")} with ${[...new Set(exchanges.map(({ port }) => port))].join(", ")}`),
      h("pre", { tabindex: 0 }, exchanges.map(exchangeText).join("\n"), exchanges_omitted && `\n… and ${exchanges_omitted} more`))));
}

const exchangeText = ({ sent, received, error }) =>
  [sent && `sent      ${sent}`, received && `received  ${received}`, error && `          ${error}`].filter(Boolean).join("\n");
