"""An agent whose proposals come from the upstream A2A-T SDK. The first line printed is its URL.

It proposes information, target and feasibility in turn. A reply passes only if its metadata
equals what the SDK renders for the same answer. The first message's metadata names the `language`
and says whether to negotiate `taskFree`.
"""

import asyncio
import socket
import uuid
from dataclasses import dataclass
from typing import Any

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import (
    AgentCapabilities,
    AgentCard,
    AgentExtension,
    AgentInterface,
    AgentSkill,
    Message,
    Part,
    Role,
)
from a2a_t import core  # type: ignore[import-untyped]
from a2a_t.negotiation import content  # type: ignore[import-untyped]
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from starlette.applications import Starlette
from upstream import NEGOTIATION, sdk, template

Item = content.NegotiationItem
ACCEPT, REJECT = content.NegotiationConclusion.ACCEPT, content.NegotiationConclusion.REJECT

# Each round's type, proposal and expected reply.
ROUNDS = [
    (
        "information",
        content.InformationProposeContent(
            [Item("Area", "a district"), Item("Window", None)], "AND"
        ),
        content.InformationEndingContent(ACCEPT, [Item("Area", "港区"), Item("Window", "01:00")]),
    ),
    (
        "target",
        content.TargetProposeContent(
            "One point is open.", None, None, [Item("Rate", "per cell?")], None
        ),
        content.TargetEndingContent(REJECT, None, "Rate: per cell? No."),
    ),
    (
        "feasibility",
        content.FeasibilityProposeContent(
            "It can be done.",
            content.NegotiationAction.REQUEST_FEASIBILITY_EVALUATION,
            None,
            None,
            "Go ahead?",
        ),
        content.FeasibilityEndingContent(ACCEPT, "Go ahead? Yes."),
    ),
]


@dataclass
class Negotiation:
    language: str
    task_free: bool
    context: Any

    def proposal(self) -> dict[str, Any]:
        kind, proposal, _ = ROUNDS[self.context.round - 1]
        generated = sdk(self.language).generate_negotiation_propose_prompt_from_data(
            content.NegotiationProposeData(self.context, proposal), template(kind, "propose")
        )
        return dict(generated.build_metadata_content())

    def expected_reply(self) -> dict[str, Any]:
        kind, _, reply = ROUNDS[self.context.round - 1]
        verb = reply.conclusion.value.lower()
        generate = getattr(sdk(self.language), f"generate_negotiation_{verb}_prompt_from_data")
        data = content.NegotiationEndingData(self.context, reply)
        return dict(generate(data, template(kind, "accept-reject")).build_metadata_content())


class Negotiator(AgentExecutor):
    def __init__(self) -> None:
        self.open: dict[str, Negotiation] = {}

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message is not None and NEGOTIATION in context.requested_extensions
        metadata = MessageToDict(message.metadata)
        negotiation = self.open.get(message.context_id)
        if negotiation is None:
            first = core.NegotiationContext.of(
                str(uuid.uuid4()), 1, core.NegotiationPerformative.PROPOSE
            )
            negotiation = Negotiation(metadata["language"], metadata["taskFree"], first)
            self.open[message.context_id] = negotiation
        elif metadata != (expected := negotiation.expected_reply()):
            task = await self.task(context, event_queue)
            await task.failed(task.new_agent_message([Part(text=f"{metadata} is not {expected}")]))
            return
        elif negotiation.context.round == len(ROUNDS):
            task = await self.task(context, event_queue)
            await task.add_artifact([Part(text=f"agreed in {negotiation.context.round} rounds")])
            await task.complete()
            return
        else:
            negotiation.context = negotiation.context.next_round()

        proposal = Message(
            message_id=str(uuid.uuid4()),
            context_id=message.context_id,
            role=Role.ROLE_AGENT,
            parts=[Part(text="A question")],
            metadata=negotiation.proposal(),
        )
        if negotiation.task_free:
            await event_queue.enqueue_event(proposal)
        else:
            await (await self.task(context, event_queue)).requires_input(proposal)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await (await self.task(context, event_queue)).cancel()

    async def task(self, context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
        task = context.current_task
        if task is None:
            assert context.message is not None
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        return TaskUpdater(event_queue, task.id, task.context_id)


async def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    card = AgentCard(
        name="Negotiator",
        description="Asks three times",
        version="1.0.0",
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="save", name="Save", description="Saves energy", tags=["energy"])],
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding=binding, protocol_version="1.0")
            for binding in ["JSONRPC", "HTTP+JSON"]
        ],
        capabilities=AgentCapabilities(
            streaming=True, extensions=[AgentExtension(uri=NEGOTIATION)]
        ),
    )
    handler = DefaultRequestHandler(Negotiator(), InMemoryTaskStore(), card)
    routes = [
        *create_agent_card_routes(card),
        *create_jsonrpc_routes(handler, "/"),
        *create_rest_routes(handler),
    ]
    print(url, flush=True)
    await uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="warning")).serve(
        [listener]
    )


if __name__ == "__main__":
    asyncio.run(main())
