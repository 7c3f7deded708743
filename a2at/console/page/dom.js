// Builds elements. A string only ever becomes a text node, so no text is read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class. A function listens to its event.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = withAttributes(document.createElement(tag), attributes);
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {SVGElement[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.append(...children);
  return withAttributes(element, attributes);
}

/**
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) if (child) fragment.append(child);
  element.replaceChildren(fragment);
}

/**
 * Like `fill`, but what has a `data-key` keeps its focus and stays open or closed.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function refill(element, ...children) {
  const keyed = () => [...element.querySelectorAll("[data-key]")];
  const key = (/** @type {Element} */ node) => node.getAttribute("data-key");
  const focused = keyed().find((node) => node === document.activeElement);
  const open = new Set(keyed().flatMap((node) => (node.matches("[open] > *") ? [key(node)] : [])));
  fill(element, ...children);
  for (const node of keyed()) {
    if (node.matches("summary") && open.has(key(node)))
      node.parentElement?.setAttribute("open", "");
    if (focused && key(node) === key(focused) && node instanceof HTMLElement) {
      node.focus({ preventScroll: true });
    }
  }
}

/**
 * Makes `parent` hold one element for each key, leaving alone those that it has. So a form keeps
 * what was typed into it while others come and go.
 * @template Item
 * @param {Element} parent
 * @param {Map<string, Item>} items
 * @param {(item: Item) => HTMLElement} build
 */
export function reconcile(parent, items, build) {
  const present = new Set();
  for (const child of [...parent.children]) {
    const key = child.getAttribute("data-item") ?? "";
    if (items.has(key)) present.add(key);
    else child.remove();
  }
  for (const [key, item] of items) {
    if (!present.has(key)) parent.append(withAttributes(build(item), { "data-item": key }));
  }
}

/**
 * @param {string} label
 * @param {(event: Event) => unknown} click
 * @param {Attributes} attributes
 */
export function button(label, click, attributes = {}) {
  return h("button", { type: "button", class: "button", click, ...attributes }, label);
}

/**
 * @param {string} title
 * @param {string} hint
 */
export function emptyState(title, hint) {
  return h("div", "empty", h("strong", {}, title), h("p", {}, hint));
}

/** A line that says why the latest attempt failed, and is empty while all is well. */
export class Notice {
  element = h("p", { class: "notice", role: "alert" });

  /** @param {unknown} error */
  show(error) {
    this.element.textContent = error instanceof Error ? error.message : String(error ?? "");
  }

  /** @param {() => Promise<unknown>} action */
  async attempt(action) {
    try {
      await action();
      this.show(null);
    } catch (error) {
      this.show(error);
    }
  }
}

/**
 * @template {Element} Target
 * @param {Target} element
 * @param {Attributes | string} attributes
 */
function withAttributes(element, attributes) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return element;
}
