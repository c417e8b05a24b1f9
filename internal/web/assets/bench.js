// Devices, interlocks and supplies.

import { h } from "./dom.js";
import { clock, number, quantity, words } from "./format.js";
import { refillForm } from "./needs.js";
import { badge, card, message, muted, runLink } from "./widgets.js";

export const benchView = ({ devices, interlocks, supplies, version }) => [
  h("h1", "Bench"),
  interlocks.length > 0 && card("Interlocks", h("ul.items", interlocks.map(interlockView))),
  card("Devices", devices.length > 0 ? h("ul.items", devices.map(deviceView)) : muted("The bench file names no devices.")),
  supplies.length > 0 && card("Supplies", h("ul.items", supplies.map(supplyView))),
  muted(`labagent ${version} · `, h("a", { href: "openapi.json" }, "API description")),
];

const item = (name, about, ...rest) => h("li", { key: name }, h(".what", h("h3", name), about), ...rest);

const interlockView = ({ name, read, require, ok, values = {}, at, error }) =>
  item(name, [muted(`${read} must keep `, h("code", require)), error && h("p.error", message(error))],
    h("p.reading", Object.entries(values).map(([key, value]) => h("span", h("small", key), " ", number(value, 5))), at && h("time", clock(at))),
    ok ? badge("completed", "holds") : badge(error ? "failed" : "waiting", error ? "fails" : "no reading yet"));

const looks = { safe: "completed", in_use: "running", blocked: "waiting", unconfirmed: "failed" };

const deviceView = ({ name, driver, actions, state, error, campaign, run }) =>
  item(name, [muted(`${driver} · ${actions.join(", ")}`), error && h("p.error", message(error))],
    run && h("a", { href: runLink(campaign, run) }, `Run ${run} of ${campaign}`),
    badge(looks[state], state === "unconfirmed" ? "not confirmed safe" : words(state)));

function supplyView(supply) {
  const { name, unit, capacity, left, next, next_well: well } = supply;
  return item(name,
    [h("progress", { value: left, max: capacity, "aria-label": `${name} left` }),
      muted(`${number(left)} of ${quantity(capacity, unit)} left`, next !== undefined && `; ${well ? `well ${well}` : `number ${next}`} is next`)],
    refillForm(supply));
}
