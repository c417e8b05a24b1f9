// A campaign's best results and its charts, which the agent draws.

import { acceptedCard } from "./accepted.js";
import { path, use } from "./api.js";
import { h } from "./dom.js";
import { goalOf, measured, plural, prediction, quantity, withUnit } from "./format.js";
import { basisCard, suspectBadge, suspectNote, suspectsCard } from "./model.js";
import { objectives, runHeading, valueCells, valueHeadings } from "./runs.js";
import { card, facts, loaded, muted, runLink, save, table } from "./widgets.js";

const shownOfFront = 6;

export function overview(c) {
  const url = path`campaigns/${c.name}`;
  // The charts of the results come at once; those of the model follow.
  const plain = use(`${url}/charts?model=false`, c.revision);
  const modelled = plain.value && use(`${url}/charts`, c.revision).value;
  return [
    h(".cards", bestMeasured(c, url, modelled), modelled?.best_predicted && bestPredicted(c, modelled.best_predicted)),
    modelled && suspectsCard(c, modelled),
    loaded(use(url, c.revision), (campaign) => [campaign.best_note && h("p.card", campaign.best_note), setUp(c, campaign), acceptedCard(campaign)]),
    loaded(plain, ({ charts }) => h(".figures", together(charts, modelled).map((chart) => figure(c, chart)))),
    modelled && basisCard(modelled),
  ];
}

// The plain charts are the newer, but only those drawn with the model mark suspect runs.
function together(plain, modelled) {
  if (modelled?.suspects.length > 0) return modelled.charts;
  return [...plain, ...(modelled?.charts ?? []).filter(({ id }) => !plain.some((chart) => chart.id === id))];
}

const judged = (c) => c.outputs.filter(({ objective, min, max }) => objective || min !== undefined || max !== undefined);

function setUp(c, { owner, max_protocol_runs: budget, stop_when }) {
  const group = (title, entries) => entries.length > 0 && h("div", h("h3", title), facts("pairs", entries));
  return h("section.card.groups", { "aria-label": "Set-up" },
    group("Goal", [
      ...judged(c).map((one) => [withUnit(one), goalOf(one)]),
      stop_when && ["Stops when", h("code", stop_when)],
      ["Budget", budget > 0 ? plural(budget, "run") : "no limit"],
      owner && ["Owner", owner],
    ]),
    group("Fixed inputs", c.inputs.filter(({ values }) => values?.length === 1).map(({ key, unit, values }) => [key, quantity(values[0], unit, 15)])),
    group("Constants", Object.entries(c.optimizer.constants ?? {}).map(([key, value]) => [key, String(value)])));
}

// Ingredients that are left out of a recipe are left out here.
const conditions = (c, inputs) =>
  facts("pairs", c.inputs.filter(({ key, allow_zero }) => !allow_zero || inputs[key] !== 0).map(({ key, unit }) => [key, quantity(inputs[key], unit)]));

function bestMeasured(c, url, findings) {
  if (objectives(c).length === 0) return null;
  if (!c.best_run) return card("Best measured", muted("Nothing yet. The best run and the charts appear as results come in."));
  if (objectives(c).length > 1) return loaded(use(url, c.revision), (campaign) => tradeOffs(c, campaign, findings));
  return loaded(use(`${url}/runs/${c.best_run}`, c.revision, `best of ${c.name}`), (run) => card(null,
    h(".heading", h("h2", "Best measured"), h("span", h("a", { href: runLink(c.name, run.id) }, `Run ${run.id}`), c.best_count > 1 && ` and ${c.best_count - 1} more`)),
    facts("tiles", judged(c).map(({ key, unit }) => [key, quantity(measured(run, key), unit, 4)])),
    conditions(c, run.inputs),
    suspectNote(findings, run)));
}

// tradeOffs lists runs from one end of the front to the other.
function tradeOffs(c, { best_runs, pareto_solutions }, findings) {
  const { key } = objectives(c)[0];
  const front = pareto_solutions.map((row, i) => ({ id: best_runs[i], inputs: row, outputs: row })).sort((a, b) => a.outputs[key] - b.outputs[key]);
  const count = Math.min(front.length, shownOfFront);
  const shown = Array.from({ length: count }, (_, i) => front[Math.round((i * (front.length - 1)) / (count - 1 || 1))]);
  return h("section.card.several", h("h2", "Best trade-offs"),
    table("Best trade-offs", ["Run", ...valueHeadings(c)], shown.map((run) => h("tr", { key: run.id }, runHeading(c, run, suspectBadge(findings, run)), valueCells(c, run)))),
    front.length > count && muted(`${count} of the ${front.length} runs on the front, from one end of it to the other.`));
}

function bestPredicted(c, { inputs, predicted, doubts = {} }) {
  const shown = judged(c).filter(({ key }) => predicted[key]);
  return h("section.card", { class: objectives(c).length > 1 && "several" },
    h(".heading", h("h2", objectives(c).length > 1 ? "Best predicted compromise" : "Best predicted"), shown.some(({ key }) => !doubts[key] && predicted[key].sd > 0) && muted("with its 95% range")),
    facts("tiles", shown.map(({ key, unit }) => [key, doubts[key] ? quantity(predicted[key].mean, unit, 3) : prediction(predicted[key], unit)])),
    conditions(c, inputs),
    shown.map(({ key }) => doubts[key] && h("p.muted.error", `The model of ${key} cannot be trusted yet.`)));
}

// A chart is parsed once for each time it is loaded.
const panels = new WeakMap();

function figure(c, chart) {
  if (!panels.has(chart)) {
    panels.set(chart, chart.svg.map((text) => document.adoptNode(new DOMParser().parseFromString(text, "image/svg+xml").documentElement)));
  }
  const drawn = panels.get(chart);
  function openRun({ target }) {
    if (target.dataset.run) location.hash = runLink(c.name, target.dataset.run);
  }
  const warning = [c.kind !== "real" && `The results are ${c.kind}.`, chart.doubt].filter(Boolean).join(" ");
  const onclick = () => save(standalone(drawn, `${c.name} – ${chart.title}`, warning), `${c.name} ${chart.id.replace(":", " ")}.svg`);
  return h("figure.card", { key: chart.id, class: drawn.length > 1 && "several" },
    h(".heading", h("h2", chart.title), h("button.quiet", { onclick, "aria-label": `Save as SVG: ${chart.title}` }, "Save")),
    h(".panels", { onclick: openRun }, drawn),
    h("figcaption", chart.caption));
}

const looks = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "opacity", "font-size", "font-family", "text-anchor"];

// standalone sets panels side by side in one file, under a title and any warning, and
// with their looks written into them, for a slide or a paper.
function standalone(drawn, title, warning) {
  const gap = 16;
  const top = warning ? 62 : 44;
  const { width, height } = drawn[0].viewBox.baseVal;
  const across = Math.min(drawn.length, 3);
  const element = (name, attributes, node = document.createElementNS(drawn[0].namespaceURI, name)) => {
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
    return node;
  };
  const inner = across * (width + gap) - gap;
  const sheet = element("svg", { viewBox: `0 0 ${inner + 2 * gap} ${top + Math.ceil(drawn.length / across) * (height + gap)}` });
  const { backgroundColor, color, fontFamily } = getComputedStyle(drawn[0].closest(".card"));
  function line(textContent, y, largest, weight) {
    const size = Math.min(largest, inner / (0.7 * textContent.length)); // a letter is at most about 0.7 of its size wide
    return Object.assign(element("text", { x: gap, y, fill: color, "font-family": fontFamily, "font-size": size, "font-weight": weight }), { textContent });
  }
  sheet.append(
    Object.assign(element("title", {}), { textContent: title }),
    element("rect", { width: "100%", height: "100%", fill: backgroundColor }),
    line(title, 28, 15, 600), line(warning, 46, 12, 400));
  for (const [i, panel] of drawn.entries()) {
    const copy = element("svg", { x: gap + (i % across) * (width + gap), y: top + Math.floor(i / across) * (height + gap), width, height }, panel.cloneNode(true));
    const copies = copy.querySelectorAll("*");
    for (const [j, original] of panel.querySelectorAll("*").entries()) {
      const style = getComputedStyle(original);
      for (const name of looks) copies[j].setAttribute(name, style.getPropertyValue(name));
    }
    sheet.append(copy);
  }
  return new Blob([new XMLSerializer().serializeToString(sheet)], { type: "image/svg+xml" });
}
