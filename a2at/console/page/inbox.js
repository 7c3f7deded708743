// The open questions of all runs.

import { get, poll } from "./api.js";
import { emptyState, h, Notice, reconcile } from "./dom.js";
import { byKey, questionCard } from "./question.js";
import { runLink } from "./runs.js";

/** @import { Inquiry, View } from "./types.js" */

/** @type {View} */
export function inboxView({ query, signal }) {
  const [notice, cards] = [new Notice(), h("div", "stack")];
  const empty = emptyState("Nothing waits for you", "Questions from runs appear here.");
  const older = h("a", { hidden: true }, "Older →");
  empty.hidden = true;

  const refresh = async () => {
    /** @type {Inquiry[]} */
    const inquiries = await get(`questions?${query}&limit=${RUNS_A_PAGE}`, signal);
    reconcile(cards, byKey(inquiries), (inquiry) => questionCard(inquiry, origin(inquiry)));
    empty.hidden = inquiries.length > 0;
    older.hidden = new Set(inquiries.map(({ run }) => run.id)).size < RUNS_A_PAGE;
    older.href = `#/inbox?${new URLSearchParams({ before: inquiries.at(-1)?.run.id ?? "" })}`;
  };
  poll(signal, () => notice.attempt(refresh));
  const pages = h("p", "pages", older);
  return h("div", "page narrow", h("h1", {}, "Inbox"), notice.element, empty, cards, pages);
}

/** @param {Inquiry} inquiry */
function origin({ run }) {
  const link = h("a", { href: runLink(run.id) }, run.workflow || run.id);
  return h("p", "origin", link, run.intent && h("span", "muted", ` · ${run.intent}`));
}

const RUNS_A_PAGE = 25;
