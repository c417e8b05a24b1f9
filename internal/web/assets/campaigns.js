// The list of campaigns, and the frame of one.

import { addView } from "./add.js";
import { path, send, use } from "./api.js";
import { h } from "./dom.js";
import { duration, number, plural, when } from "./format.js";
import { optimizerView } from "./optimizer.js";
import { overview } from "./overview.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { badge, button, campaignLink, card, download, facts, loaded, menu, message, muted } from "./widgets.js";

export const hasEnded = ({ status }) => ["COMPLETED", "CANCELLED", "FAILED"].includes(status);

const status = (c) => badge(c.status, c.paused ? "paused" : undefined);

export function campaignList({ campaigns, takes_submissions }) {
  const newestFirst = [...campaigns].reverse().sort((a, b) => hasEnded(a) - hasEnded(b));
  return [
    h(".heading", h("h1", "Campaigns"), takes_submissions
      ? h("a.button.primary", { href: "#/new" }, "New campaign")
      : muted("To start campaigns from this page, use ", h("code", "labagent serve"), ".")),
    campaigns.length === 0 && card("No campaigns yet", muted("A campaign runs one of the bench file's protocols again and again, and learns from each result what to try next.")),
    h(".cards", newestFirst.map((c) =>
      h("a.card", { key: c.name, href: campaignLink(c.name) },
        h(".heading", h("div", h("h2", c.name), c.protocol !== c.name && muted(c.protocol)), status(c)),
        c.best && facts("pairs", Object.entries(c.best).map(([key, value]) => [Object.keys(c.best).length > 1 ? key : `best ${key}`, number(value, 4)])),
        progress(c)))),
  ];
}

function progress(c) {
  const { completed, bad_conditions, pending, instrument_faults, imported } = c.run_counts;
  const done = completed + bad_conditions;
  const budget = c.max_protocol_runs;
  const remarks = [
    pending > 0 && `${pending} pending`,
    bad_conditions > 0 && plural(bad_conditions, "bad condition"),
    instrument_faults > 0 && plural(instrument_faults, "instrument fault"),
    imported > 0 && `${imported} imported`,
    c.seconds_left > 0 && `about ${duration(c.seconds_left)} left`,
  ];
  return h(".progress",
    budget > 0 && h("progress", { value: done, max: budget, "aria-label": "Runs made" }),
    muted(h("strong", budget > 0 ? `${done} of ${plural(budget, "run")}` : plural(done, "run")), remarks.filter(Boolean).map((text) => ` · ${text}`)),
    hasEnded(c) && muted(`Ended ${when(c.end_time)}: `, message(c.reason), "."),
    c.reason && ["CREATED", "RUNNING"].includes(c.status) && muted("For now ", message(c.reason), "."));
}

function controls(c, needs) {
  const paused = c.paused || needs.some(({ kind, campaign }) => kind === "suspended" && campaign === c.name);
  const url = path`campaigns/${c.name}`;
  const post = (action) => () => send("POST", `${url}/${action}`, {});
  return h(".row",
    !hasEnded(c) && [
      paused ? button("Resume", post("resume")) : button("Pause", post("pause")),
      menu("Cancel…", h("p", "This aborts the run on the bench, cleans up and ends the campaign. Its results are kept."),
        button("Cancel campaign", post("cancel"), ".danger")),
    ],
    menu("Download…",
      download("Report, as one page", `${url}/report`, `${c.name}.html`),
      download("Runs, as xlsx", `${url}/export?format=xlsx`, `${c.name}.xlsx`),
      download("Runs, as CSV", `${url}/export?format=csv`, `${c.name}.csv`)));
}

const tabs = { "": ["Overview", overview], runs: ["Runs", runsView], optimizer: ["Optimizer", optimizerView], add: ["Add", addView] };

// campaignHead stands above whatever needs a person, so that no number of waiting runs moves the tabs.
export function campaignHead({ campaigns, needs }, name, tab = "") {
  const c = campaigns.find((one) => one.name === name);
  return c && h(".view", { key: name },
    h(".heading", h("div", h(".row", h("h1", name), status(c)), c.protocol !== name && muted(c.protocol)), controls(c, needs)),
    progress(c),
    h("nav.tabs", { "aria-label": "Campaign" }, Object.entries(tabs).map(([key, [label]]) =>
      h("a", { href: campaignLink(name, key), "aria-current": key === tab && "page" }, label))));
}

export function campaignView({ campaigns, kind }, name, tab = "", run) {
  const listed = campaigns.find((c) => c.name === name);
  if (!listed) return card(`There is no campaign “${name}”`, h("a", { href: "#/" }, "All campaigns"));
  const draw = run ? (c) => runView(c, run) : (tabs[tab] ?? tabs[""])[1];
  const info = use(path`campaigns/${name}/optimizer/info`, tab === "optimizer" ? listed.revision : 0);
  return loaded(info, (optimizer) => draw({ ...listed, kind, ended: hasEnded(listed), inputs: optimizer.inputs, outputs: optimizer.outputs, labels: optimizer.labels, optimizer }));
}
