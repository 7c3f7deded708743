// The steps and edges of a run, where the server's layout puts them.

import { get, runPath } from "./api.js";
import { button, emptyState, fill, h, svg } from "./dom.js";
import { icon, toneOf, wordFor } from "./states.js";
import { elapsed } from "./time.js";

/** @import { Edge, Frame, Layout, Route, Step } from "./types.js" */
/** @typedef {{ frame: Frame, node: HTMLElement, links: ReturnType<typeof linkAlong>[] }} Drawn */

export class Graph {
  /** @type {Map<string, Drawn>} */
  #drawn = new Map();
  /** @type {Step[] | undefined} */
  #steps;
  /** @type {Layout | undefined} */
  #layout;
  #selected = "";
  #scale = 1;
  #canvas = h("div", "canvas");
  #sheet = h("div", "sheet", this.#canvas);
  #viewport = h("div", "viewport", h("p", "sheet muted", "Laying out the graph…"));
  #choose;

  /**
   * @param {string} run
   * @param {AbortSignal} signal
   * @param {(step: string) => void} choose
   */
  constructor(run, signal, choose) {
    this.#choose = choose;
    const controls = h(
      "div",
      "segments zoom",
      button("−", () => this.#zoom(this.#scale / 1.3), { class: "", "aria-label": "Zoom out" }),
      button("+", () => this.#zoom(this.#scale * 1.3), { class: "", "aria-label": "Zoom in" }),
      button("Fit", () => this.#zoom(Math.min(1, this.#fitting())), { class: "" }),
      button("1:1", () => this.#zoom(1), { class: "", "aria-label": "Actual size" }),
    );
    this.element = h("div", "graph", this.#viewport, controls);
    this.#listen();

    /** @type {Promise<Layout>} */
    const layout = get(`${runPath(run)}/layout`, signal);
    layout.then(
      (arrived) => {
        this.#layout = arrived;
        this.#build();
      },
      (error) => {
        const hint = `${error.message}. The timeline and “Find a step” reach every step.`;
        fill(this.element, emptyState("No graph", hint));
      },
    );
  }

  /**
   * @param {Step[]} all
   * @param {Step[]} changed
   */
  update(all, changed) {
    this.#steps = all;
    if (this.#drawn.size === 0) this.#build();
    else for (const step of changed) this.#paint(step);
  }

  /** @param {string} name */
  select(name) {
    this.#mark(false);
    this.#selected = name;
    this.#mark(true);
    this.draw();
  }

  /** Brings the selected step into the middle, unless it is in sight. */
  draw() {
    const box = this.#drawn.get(this.#selected)?.node.getBoundingClientRect();
    const view = this.#viewport.getBoundingClientRect();
    if (!box) return;
    const [left, top] = [
      middleOf(box)[0] - middleOf(view)[0],
      middleOf(box)[1] - middleOf(view)[1],
    ];
    this.#viewport.scrollBy({
      left: Math.abs(left) * 2 > view.width - box.width ? left : 0,
      top: Math.abs(top) * 2 > view.height - box.height * 3 ? top : 0,
    });
  }

  #build() {
    const [layout, steps] = [this.#layout, this.#steps];
    if (!layout || !steps) return;
    const wires = svg("svg", { width: layout.width, height: layout.height, "aria-hidden": "true" });
    this.#canvas.append(wires);
    fill(this.#viewport, this.#sheet);
    steps.forEach((step, position) => {
      const frame = layout.steps[position];
      if (!frame) return;
      const click = () => this.#choose(step.name);
      const node = place(h("button", { type: "button", tabindex: -1, click }), frame);
      const links = (layout.edges[position] ?? []).map((route) => linkAlong(route, click));
      wires.append(...links.map(({ wire }) => wire));
      this.#canvas.append(
        node,
        ...links.flatMap(({ label, end }) => [label ?? [], end ?? []].flat()),
      );
      this.#drawn.set(step.name, { frame, node, links });
      this.#paint(step);
    });
    const across = this.#viewport.clientWidth / layout.width;
    const whole = this.#fitting();
    this.#zoom(Math.min(1, whole >= READABLE ? whole : Math.max(READABLE, across)));
    this.#viewport.scrollTo(0, 0);
    this.select(this.#selected);
  }

  /** @param {Step} step */
  #paint(step) {
    const drawn = this.#drawn.get(step.name);
    if (!drawn) return;
    const { node, links } = drawn;
    const agents = [...new Set(step.tasks.map((task) => task.agent))].join(", ");
    const more = step.tasks.length > 1 && h("span", "tag", `${step.tasks.length} tasks`);
    node.className = `node ${toneOf(step.state)}`;
    node.dataset.state = step.state;
    node.ariaLabel = `${step.name}: ${wordFor(step.state)}`;
    node.title = [node.ariaLabel, ...step.tasks.map((task) => task.description)].join("\n");
    fill(
      node,
      h("span", "head", icon(step.state), h("strong", {}, step.name), more, elapsed(step)),
      h("span", "line", step.tasks[0]?.description),
      h("span", "line muted", step.stepType === "SelfLoop" ? "On the host" : agents),
    );
    step.edges.forEach((edge, position) => {
      const link = links[position];
      if (link) paintLink(link, edge);
    });
  }

  /** @param {boolean} isSelected */
  #mark(isSelected) {
    const node = this.#drawn.get(this.#selected)?.node;
    if (!node) return;
    node.ariaCurrent = isSelected ? "true" : null;
    node.tabIndex = isSelected ? 0 : -1;
  }

  #fitting() {
    const { width = 1, height = 1 } = this.#layout ?? {};
    return Math.min(this.#viewport.clientWidth / width, this.#viewport.clientHeight / height);
  }

  /** @param {number} wanted */
  #zoom(wanted) {
    if (!this.#layout) return;
    const view = this.#viewport;
    const [x, y] = middleOf(view.getBoundingClientRect());
    const before = this.#sheet.getBoundingClientRect();
    const scale = Math.min(2, Math.max(0.02, wanted));
    const growth = scale / this.#scale;
    this.#scale = scale;
    this.#canvas.style.setProperty("--scale", String(scale));
    this.#canvas.classList.toggle("far", scale < 0.55);
    this.#canvas.classList.toggle("farthest", scale < 0.2);
    this.#sheet.style.width = `${Math.floor(this.#layout.width * scale)}px`;
    this.#sheet.style.height = `${Math.floor(this.#layout.height * scale)}px`;
    const after = this.#sheet.getBoundingClientRect();
    view.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  #listen() {
    const view = this.#viewport;
    view.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
      if (buttons === 1 && pointerType === "mouse") view.scrollBy(-movementX, -movementY);
    });
    const wheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoom(this.#scale * 1.1 ** -Math.sign(event.deltaY));
    };
    view.addEventListener("wheel", wheel, { passive: false });
    view.addEventListener("keydown", (event) => {
      const direction = ARROWS[event.key];
      if (!direction || event.altKey || event.metaKey) return;
      event.preventDefault();
      const name = this.#neighbour(direction);
      if (name === undefined) return;
      this.#choose(name);
      this.#drawn.get(name)?.node.focus({ preventScroll: true });
    });
  }

  /**
   * The nearest step in a direction from the selected one.
   * @param {[number, number]} direction
   */
  #neighbour([right, down]) {
    const from = this.#drawn.get(this.#selected)?.frame;
    if (!from) return undefined;
    const candidates = [...this.#drawn].flatMap(([name, { frame }]) => {
      const [x, y] = [frame.x - from.x, frame.y - from.y];
      const [ahead, aside] = [x * right + y * down, Math.abs(x * down + y * right)];
      return ahead > 0 ? [{ name, distance: ahead + aside * (down ? 0.2 : 4) }] : [];
    });
    return candidates.sort((a, b) => a.distance - b.distance)[0]?.name;
  }
}

/**
 * @param {Route} route
 * @param {() => void} click
 */
function linkAlong({ points, label, end }, click) {
  const [[fromX, fromY] = [0, 0], [x, y] = [0, 0]] = points.slice(-2);
  const degrees = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  const head = { class: "head", d: "M0 0l-8 4v-8z" };
  return {
    wire: svg(
      "g",
      {},
      svg("path", { d: curveThrough(points) }),
      svg("path", { ...head, transform: `translate(${x} ${y}) rotate(${degrees})` }),
    ),
    label: label && place(h("span", { click }), label),
    end: end && place(h("span", {}, "End"), end),
  };
}

/**
 * @param {ReturnType<typeof linkAlong>} link
 * @param {Edge} edge
 */
function paintLink({ wire, label, end }, { state, condition, reason }) {
  wire.setAttribute("class", `wire ${toneOf(state)}`);
  if (end) end.className = `end ${toneOf(state)}`;
  if (!label) return;
  label.className = `label ${toneOf(state)}`;
  label.dataset.state = state;
  label.title = `${condition}\n${wordFor(state)}${reason && `: ${reason}`}`;
  fill(label, h("span", {}, state !== "undecided" && icon(state), h("span", {}, condition)));
}

/**
 * Rounds each bend between the middles of its two legs.
 * @param {[number, number][]} points
 */
function curveThrough(points) {
  const legs = points.map(([x, y], at) => {
    const [nextX, nextY] = points[at + 1] ?? [x, y];
    const middle = `${(x + nextX) / 2} ${(y + nextY) / 2}`;
    return at === 0 ? `M${x} ${y}L${middle}` : `Q${x} ${y} ${middle}`;
  });
  return legs.join("");
}

/**
 * @param {HTMLElement} element
 * @param {Frame} frame
 */
function place(element, { x, y, width, height }) {
  const [left, top] = [`${x}px`, `${y}px`];
  Object.assign(element.style, { left, top, width: `${width}px`, height: `${height}px` });
  return element;
}

/** @type {(box: Frame) => [number, number]} */
const middleOf = ({ x, y, width, height }) => [x + width / 2, y + height / 2];

/** The smallest scale that a graph opens at. */
const READABLE = 0.75;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
