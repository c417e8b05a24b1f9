// Forms made from an optimizer's param_schema, so that any optimizer has one.

import { edited, h } from "./dom.js";
import { parseNumber } from "./format.js";
import { field, input, select } from "./widgets.js";

const nameOf = (param) => `param:${param.key}`;

function shown({ type }, value) {
  if (value === null || value === undefined) return "";
  return type === "json" ? JSON.stringify(value) : String(value);
}

function range({ min, max }) {
  if (min === undefined) return max === undefined ? "" : ` At most ${max}.`;
  return max === undefined ? ` At least ${min}.` : ` From ${min} to ${max}.`;
}

function paramField(param, value) {
  const name = nameOf(param);
  const label = [param.label || param.key, param.label && h("code", param.key)];
  const hint = param.description + range(param);
  switch (param.type) {
    case "checkbox":
      return h("label.field.check", h("input", { name, type: "checkbox", checked: value === true }), h("span", label), h("small", hint));
    case "select":
      return field(label, select(name, param.options.includes(value) ? param.options : ["", ...param.options], value), hint);
    default:
      return field(label, input(name, { value: shown(param, value), class: param.type === "json" && "code" }), hint);
  }
}

const isBeacons = ({ key }) => /^(ai_|p_)/.test(key);

// paramFields puts the optimizer's own parameters before those of the language model.
export function paramFields(schema, values) {
  const fields = (params) => h(".fields", params.map((param) => paramField(param, values[param.key])));
  return [
    fields(schema.filter((param) => !isBeacons(param))),
    h("details", { open: values.p_ai > 0 }, h("summary", "Language model"), fields(schema.filter(isBeacons))),
  ];
}

function read(param, text) {
  if (param.type === "text") return text === "" && param.default === null ? null : text;
  if (param.type === "number") return parseNumber(text, param.key);
  if (text.trim() === "") return param.default;
  try {
    return param.type === "json" ? JSON.parse(text) : text;
  } catch {
    throw new Error(`${param.key} must be JSON, such as ["a", "b"] or {"a": 1}.`);
  }
}

// changedParams returns only what was edited, and so never undoes another person's change.
export function changedParams(form, schema) {
  const changes = {};
  for (const param of schema) {
    const control = form.elements[nameOf(param)];
    if (edited(control)) changes[param.key] = param.type === "checkbox" ? control.checked : read(param, control.value);
  }
  return changes;
}
