// Routines and actions by hand: their forms, what came of them, and the latest jobs.

import { announce, events, path, send, use } from "./api.js";
import { h } from "./dom.js";
import { clock, number, parseNumber, plural, quantity, when } from "./format.js";
import { badge, button, campaignLink, card, field, loaded, message, muted, select, valueField, valueOf } from "./widgets.js";

const keeps = [["", "Make them safe"], ["1m", "Keep for 1 min"], ["5m", "Keep for 5 min"], ["30m", "Keep for 30 min"], ["2h", "Keep for 2 h"], ["8h", "Keep for 8 h"]];
const longestWait = "2h";
const askEvery = 400;

// By routine or action: {id} while it is awaited, and then {done} or {error}. It outlasts a visit to another page.
const outcomes = new Map();
events.addEventListener("signedout", () => outcomes.clear());

function tell(name, outcome) {
  outcomes.set(name, outcome);
  announce("changed");
  announce("acted");
}

// The request goes out once. After that the page only asks what came of it, also over a connection that broke.
async function order(offer, body) {
  const [device, action] = offer.name.split(".");
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  tell(offer.name, { id });
  let asking = send("POST", action ? path`devices/${device}/${action}` : path`routines/${offer.name}`, { ...body, request_id: id, detach: true });
  for (;;) {
    const outcome = await asking.then((done) => done.job && { done }, (error) => error.status && { error: error.message, done: error.body });
    if (outcomes.get(offer.name)?.id !== id) return; // signed out
    if (outcome) return tell(offer.name, outcome);
    await new Promise((resolve) => setTimeout(resolve, askEvery));
    asking = send("GET", path`requests/${id}`, undefined, AbortSignal.timeout(10000));
  }
}

function submit(event, offer) {
  event.preventDefault();
  const form = event.currentTarget;
  if (outcomes.get(offer.name)?.id) return;
  try {
    const given = offer.parameters.filter(({ name }) => valueOf(form, name).trim());
    const values = given.map(({ name, text }) => [name, text ? valueOf(form, name) : parseNumber(valueOf(form, name), name)]);
    const { keep, wait } = document.getElementById("terms").elements;
    const terms = offer.reading ? {} : { keep: keep.value || undefined, wait: wait.checked ? longestWait : undefined };
    order(offer, { with: Object.fromEntries(values), ...terms });
  } catch (error) {
    tell(offer.name, { error: error.message });
  }
}

function limitsOf({ min, max, integer, unit }) {
  const upTo = max != null && `${min != null ? `${number(min)} to` : "at most"} ${quantity(max, unit)}`;
  const range = upTo || (min != null && `at least ${quantity(min, unit)}`);
  return [integer && "whole number", range].filter(Boolean).join(", ");
}

function parameterField(p) {
  const label = p.unit && p.unit.toLowerCase() !== p.name.replace("_per_", "/") ? `${p.name} (${p.unit})` : p.name;
  const required = p.default === undefined;
  if (p.values) return field(label, select(`value:${p.name}`, required ? ["", ...p.values] : p.values, p.default, { required }), p.doc);
  // A phone's pad of digits has no minus.
  const inputmode = !p.text && p.min >= 0 && "decimal";
  return valueField(label, p.name, { value: p.default, placeholder: p.default, required, inputmode }, [limitsOf(p), p.doc].filter(Boolean).join(". "));
}

export const valuesView = (values, units = {}, at) =>
  h("p.reading", Object.entries(values ?? {}).map(([key, value]) => h("span", h("small", key), " ", quantity(value, units[key], 5))), at && h("time", clock(at)));

const exchangeText = ({ port, sent, received, error }) =>
  [`${port} > ${sent}`, received && `${port} < ${received}`, error && `  ${error}`].filter(Boolean).join("\n");

const bytesView = (exchanges, omitted) =>
  h("pre", { tabindex: 0 }, exchanges.map(exchangeText).join("\n"), omitted > 0 && `\n… and ${omitted} more`);

function outcomeView(offer) {
  const { id, done, error } = outcomes.get(offer.name) ?? {};
  const { job, results, exchanges = [], exchanges_omitted } = done ?? {};
  return h(".outcome", { role: "status" },
    id && h(".row", badge("running", "waiting or under way"), h("button", { type: "button", onclick: () => send("POST", "release", { request_id: id }).catch(() => {}) }, "End it")),
    error && h("p.error.typed", message(error)),
    job && !error && [h("p.done", `Done at ${clock(job.end_time)}`), valuesView(results, offer.units)],
    exchanges.length > 0 && h("details.bytes", { key: job.id }, h("summary", plural(exchanges.length, "exchange")), bytesView(exchanges, exchanges_omitted)));
}

// offerForm keeps what was typed, since the same dose is often wanted again.
export function offerForm(offer) {
  const label = offer.name.split(".").at(-1);
  const verb = offer.reading && label !== offer.name ? "Read" : "Run";
  const disabled = Boolean(offer.not_by_hand || outcomes.get(offer.name)?.id);
  // A held Enter key would dose again as soon as the last dose had ended.
  const onkeydown = (event) => void (event.repeat && ["Enter", " "].includes(event.key) && event.preventDefault());
  return h("form.offer", { key: offer.name, "data-offer": offer.name, "aria-label": offer.name, autocomplete: "off", onkeydown, onsubmit: (event) => submit(event, offer) },
    h(".what", h("h4", label), offer.description && muted(offer.description), offer.not_by_hand && muted(`${offer.not_by_hand}.`)),
    !offer.not_by_hand && h(".values", offer.parameters.map(parameterField)),
    h("button", { disabled, class: verb === "Run" && "primary", "aria-label": `${verb} ${offer.name}` }, verb),
    outcomeView(offer));
}

function timeLeft(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor((seconds % 3600) / 60)];
  return hours > 0 ? `${hours} h ${minutes} min` : `${minutes}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

async function release() {
  const { unconfirmed } = await send("POST", "release", {});
  if (unconfirmed.length > 0) throw new Error(unconfirmed.join("\n"));
}

// termsCard holds what applies to every button below it.
export function termsCard({ devices, jobs, now }) {
  const kept = devices.filter(({ state }) => state === "kept");
  const running = jobs.filter(({ occasion }) => occasion === "by hand").map(({ name }) => name);
  // By the agent's clock, which need not agree with this one's.
  const left = (until) => timeLeft(Math.max(0, (new Date(until) - new Date(now)) / 1000));
  return card("By hand",
    h("form.terms", { id: "terms", autocomplete: "off", onsubmit: (event) => event.preventDefault() },
      field("The devices afterwards", h("select", { name: "keep" }, keeps.map(([value, label]) => h("option", { value }, label))), "Kept devices stay as you set them, and campaigns wait for them."),
      h("label.field.check", h("input", { type: "checkbox", name: "wait" }), h("span", "Wait for the run to end"),
        h("small", "If a run has the devices, go next. That may be up to 2 hours from now."))),
    // It is always there, so that no button below it moves under the pointer.
    h("div.need", { class: kept.length + running.length === 0 && "idle" },
      h(".what",
        kept.length + running.length === 0 && muted("Nothing is kept, or being done by hand."),
        running.length > 0 && h("p", "Under way: ", h("strong", running.join(", "))),
        kept.length > 0 && h("p", "Kept as set: ", kept.map(({ name, kept_until }) => h("span", h("strong", name), `, safe again in ${left(kept_until)}. `)))),
      button("Release", release)));
}

const opened = new Set();

function jobHistory({ id, status }) {
  return loaded(use(path`jobs/${id}`, status === "RUNNING" ? Math.floor(performance.now() / 2000) : status), ({ values, events: all }) => {
    const exchanges = all.flatMap((event) => event.exchanges ?? []);
    const omitted = all.reduce((sum, event) => sum + (event.exchanges_omitted ?? 0), 0);
    return [valuesView(values), exchanges.length > 0 ? bytesView(exchanges, omitted) : muted("No bytes are on record.")];
  });
}

function jobView(job) {
  const { id, name, occasion, campaign, status, reason, start_time } = job;
  const given = Object.entries(job.with ?? {}).map(([key, value]) => `${key} = ${number(value, 8)}`).join(", ");
  function ontoggle({ currentTarget }) {
    opened[currentTarget.open ? "add" : "delete"](id);
    announce("changed");
  }
  return h("li", { key: id },
    h(".what",
      h("p", h("strong", name), given && ` with ${given}`),
      muted(`${when(start_time)} · `, campaign ? [occasion === "standby" ? "standby of " : `${occasion} `, h("a", { href: campaignLink(campaign) }, campaign)] : occasion),
      reason && h("p", { class: status === "COMPLETED" ? "muted" : "error" }, message(reason)),
      h("details.bytes", { ontoggle, open: opened.has(id) }, h("summary", "Values and bytes"), opened.has(id) && jobHistory(job))),
    badge(status));
}

export function jobsCard({ jobs, last_job }) {
  const latest = use("jobs", `${last_job} ${jobs.map(({ id }) => id)}`).value?.jobs ?? [];
  return latest.length > 0 && card("Latest jobs", h("ul.items.jobs", latest.map(jobView)));
}
