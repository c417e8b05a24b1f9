// The parts that several views are made of.

import { announce, path, request } from "./api.js";
import { h } from "./dom.js";
import { number, parseNumber, rangeOf, withUnit, words } from "./format.js";

export const campaignLink = (name, tab) => path`#/campaigns/${name}` + (tab ? `/${tab}` : "");
export const runLink = (name, id) => campaignLink(name, `runs/${id}`);

export const card = (title, ...children) => h("section.card", title && h("h2", title), ...children);
export const muted = (...children) => h("p.muted", ...children);
export const badge = (status, label = words(status)) => h("span.badge", { class: status.toLowerCase() }, label);

// The agent's messages put commands between backticks. They are shown letter for
// letter, since the first word may be a key or a file's name.
export const message = (text) => text.split(/`(labagent [^`]*)`/).map((part, i) => (i % 2 ? h("code", part) : part));

export function runBadge(run) {
  if (run.excluded) return badge("excluded");
  if (run.status === "FAILED") return badge("failed", run.blame === "condition" ? "bad condition" : "instrument fault");
  return run.stage === "queued" ? badge("queued") : badge(run.status);
}

// facts lists [name, value] pairs, as small "pairs" or large "tiles".
export const facts = (style, entries) =>
  h(`dl.${style}`, entries.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", number(value)))));

// A heading is a name, or {number: name} over a column of numbers.
export const table = (label, headings, rows) =>
  h(".scroll", { tabindex: 0, role: "region", "aria-label": label },
    h("table",
      h("thead", h("tr", headings.map((name) => h("th", { scope: "col", class: name.number && "number" }, name.number ?? name)))),
      h("tbody", rows)));

// loaded draws a resource's value, or says why there is none.
export function loaded(resource, draw) {
  if (resource.value) return draw(resource.value);
  return resource.error?.status ? h("p.card", { role: "alert" }, message(resource.error.message)) : h("p.muted.loading", "Loading…");
}

// form runs action(form, button) on submit, one at a time, and shows what it
// returns or throws. Its fields are cleared only by success.
export function form(selector, props, action, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.currentTarget;
    if (element.ariaBusy) return;
    for (const output of element.querySelectorAll("output")) output.textContent = output.className = "";
    element.ariaBusy = "true";
    try {
      const said = await action(element, event.submitter);
      element.reset();
      if (typeof said === "string") say(element, said, "done");
    } catch (error) {
      complain(element, error.message);
    }
    element.ariaBusy = null;
    announce("acted");
  }
  return h(`form${selector}`, { ...props, onsubmit, autocomplete: "off" }, ...children, h("output"));
}

function say(parent, text, className) {
  const output = parent.querySelector(":scope > output");
  Object.assign(output, { className, textContent: output.textContent ? `${output.textContent}\n${text}` : text });
  output.scrollIntoView({ block: "nearest" });
}

// complain puts each line of a message under the field whose key or label it begins with, or else
// at the end of the form. In a form of one row, that end is beside every field.
function complain(form, text) {
  const fields = form.matches(".inline") ? [] : [...form.querySelectorAll(".field:has(> output)")];
  const names = ({ control, firstChild }) => [control.name.split(/^(?:value|param):/)[1], firstChild.textContent].filter(Boolean);
  let first;
  for (const line of text.split("\n")) {
    const field = fields.find((one) => names(one).some((name) => line.startsWith(`${name} `) || line.startsWith(`${name}:`)));
    field?.closest("details")?.setAttribute("open", "");
    say(field ?? form, line, "error");
    first ??= field;
  }
  first?.control.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "nearest" });
}

// button is a form of one button.
export const button = (label, action, style = "") => form(".inline", { key: label }, action, h(`button${style}`, label));

// A menu stands in for a dialog, which would cover the stop button.
export function menu(label, ...children) {
  function onkeydown({ key, currentTarget }) {
    if (key !== "Escape") return;
    currentTarget.open = false;
    currentTarget.firstChild.focus();
  }
  return h("details.menu", { key: label, name: "menu", onkeydown }, h("summary.button", label), h(".card", children));
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, h("output"), hint && h("small", hint));
export const input = (name, props) => h("input", { name, type: "text", spellcheck: "false", autocapitalize: "off", ...props });
export const select = (name, options, chosen, props) =>
  h("select", { name, ...props }, options.map((value) => h("option", { value: String(value), selected: value === chosen }, value)));

// Fields for users' keys carry a prefix, so that a key such as "reset" or
// "length" cannot hide a property of its form.
export const valueField = (label, key, props, hint) => field(label, input(`value:${key}`, props), hint);
export const valueOf = (form, key) => form.elements[`value:${key}`].value;

// inputField takes a value of one of a campaign's inputs. With blank, which says what that means, it may be left empty.
export function inputField(one, blank) {
  if (!one.values) return valueField(withUnit(one), one.key, { placeholder: blank, required: !blank }, rangeOf(one));
  return field(withUnit(one), h("select", { name: `value:${one.key}` },
    blank && h("option", { value: "" }, blank), one.values.map((value) => h("option", { value: String(value) }, value))));
}

export const inputValue = (form, { key, type }) => (type === "categorical" ? valueOf(form, key) : parseNumber(valueOf(form, key), key));

function measurement(text, key) {
  const [, sign, digits] = /^\s*([<>]=?|[≤≥])?(.*)$/.exec(text);
  return sign ? sign + parseNumber(digits, key) : parseNumber(digits, key);
}

// numbersIn reads the fields for those keys that are filled in, as numbers or as bounds such as <0.1.
export const numbersIn = (form, keys) =>
  Object.fromEntries(keys.filter((key) => valueOf(form, key).trim()).map((key) => [key, measurement(valueOf(form, key), key)]));

export function save(blob, filename) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: filename });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// A plain link could not carry the token.
export const download = (label, url, filename) => button(label, async () => save(await (await request("GET", url)).blob(), filename));
