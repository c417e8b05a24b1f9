// The table of runs, newest first and a page at a time.

import { announce, events, path, use } from "./api.js";
import { h } from "./dom.js";
import { measured, number, withUnit } from "./format.js";
import { suspectBadge, useFindings } from "./model.js";
import { badge, card, form, input, loaded, muted, runBadge, runLink, table } from "./widgets.js";

const pageSize = 50;

// The highest id shown, by campaign. Without one the table follows the newest runs.
const tops = new Map();
events.addEventListener("signedout", () => tops.clear());

export function runsView(c) {
  if (c.last_run === 0) return card("No runs yet");
  const top = tops.get(c.name);
  const highest = top ?? c.last_run;
  const url = path`campaigns/${c.name}`;
  const page = use(`${url}/runs?after=${Math.max(0, highest - pageSize)}&limit=${Math.min(highest, pageSize)}`, c.revision, `page ${top} of ${c.name}`);
  const best = new Set(objectives(c).length > 0 ? use(url, c.revision).value?.best_runs : []);
  function turn(by) {
    tops.set(c.name, highest + by < c.last_run ? highest + by : undefined);
    announce("changed");
  }
  const open = ({ elements }) => { location.hash = runLink(c.name, Number(elements.run.value)); };
  return card(null,
    h(".heading",
      h(".row",
        h("button", { onclick: () => turn(pageSize), disabled: !top }, "Newer"),
        h("button", { onclick: () => turn(-pageSize), disabled: highest <= pageSize }, "Older"),
        muted(`${highest} to ${Math.max(1, highest - pageSize + 1)}`)),
      form(".inline", {}, open,
        input("run", { size: 6, required: true, inputmode: "numeric", pattern: "\\d+", placeholder: "Run", "aria-label": "Run number" }), h("button", "Open"))),
    loaded(page, ({ runs }) => runsTable(c, runs, best, useFindings(c))));
}

export const objectives = (c) => c.outputs.filter((output) => output.objective);
export const valueHeadings = (c) => [...c.outputs, ...c.inputs].map((one) => ({ number: withUnit(one) }));
export const runHeading = (c, { id }, mark) => h("th", { scope: "row" }, h("a", { href: runLink(c.name, id) }, id, mark));
export const controlBadge = ({ control }) => control && [" ", badge("control", `control: ${control}`)];
export const valueCells = (c, run) => [
  c.outputs.map(({ key }) => h("td.number.result", number(measured(run, key), 5))),
  c.inputs.map(({ key }) => h("td.number", { class: run.inputs[key] === 0 && "zero" }, number(run.inputs[key]))),
];

function runsTable(c, runs, best, findings) {
  const labels = c.labels.filter((key) => key.endsWith(".well") || // names are too long for a column
    key.endsWith(".number") && !c.labels.includes(key.replace(/number$/, "well")));
  const mark = badge("running", objectives(c).length > 1 ? "on the front" : "best");
  return table("Runs", ["Run", ...labels.map((key) => ({ number: key.replace(/\.(number|well)$/, "") })), "Status", ...valueHeadings(c), "Source"], [...runs].reverse().map((run) =>
    h("tr", { key: run.id, class: run.excluded && "excluded" },
      runHeading(c, run), labels.map((key) => h("td.number", run.values?.[key])),
      h("td", runBadge(run), controlBadge(run), best.has(run.id) && [" ", mark], suspectBadge(findings, run)), valueCells(c, run), h("td", run.source))));
}
