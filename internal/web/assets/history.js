// Everything that happened to a run, in order.

import { announce } from "./api.js";
import { h } from "./dom.js";
import { number, plural, timestamp, words } from "./format.js";
import { card, form, input, muted, runBadge } from "./widgets.js";

export const stages = { queued: "queued", bench: "on the bench", cleanup: "in cleanup", off_bench: "off the bench" };

const pageSize = 200;

// Where a long history is open. Without a place it shows its end, and follows a run under way.
let opened = {};

export function historyCard(url, events) {
  const end = Math.max(0, events.length - pageSize);
  const from = opened.url === url ? Math.min(opened.from, end) : end;
  let before = events.findLast(({ state }, i) => state && i < from)?.state ?? {};
  return card("Tasks and history", end > 0 && pager(url, events, from, end),
    h("ol.log.history", events.slice(from, from + pageSize).map((event) => {
      const view = eventView(event, before);
      before = event.state ?? before;
      return view;
    })));
}

function pager(url, events, from, end) {
  function show(at) {
    opened = at < end ? { url, from: Math.max(0, at) } : {};
    announce("changed");
  }
  function find({ elements }) {
    const turn = Number(elements.turn.value);
    const at = events.findIndex(({ task }) => task?.includes(`[${turn}]`));
    if (at < 0) throw new Error(`This run has no turn ${turn}.`);
    show(at);
  }
  const move = (label, at, disabled) => h("button", { onclick: () => show(at), disabled }, label);
  return h(".heading",
    h(".row",
      move("First", 0, from === 0), move("Earlier", from - pageSize, from === 0), move("Later", from + pageSize, from === end), move("Last", end, from === end),
      muted(`${from + 1} to ${from + pageSize} of ${events.length}`)),
    events.some(({ task }) => task?.includes("[")) && form(".inline", {}, find,
      input("turn", { size: 6, required: true, inputmode: "numeric", pattern: "\\d+", placeholder: "Turn", "aria-label": "Turn number" }), h("button", "Go")));
}

// A step in a loop has its turn after its name, as add[3], or one for each loop around it, the outermost first.
function step(task) {
  const [name, ...turns] = task.replaceAll("]", "").split("[");
  return [h("strong", name), turns.length > 0 && h("span.muted", ` (turn ${turns.toReversed().join(" of turn ")})`)];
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
    intent: () => [step(task), ` begins: ${text}`, values && ` with ${values}`],
    result: () => [step(task), " done", values && `: ${values}`],
    task_failed: () => h("span.error", step(task ?? "The run"), ` failed: ${text}`),
    resolved: () => `Resolved: ${text}`,
  }[kind]?.() ?? [text ?? words(kind), values && `: ${values}`];
  return h("li", { key: event.seq }, h("time", timestamp(at)),
    h("div", told, exchanges && h("details", { open: kind === "task_failed" },
      h("summary", `${plural(exchanges.length, "exchange")} with ${[...new Set(exchanges.map(({ port }) => port))].join(", ")}`),
      h("pre", { tabindex: 0 }, exchanges.map(exchangeText).join("\n"), exchanges_omitted && `\n… and ${exchanges_omitted} more`)),
    !exchanges && exchanges_omitted && h("small.muted", ` · ${plural(exchanges_omitted, "exchange")} not kept`)));
}

const exchangeText = ({ sent, received, error }) =>
  [sent && `sent      ${sent}`, received && `received  ${received}`, error && `          ${error}`].filter(Boolean).join("\n");
