// Building elements. A string only ever becomes a text node, so nothing from a base or a user is read as markup.

export function element(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-")) node.setAttribute(key, value);
    else node[key] = value;
  }
  return fill(node, ...children);
}

/** Replaces the children. Lists are flattened, and false, null and "" are skipped. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** Text from the base or the user, which may run in either direction. */
export const text = (tag, content, properties = {}) => element(tag, { dir: "auto", ...properties }, content);

/** `key` is the key that presses it. */
export function button(style, label, onclick, key) {
  const shortcut = key ? { "aria-keyshortcuts": key } : {};
  return element(`button.${style}`, { type: "button", onclick, ...shortcut }, label);
}
