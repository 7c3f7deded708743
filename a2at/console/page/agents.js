// Each agent's card, and whether it answers.

import { get } from "./api.js";
import { block, folded } from "./content.js";
import { button, emptyState, fill, h, Notice } from "./dom.js";
import { badge } from "./states.js";

/** @import { AgentReport, View } from "./types.js" */

/** @type {View} */
export function agentsView({ signal }) {
  const [notice, list] = [new Notice(), h("div")];
  const check = () => {
    fill(list, h("p", { class: "muted", role: "status" }, "Calling each agent…"));
    return notice.attempt(async () => {
      /** @type {Promise<AgentReport[]>} */
      const reports = get("agents", signal);
      const agents = await reports.finally(() => fill(list));
      const none = emptyState("No agents", "This console knows of no agent's card.");
      fill(list, agents.length ? h("div", "agents", agents.map(agentCard)) : none);
    });
  };
  check();
  const heading = h("div", "toolbar", h("h1", {}, "Agents"), button("Check again", check));
  return h("div", "page", heading, notice.element, list);
}

/** @param {AgentReport} report */
function agentCard({ card, health, detail }) {
  const skills = card.skills.map(({ id, name, description }) =>
    h("li", {}, h("strong", {}, name || id), description !== name && h("small", {}, description)),
  );
  const extensions = (card.capabilities.extensions ?? []).map(({ uri, required }) =>
    h("li", { class: "tag", title: uri }, tailOf(uri), required && " (required)"),
  );
  const addresses = card.supportedInterfaces.map(({ protocolBinding, protocolVersion, url }) =>
    h(
      "li",
      "address",
      h("span", "muted", `${protocolBinding} ${protocolVersion}`),
      h("span", "mono", url),
    ),
  );
  return h(
    "article",
    { class: "card agent", "aria-label": card.name },
    h("header", {}, h("h2", {}, card.name), badge(health)),
    detail && h("p", "notice", detail),
    h("p", "muted", card.description),
    section("Skills", skills),
    section("Extensions", extensions),
    section("Interfaces", addresses),
    folded("The whole card", card.name, () => block(card)),
  );
}

/**
 * @param {string} title
 * @param {HTMLElement[]} items
 */
function section(title, items) {
  return items.length > 0 && h("section", {}, h("h3", {}, title), h("ul", {}, items));
}

/** @param {string} uri */
const tailOf = (uri) => uri.split("/").filter(Boolean).slice(-2).join("/");
