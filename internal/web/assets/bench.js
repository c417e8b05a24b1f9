// Interlocks, routines, devices and supplies.

import { use, watch } from "./api.js";
import { h } from "./dom.js";
import { number, quantity, words } from "./format.js";
import { jobsCard, offerForm, termsCard, valuesView } from "./hand.js";
import { refillForm } from "./needs.js";
import { badge, campaignLink, card, message, muted, runLink } from "./widgets.js";

export function benchView(bench) {
  const { devices, interlocks, supplies, version } = bench;
  const { routines = [], actions = [] } = use("routines").value ?? {};
  // Live readings follow the poll, but only while somebody can see them.
  const readings = (!document.hidden && watch("readings", bench.now).value?.readings) || [];
  const live = readings.map((reading) => readingView(reading, actions.find(({ name }) => name === reading.name)?.units));
  return [
    h("h1", "Bench"),
    interlocks.length > 0 && card("Interlocks", h("ul.items", interlocks.map(interlockView))),
    live.length > 0 && card("Live readings", h("ul.live", live)),
    routines.length + actions.length > 0 && termsCard(bench),
    routines.length > 0 && card("Routines", h(".offers", routines.map(offerForm))),
    card("Devices", devices.length > 0 ? h("ul.items", devices.map((device) => deviceView(device, bench, actions))) : muted("The bench file names no devices.")),
    supplies.length > 0 && card("Supplies", h("ul.items", supplies.map(supplyView))),
    jobsCard(bench),
    muted(`labagent ${version} · `, h("a", { href: "openapi.json" }, "API description")),
  ];
}

const item = (name, about, ...rest) => h("li", { key: name }, h(".what", h("h3", name), about), ...rest);

const interlockView = ({ name, read, require, ok, values, at, error }) =>
  item(name, [muted(`${read} must keep `, h("code", require)), error && h("p.error", message(error))],
    valuesView(values, {}, at),
    ok ? badge("completed", "holds") : badge(error ? "failed" : "waiting", error ? "fails" : "no reading yet"));

const readingView = ({ name, values, at, error, paused }, units) =>
  h("li", { key: name, class: paused && "paused" }, h("h3", name), valuesView(values, units, at),
    error && h("p.error", message(error)), paused && h("small", "Not read while it, or its port, is at work."));

const looks = { safe: "completed", in_use: "running", kept: "waiting", standby: "running", blocked: "waiting", unconfirmed: "failed" };

function userOf({ campaign, run, job }, jobs) {
  if (run) return h("a", { href: runLink(campaign, run) }, `Run ${run} of ${campaign}`);
  const { name, occasion } = jobs.find(({ id }) => id === job) ?? {};
  return name && h("span", `${name} · `, campaign ? h("a", { href: campaignLink(campaign) }, campaign) : occasion);
}

function deviceView(device, { jobs }, offers) {
  const { name, driver, actions, state, error } = device;
  return item(name, [muted(driver), error && h("p.error", message(error))],
    userOf(device, jobs),
    badge(looks[state], state === "unconfirmed" ? "not confirmed safe" : words(state)),
    h("details.actions", h("summary", actions.join(", ")), h(".offers", offers.filter(({ devices }) => devices[0] === name).map(offerForm))));
}

function supplyView(supply) {
  const { name, unit, capacity, left, next, next_well: well } = supply;
  return item(name,
    [h("progress", { value: left, max: capacity, "aria-label": `${name} left` }),
      muted(`${number(left)} of ${quantity(capacity, unit)} left`, next !== undefined && `; ${well ? `well ${well}` : `number ${next}`} is next`)],
    refillForm(supply));
}
