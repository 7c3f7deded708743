"""The official SDK as a client of the agent at URL, on each binding: client.py URL KEY_SET"""

import asyncio
import json
import sys
import uuid
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc
import httpx
from a2a import types
from a2a.client import Client, ClientConfig, create_client
from a2a.types import Message, Part, Role, StreamResponse, Task, TaskState
from a2a.utils import errors
from a2a.utils.signing import create_signature_verifier
from common import CHUNKS, expect, expect_error, report
from google.protobuf.json_format import Parse, ParseDict
from jwt import PyJWKSet

HERE = Path(__file__).parent
PARTS = [ParseDict(part, Part()) for part in json.loads((HERE / "parts.json").read_bytes())]


@dataclass
class Agent:
    url: str
    keys: PyJWKSet
    blocking: Client
    streaming: Client

    async def run(self, script: str = "", task_id: str = "") -> Task:
        (reply,) = await send(self.blocking, script, task_id)
        return reply.task


async def send(client: Client, script: str, task_id: str = "") -> list[StreamResponse]:
    message = Message(
        message_id=str(uuid.uuid4()),
        task_id=task_id,
        role=Role.ROLE_USER,
        parts=PARTS,
        metadata={"script": script},
    )
    return [event async for event in client.send_message(types.SendMessageRequest(message=message))]


async def every_kind_of_part(agent: Agent) -> None:
    task = await agent.run()
    expect(task.status.state, TaskState.TASK_STATE_COMPLETED)
    expect(task.status.HasField("timestamp"), True)
    expect([list(artifact.parts) for artifact in task.artifacts], [PARTS])


async def direct_reply(agent: Agent) -> None:
    for client in agent.blocking, agent.streaming:
        (reply,) = await send(client, "reply")
        expect((reply.message.role, reply.message.parts[0].text), (Role.ROLE_AGENT, "hello"))


async def streamed_chunks(agent: Agent) -> None:
    events = await send(agent.streaming, "chunks")
    expect(events[0].WhichOneof("payload"), "task")
    expect(events[-1].status_update.status.state, TaskState.TASK_STATE_COMPLETED)
    chunks = [event.artifact_update for event in events if event.HasField("artifact_update")]
    expect(
        [(it.artifact.parts[0].text, it.append, it.last_chunk) for it in chunks],
        [(f"{n} ", n > 0, n == CHUNKS - 1) for n in range(CHUNKS)],
    )


async def subscription_across_turns(agent: Agent) -> None:
    task = await agent.run("ask")
    expect(task.status.message.parts[0].text, "Which port?")
    events = agent.streaming.subscribe(types.SubscribeToTaskRequest(id=task.id))
    expect((await anext(events)).task.status.state, TaskState.TASK_STATE_INPUT_REQUIRED)
    expect((await agent.run(task_id=task.id)).id, task.id)
    rest = [event async for event in events]
    expect(rest[-1].status_update.status.state, TaskState.TASK_STATE_COMPLETED)
    for length in 0, 1:
        request = types.GetTaskRequest(id=task.id, history_length=length)
        expect(len((await agent.blocking.get_task(request)).history), length)


async def cancel(agent: Agent) -> None:
    waiting, done = await agent.run("ask"), await agent.run()
    canceled = await agent.blocking.cancel_task(types.CancelTaskRequest(id=waiting.id))
    expect(canceled.status.state, TaskState.TASK_STATE_CANCELED)
    refused = agent.blocking.cancel_task(types.CancelTaskRequest(id=done.id))
    await expect_error(errors.TaskNotCancelableError, refused)


async def missing_task(agent: Agent) -> None:
    missing = agent.blocking.get_task(types.GetTaskRequest(id="missing"))
    await expect_error(errors.TaskNotFoundError, missing)
    await expect_error(errors.TaskNotFoundError, send(agent.streaming, "", "missing"))


async def listing(agent: Agent) -> None:
    task = await agent.run()
    request = types.ListTasksRequest(
        context_id=task.context_id,
        status=TaskState.TASK_STATE_COMPLETED,
        status_timestamp_after=task.status.timestamp,
        page_size=7,
        include_artifacts=True,
    )
    page = await agent.blocking.list_tasks(request)
    expect((list(page.tasks), page.page_size, page.total_size), ([task], 7, 1))


async def webhooks(agent: Agent) -> None:
    client, task_id = agent.blocking, (await agent.run()).id
    config = types.TaskPushNotificationConfig(
        task_id=task_id,
        id="hook",
        url=f"{agent.url}/hook",
        authentication=types.AuthenticationInfo(scheme="Bearer"),
    )
    expect(await client.create_task_push_notification_config(config), config)
    get = types.GetTaskPushNotificationConfigRequest(task_id=task_id, id="hook")
    expect(await client.get_task_push_notification_config(get), config)
    every = types.ListTaskPushNotificationConfigsRequest(task_id=task_id)
    expect(list((await client.list_task_push_notification_configs(every)).configs), [config])
    delete = types.DeleteTaskPushNotificationConfigRequest(task_id=task_id, id="hook")
    await client.delete_task_push_notification_config(delete)
    expect(list((await client.list_task_push_notification_configs(every)).configs), [])


async def signed_extended_card(agent: Agent) -> None:
    verify = create_signature_verifier(lambda key_id, _: agent.keys[key_id or ""], ["ES256"])
    card = await agent.blocking.get_extended_agent_card(
        types.GetExtendedAgentCardRequest(), signature_verifier=verify
    )
    card.ClearField("signatures")
    expect(card, Parse((HERE / "card.json").read_bytes(), types.AgentCard()))


CHECKS = [
    every_kind_of_part,
    direct_reply,
    streamed_chunks,
    subscription_across_turns,
    cancel,
    missing_task,
    listing,
    webhooks,
    # Last, because the SDK's client then goes by the extended card's capabilities.
    signed_extended_card,
]


async def connect(url: str, binding: str, streaming: bool) -> Client:
    config = ClientConfig(
        streaming=streaming,
        supported_protocol_bindings=[binding],
        httpx_client=httpx.AsyncClient(timeout=120),
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    return await create_client(url, config)


async def main(url: str, key_set: str) -> None:
    for binding in "JSONRPC", "HTTP+JSON", "GRPC":
        blocking, streaming = await connect(url, binding, False), await connect(url, binding, True)
        async with blocking, streaming:
            agent = Agent(url, PyJWKSet.from_json(key_set), blocking, streaming)
            for check in CHECKS:
                await report(f"{binding} {check.__name__}", partial(check, agent))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
