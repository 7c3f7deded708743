"""The upstream engine as the host of an agent that lacks two slots.

Usage: host.py URL. For each binding, language and decision it runs a one-step workflow and prints
a line of JSON that says what happened.
"""

import asyncio
import itertools
import json
import re
import sys
from typing import Any

import httpx
import workflow_engine as engine  # type: ignore[import-untyped]
from a2a.client import A2ACardResolver
from a2a.types import AgentCard, Part
from a2a_t.negotiation import content  # type: ignore[import-untyped]
from loguru import logger
from upstream import NEGOTIATION, TASK, sdk, template

EMPTY_COMPLAINT = {
    "en-US": "## Task Object\n\n## Task Context\n",
    "zh-CN": "## 任务对象(Task Object)\n\n## 任务上下文(Task Context)\n",
}


class Host(engine.ControlPoint):  # type: ignore[misc]
    """Decides on the first item of each proposal, so that accepting takes two rounds."""

    def __init__(self, language: str, decision: str) -> None:
        self.language = language
        self.decision = decision
        self.rounds: list[int] = []

    async def on_task(self, request: Any) -> Any:
        metadata = {
            TASK: EMPTY_COMPLAINT[self.language],
            "templateUri": "Task-T/network-layer/private-line-complaint/v1",
        }
        parts = (Part(text=request.instruction),)
        return engine.MessageContent(parts, metadata, frozenset({TASK, NEGOTIATION}))

    async def on_negotiation(self, request: Any) -> Any:
        context = engine.A2atMessages.negotiation_context(request.received)
        self.rounds.append(context.round)
        if self.decision == "stop":
            return engine.NegotiationReply.stop("host.closed", "after hours")
        asked = re.findall(
            r"^1\. (.+?)(?:: |：)", request.received.message.metadata[NEGOTIATION], re.MULTILINE
        )
        reply = self.reply(context, content.NegotiationItem(asked[0], f"round {context.round}"))
        return engine.NegotiationReply.send(
            engine.A2atMessages.from_generated(reply, [Part(text=self.decision)])
        )

    def reply(self, context: Any, item: Any) -> Any:
        generate = getattr(
            sdk(self.language), f"generate_negotiation_{self.decision}_prompt_from_data"
        )
        if self.decision == "abort":
            data = content.NegotiationAbortData(
                context, content.NegotiationAbortContent(item.value)
            )
            return generate(data, "Negotiation-T/common/abort/v1")
        conclusion = content.NegotiationConclusion(self.decision.title())
        ending = content.InformationEndingContent(conclusion, [item])
        data = content.NegotiationEndingData(context, ending)
        return generate(data, template("information", "accept-reject"))


async def run(card: AgentCard, binding: str, language: str, decision: str) -> dict[str, Any]:
    subtask = {"agent": card.name, "skill": "diagnose", "description": "Diagnose"}
    workflow = engine.Workflow.from_dict(
        {"name": "one", "steps": [{"name": "a", "subtasks": [subtask]}]}
    )
    transport = engine.A2ATransport([card], preferred_protocol=binding, send_timeout_seconds=120)
    client = engine.WorkflowEngineClient.owning(transport)
    host = Host(language, decision)
    result = await engine.WorkflowExecutor(workflow, host, client).run()
    await client.close()
    return {
        "case": f"{binding}/{language}/{decision}",
        "decision": decision,
        "rounds": host.rounds,
        "errorCode": result.history[0]["error_code"] or None,
        "outputs": list(result.history[0]["outputs"]),
    }


async def main() -> None:
    logger.remove()
    async with httpx.AsyncClient(trust_env=False) as http:
        card = await A2ACardResolver(http, sys.argv[1]).get_agent_card()
    decisions = ["accept", "reject", "abort", "stop"]
    for case in itertools.product(["JSONRPC", "HTTP+JSON"], EMPTY_COMPLAINT, decisions):
        print(json.dumps(await run(card, *case)), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
