// All that is known of one step: each task's conversation, and the edges in and out.

import { block, content, facts, folded } from "./content.js";
import { button, h } from "./dom.js";
import { badge, icon, wordFor } from "./states.js";
import { elapsed } from "./time.js";

/** @import { Child } from "./dom.js" */
/** @import { Edge, Round, Step, Task } from "./types.js" */

/**
 * @param {Step} step
 * @param {Map<string, Step>} steps
 * @param {(step: string) => void} choose
 */
export function stepDetails(step, steps, choose) {
  /** @type {(name: string, edge: Edge) => HTMLElement} */
  const row = (name, edge) => {
    const attributes = { class: "link", "data-key": `edge ${name}` };
    return edgeRow(steps.has(name) ? button(name, () => choose(name), attributes) : "End", edge);
  };
  const incoming = [...steps.values()].flatMap(({ name, edges }) =>
    edges.filter(({ next }) => next === step.name).map((edge) => row(name, edge)),
  );
  const outgoing = step.edges.map((edge) => row(edge.next, edge));
  return h(
    "section",
    { class: "card step", "aria-label": `Step ${step.name}` },
    h("header", {}, h("h2", {}, step.name), elapsed(step), badge(step.state)),
    (step.stepType !== "AllSuccess" || step.tasks.length > 1) &&
      h("p", "muted", RULES[step.stepType]),
    step.tasks.map((task, position) => taskDetails(task, String(position), step)),
    section("Comes from", incoming),
    section("Leads to", outgoing),
  );
}

/**
 * Why a task failed, in the agent's own words first if it gave any.
 * @param {Task} task
 */
export function causeOf({ failure }) {
  const { message = "", details: { statusMessage: said } = {} } = failure ?? {};
  return typeof said === "string" && !message.includes(said) ? `${said} (${message})` : message;
}

/**
 * @param {Task} task
 * @param {string} key
 * @param {Step} step
 */
function taskDetails(task, key, step) {
  const { failure, cleanupError, artifacts, negotiation, outputs } = task;
  const replies = new Set(negotiation.map(({ reply }) => JSON.stringify(reply?.send)));
  const sent = task.sent.filter((message) => !replies.has(JSON.stringify(message)));
  const identifiers = () =>
    facts([
      ["Context", task.contextId],
      ["Remote task", task.remoteTaskId],
    ]);
  const streamed = () =>
    artifacts.flatMap((artifact, at) => [
      artifact.name && h("small", {}, artifact.name),
      content(artifact, `${key} artifact ${at}`),
    ]);
  const isAlone = step.tasks.length === 1;
  return h(
    "article",
    "task",
    h(
      "h3",
      {},
      !isAlone && icon(task.status),
      h("span", {}, task.description),
      !isAlone && elapsed(task),
    ),
    h(
      "p",
      "muted",
      [task.agent, task.skill, !isAlone && wordFor(task.status)].filter(Boolean).join(" · "),
    ),
    failure && h("p", "notice", h("strong", "mono", failure.code), "\n", causeOf(task)),
    failure?.details &&
      folded("Details of the error", `${key} error`, () => block(failure.details)),
    cleanupError && h("p", "notice", `It was not stopped: ${cleanupError}`),
    section("Outputs", outputs.map(block)),
    outputs.length === 0 && section("Artifacts", streamed()),
    section(
      "Negotiation",
      negotiation.flatMap((round) => roundDetails(round, key)),
    ),
    section(
      "Sent",
      sent.map((message, at) => content(message, `${key} sent ${at}`)),
    ),
    // The outputs repeat them.
    outputs.length > 0 &&
      artifacts.length > 0 &&
      folded("Artifacts", `${key} artifacts`, () => h("div", "content", streamed())),
    task.contextId && folded("Ids at the agent", `${key} ids`, identifiers),
  );
}

/**
 * @param {Round} round
 * @param {string} key
 */
function roundDetails({ exchange, proposal, reply }, key) {
  return [
    h("small", {}, `Round ${exchange}: the agent proposed`),
    block(proposal.text),
    h("small", {}, reply ? `Round ${exchange}: the reply` : "No reply has been sent."),
    reply?.send && content(reply.send, `${key} reply ${exchange}`),
    reply?.stop && block(`Stopped with ${reply.stop.code}: ${reply.stop.reason}`),
  ];
}

/**
 * @param {Child} step The one at the edge's other end.
 * @param {Edge} edge
 */
function edgeRow(step, { state, condition, reason }) {
  const why = condition || state !== "allowed" ? reason : "";
  return h(
    "div",
    "edge",
    h("span", {}, step, condition && ` if “${condition}”`),
    badge(state),
    (why || state === "dead") &&
      h("small", {}, why || "The step that it starts from will not run."),
  );
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
function section(title, children) {
  return children.length > 0 && h("div", "part", h("h4", {}, title), children);
}

const RULES = {
  AllSuccess: "All of its tasks must succeed.",
  AnySuccess: "The first task to succeed cancels the rest.",
  SelfLoop: "The host does this step itself.",
};
