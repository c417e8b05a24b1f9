// Views describe the page with h, and patch changes only what differs. Whatever
// a person has typed, opened, focused or scrolled therefore outlives each poll.
// Strings only ever become text nodes and attribute values.

// h("button.primary", {onclick}, "Save"). A `key` ties an element to one thing,
// so that a half-filled form never passes to another run.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const first = children[0];
  const props = first?.constructor === Object && !first.tag ? children.shift() : {};
  const className = [...classes, props.class].filter(Boolean).join(" ") || null;
  return { tag: tag || "div", props: { ...props, class: className }, children };
}

const described = new WeakMap();
const isText = (child) => typeof child !== "object";

// Children that are left out keep their place in the count, so that one coming
// or going does not disturb the ones after it.
function* placed(children, path = "") {
  for (const [i, child] of children.entries()) {
    if (Array.isArray(child)) yield* placed(child, `${path}${i}.`);
    else if (child === null || child === undefined || child === false || child === "") continue;
    else yield [`${child.props?.key === undefined ? path + i : `=${child.props.key}`} ${child.tag}`, child];
  }
}

// patch makes an element's children match. A child may also be a finished Node.
export function patch(parent, children) {
  const before = described.get(parent)?.nodes ?? new Map();
  const nodes = new Map();
  for (const [place, child] of placed(children)) nodes.set(place, update(before.get(place), child));
  const kept = new Set(nodes.values());
  for (const node of before.values()) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  described.set(parent, { ...described.get(parent), nodes });
}

function update(node, child) {
  if (child instanceof Node) return child;
  if (isText(child)) {
    if (!(node instanceof Text)) return new Text(child);
    if (node.data !== String(child)) node.data = child;
    return node;
  }
  const isNew = !node;
  node ??= document.createElement(child.tag);
  const follows = !isNew && node.matches("input, select") && !edited(node);
  const before = described.get(node)?.props ?? {};
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (value === before[name] || name === "key" || (name === "open" && !isNew)) continue;
    if (name.startsWith("on")) node[name] = value;
    // As attributes, value and checked are defaults, and leave what someone has typed alone.
    else if (value === null || value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? "" : value);
  }
  described.set(node, { ...described.get(node), props: child.props });
  patch(node, child.children);
  if (follows && edited(node)) restore(node); // a browser stops following at the first keystroke, even one that was undone
  return node;
}

const defaultOption = ({ options }) => [...options].find((option) => option.defaultSelected) ?? options[0];

// edited reports whether a field holds something other than what the page put in it.
export function edited(control) {
  if (control.options) return control.value !== (defaultOption(control)?.value ?? "");
  if (control.type === "checkbox") return control.checked !== control.defaultChecked;
  return control.value !== control.defaultValue.replace(/[\r\n]/g, ""); // a one-line field drops line ends
}

function restore(control) {
  if (control.type === "checkbox") control.checked = control.defaultChecked;
  else control.value = control.options ? defaultOption(control).value : control.defaultValue;
}
