// What the model makes of a campaign: suspect runs, and what it rests on.

import { path, use } from "./api.js";
import { h } from "./dom.js";
import { badge, card, facts, muted, runLink } from "./widgets.js";

const shownSuspects = 5;

// A fit may take a while, so a page asks for this only once it has something else to show.
export const useFindings = (c) => use(path`campaigns/${c.name}/model`, c.revision).value;

// The findings may be older than the run, which a person may have excluded since.
const suspicion = (findings, run) => !run.excluded && findings?.suspects.find((one) => one.run === run.id);

export const suspectBadge = (findings, run) => suspicion(findings, run) && [" ", badge("suspect")];

export function suspectNote(findings, run) {
  const suspect = suspicion(findings, run);
  return suspect && h("p.caution", `${suspect.text} ${findings.suspect_advice}`);
}

export function suspectsCard(c, { suspects, suspect_advice }) {
  const line = ({ run, text }) => h("p", { key: run }, text, " ", h("a", { href: runLink(c.name, run), "aria-label": `Open run ${run}` }, "Open"));
  const lines = suspects.map(line).reverse();
  const older = lines.splice(shownSuspects);
  return suspects.length > 0 && card("Suspect runs", lines,
    older.length > 0 && h("details", h("summary", `${older.length} more`), h(".stack", older)),
    muted(suspect_advice));
}

export const basisCard = ({ predictions, sources }) =>
  predictions.length + sources.length > 0 && card("What the model rests on",
    predictions.length > 0 && facts("pairs", predictions.map(({ key, text }) => [key, text])),
    sources.length > 0 && [
      h("h3", "Earlier campaigns and expectations"),
      h("ul.sources", sources.map(({ name, trust, text }) =>
        h("li", h("span", name), h("progress", { value: trust, "aria-hidden": "true" }), h("span", `${text} (${Math.round(100 * trust)}%)`)))),
    ]);
