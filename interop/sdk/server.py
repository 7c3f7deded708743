"""Agents on the official SDK, each on JSON-RPC, REST and gRPC.

The first line printed is the base URL. Agent number i is at BASE/agents/i, BASE/cards lists all
the cards, and BASE/keys holds the key that signed the extended card.
"""

import argparse
import asyncio
import json
from pathlib import Path

import grpc
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part, a2a_pb2_grpc
from a2a.utils.signing import create_agent_card_signer
from common import CHUNKS, listen, serve
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf.json_format import MessageToDict, Parse
from jwt import PyJWK
from jwt.algorithms import ECAlgorithm
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Mount, Route


class ScriptedAgent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message is not None
        script = MessageToDict(message.metadata).get("script")
        if script == "reply":
            await event_queue.enqueue_event(new_text_message("hello"))
            return
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        if script == "ask":
            await updater.requires_input(updater.new_agent_message([Part(text="Which port?")]))
            return
        if script == "chunks":
            for n in range(CHUNKS):
                await updater.add_artifact(
                    [Part(text=f"{n} ")], "count", append=n > 0, last_chunk=n == CHUNKS - 1
                )
        else:
            await updater.add_artifact(list(message.parts), name="echo")
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def make_card(name: str, skills: list[str], url: str, grpc_address: str) -> AgentCard:
    addresses = {"JSONRPC": f"{url}/", "HTTP+JSON": url, "GRPC": grpc_address}
    return AgentCard(
        name=name,
        description="Repeats what it is sent",
        version="1.0.0",
        supported_interfaces=[
            AgentInterface(url=address, protocol_binding=binding, protocol_version="1.0")
            for binding, address in addresses.items()
        ],
        capabilities=AgentCapabilities(
            streaming=True, push_notifications=True, extended_agent_card=True
        ),
        default_input_modes=["*/*"],
        default_output_modes=["*/*"],
        skills=[AgentSkill(id=it, name=it, description=it, tags=[it]) for it in skills],
    )


def signed_card() -> tuple[AgentCard, dict[str, object]]:
    """The extended card, and the key set that verifies it."""
    key = ec.generate_private_key(ec.SECP256R1())
    sign = create_agent_card_signer(
        PyJWK(ECAlgorithm.to_jwk(key, as_dict=True)),
        {"kid": "python", "alg": "ES256", "jku": None, "typ": "JOSE"},
    )
    card = Parse(Path(__file__).with_name("card.json").read_bytes(), AgentCard())
    public = {**ECAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "python"}
    return sign(card), {"keys": [public]}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=Path, help='a JSON list of {"name", "skills"}')
    path = parser.parse_args().agents
    agents = json.loads(path.read_bytes() if path else '[{"name": "Echo", "skills": ["echo"]}]')

    listener, url = listen()
    extended_card, keys = signed_card()
    cards: list[AgentCard] = []
    routes: list[BaseRoute] = [
        Route("/cards", lambda _: JSONResponse([MessageToDict(card) for card in cards])),
        Route("/keys", lambda _: JSONResponse(keys)),
    ]
    # gRPC has no paths, so each agent gets a port of its own.
    grpc_servers = [grpc.aio.server() for _ in agents]
    for number, (agent, grpc_server) in enumerate(zip(agents, grpc_servers, strict=True)):
        prefix = f"/agents/{number}"
        grpc_address = f"127.0.0.1:{grpc_server.add_insecure_port('127.0.0.1:0')}"
        card = make_card(agent["name"], agent.get("skills", []), url + prefix, grpc_address)
        handler = DefaultRequestHandler(
            ScriptedAgent(),
            InMemoryTaskStore(),
            card,
            push_config_store=InMemoryPushNotificationConfigStore(),
            extended_agent_card=extended_card,
        )
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)  # type: ignore[no-untyped-call]
        await grpc_server.start()
        cards.append(card)
        own_routes = [
            *create_agent_card_routes(card),
            *create_jsonrpc_routes(handler, "/"),
            *create_rest_routes(handler),
        ]
        routes.append(Mount(prefix, routes=own_routes))
    await serve(Starlette(routes=routes), listener, url)


if __name__ == "__main__":
    asyncio.run(main())
