// One open question, with a form for the decision.

import { post, runPath } from "./api.js";
import { block, content, facts, folded } from "./content.js";
import { button, h, Notice } from "./dom.js";
import { icon } from "./states.js";
import { moment } from "./time.js";

/** @import { Child } from "./dom.js" */
/** @import { Choice, Form, Inquiry, Subject } from "./types.js" */

/** @param {Inquiry[]} inquiries */
export function byKey(inquiries) {
  return new Map(inquiries.map((it) => [`${it.question.id} ${it.run.id}`, it]));
}

/**
 * It is no `<form>`, so that Enter in a field cannot consent to anything.
 * @param {Inquiry} inquiry
 * @param {Child} origin Says which run asks, where that is not plain.
 */
export function questionCard({ run, question, form, choices }, origin = null) {
  const { title, textLabel, evidence } = describe(question.subject);
  const notice = new Notice();
  const text = h("textarea", { rows: 1 });
  const fields = (form?.fields ?? []).map((field) => ({
    ...field,
    input: h("input", { required: form?.allRequired }),
  }));

  const decide = async (/** @type {Choice} */ choice) => {
    const { warning } = CHOICES[choice];
    if (choice === "accept" && !fields.every(({ input }) => input.reportValidity())) return;
    if (warning && !confirm(warning)) return;
    const values = Object.fromEntries(fields.map(({ name, input }) => [name, input.value]));
    const path = `${runPath(run.id)}/questions/${question.id}`;
    controls.disabled = true;
    try {
      await post(path, { choice, text: text.value, values });
      notice.show(null);
      controls.append(h("p", { class: "muted", role: "status" }, "Your answer is stored."));
      card.closest("main")?.focus({ preventScroll: true });
    } catch (error) {
      notice.show(error);
      controls.disabled = false;
    }
  };
  const actions = choices.map((choice) => {
    const { label, look = "" } = CHOICES[choice];
    // The second click of a double click may land on the next question.
    const click = (/** @type {Event} */ event) =>
      (event instanceof UIEvent && event.detail > 1) || decide(choice);
    return button(label, click, { class: `button ${look}` });
  });
  const controls = h(
    "fieldset",
    {},
    fields.map(({ name, value, input }) =>
      h("label", "field", name, value && h("small", {}, value), input),
    ),
    h("label", "field", textLabel, text),
    notice.element,
    h("div", "row", actions),
  );
  const card = h(
    "section",
    { class: "card question", "aria-label": `${title} in ${question.step}` },
    h("header", {}, icon("waiting"), h("h2", {}, title), moment(question.askedAt)),
    origin,
    h("p", "prompt", question.prompt),
    evidence(question.step),
    form && proposal(form),
    controls,
  );
  return card;
}

/**
 * @param {Subject} subject
 * @returns {{ title: string, textLabel: string, evidence: (step: string) => Child[] }}
 */
function describe({ route, negotiation, inDoubt, task, selfTask }) {
  const request = negotiation?.task ?? inDoubt?.task ?? task ?? selfTask;
  const about = (/** @type {string} */ step) =>
    facts([
      ["Step", route ? `${step} → ${route.nextStep}` : step],
      ["Condition", route?.condition],
      ["Agent", request?.agentName],
      ["Task", request?.instruction],
      ["Message id", inDoubt?.message.messageId],
      ["Context id", inDoubt?.message.contextId],
    ]);
  const evidence = (/** @type {string} */ step) => [
    about(step),
    ...(route?.currentResults.flatMap(({ outputs }) => outputs.map(block)) ?? []),
    inDoubt && folded("The message", "doubt", () => content(inDoubt.message, "doubt metadata")),
  ];
  if (route) return { title: "Approval", textLabel: "Reason (optional)", evidence };
  if (negotiation) return { title: "Proposal", textLabel: "Comment or reason", evidence };
  if (task) return { title: "Message to write", textLabel: "Message", evidence };
  const textLabel = "Output as text or JSON, or why it failed";
  return { title: inDoubt ? "Send in doubt" : "Task for you", textLabel, evidence };
}

/** @param {Form} form */
function proposal({ summary, statements, question }) {
  const items = statements.map(({ name, value }) =>
    h("li", {}, value ? `${name}: ${value}` : name),
  );
  return h(
    "blockquote",
    {},
    h("p", {}, summary),
    items.length > 0 && h("ul", {}, items),
    question && h("p", {}, h("strong", {}, question)),
  );
}

/** @type {Record<Choice, { label: string, look?: string, warning?: string }>} */
const CHOICES = {
  allow: { label: "Allow", look: "primary" },
  deny: { label: "Deny" },
  accept: { label: "Accept", look: "primary" },
  reject: { label: "Reject" },
  abort: { label: "Abort", warning: "End the negotiation? The task will fail." },
  send: { label: "Send", look: "primary" },
  done: { label: "Mark as done" },
  look: { label: "Look again", look: "primary" },
  resend: {
    label: "Send again",
    warning: "Send the message again? If the agent did act on the first, it will act twice.",
  },
  fail: { label: "Fail", look: "quiet danger last", warning: "Fail this branch of the run?" },
};
