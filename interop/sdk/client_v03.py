"""The 0.3 SDK as a JSON-RPC client of the agent at URL: client_v03.py URL"""

import asyncio
import sys
import uuid
from dataclasses import dataclass
from functools import partial

import httpx
from a2a import types
from a2a.client import A2ACardResolver
from a2a.client.errors import A2AClientJSONRPCError
from a2a.client.transports import JsonRpcTransport
from a2a.types import Message, MessageSendParams, Part, Task, TaskIdParams, TaskState
from common import CHUNKS, expect, expect_error, report

PARTS = [
    Part(types.TextPart(text='端口 7 is "down"\n', metadata={"lang": "zh"})),
    Part(types.DataPart(data={"port": 2**53 + 1, "alarms": ["LOS", None, True]})),
    Part(types.FilePart(file=types.FileWithBytes(bytes="+/8A", name="trace.bin"))),
    Part(
        types.FilePart(file=types.FileWithUri(uri="https://files.example", mime_type="image/png"))
    ),
]


@dataclass
class Agent:
    url: str
    client: JsonRpcTransport

    async def run(self, script: str = "", task_id: str | None = None) -> Task:
        task = await self.client.send_message(params(script, task_id))
        assert isinstance(task, Task), task
        return task


def params(script: str, task_id: str | None = None) -> MessageSendParams:
    message = Message(
        message_id=str(uuid.uuid4()),
        task_id=task_id,
        role=types.Role.user,
        parts=PARTS,
        metadata={"script": script},
    )
    return MessageSendParams(message=message)


async def every_kind_of_part(agent: Agent) -> None:
    task = await agent.run()
    expect(task.status.state, TaskState.completed)
    expect([artifact.parts for artifact in task.artifacts or []], [PARTS])


async def direct_reply(agent: Agent) -> None:
    reply = await agent.client.send_message(params("reply"))
    assert isinstance(reply, Message), reply
    expect((reply.role, reply.parts), (types.Role.agent, [Part(types.TextPart(text="hello"))]))


async def streamed_chunks(agent: Agent) -> None:
    events = [event async for event in agent.client.send_message_streaming(params("chunks"))]
    expect((events[0].kind, events[-1].kind), ("task", "status-update"))
    updates = [it for it in events if isinstance(it, types.TaskStatusUpdateEvent)]
    expect(
        [(it.status.state, it.final) for it in updates],
        [(TaskState.working, False), (TaskState.completed, True)],
    )
    chunks = [it for it in events if isinstance(it, types.TaskArtifactUpdateEvent)]
    expect(
        [(it.artifact.parts, it.append) for it in chunks],
        [([Part(types.TextPart(text=f"{n} "))], n > 0) for n in range(CHUNKS)],
    )


async def subscription_across_turns(agent: Agent) -> None:
    task = await agent.run("ask")
    expect(task.status.state, TaskState.input_required)
    events = agent.client.resubscribe(TaskIdParams(id=task.id))
    expect(await anext(events), task)
    await agent.run(task_id=task.id)
    last = [event async for event in events][-1]
    assert isinstance(last, types.TaskStatusUpdateEvent), last
    expect((last.status.state, last.final), (TaskState.completed, True))
    for length, kept in (0, 3), (1, 1):
        read = await agent.client.get_task(types.TaskQueryParams(id=task.id, history_length=length))
        expect(len(read.history or []), kept)


async def cancel(agent: Agent) -> None:
    canceled = await agent.client.cancel_task(TaskIdParams(id=(await agent.run("ask")).id))
    expect(canceled.status.state, TaskState.canceled)


async def missing_task(agent: Agent) -> None:
    missing = agent.client.get_task(types.TaskQueryParams(id="missing"))
    expect((await expect_error(A2AClientJSONRPCError, missing)).error.code, -32001)


async def webhooks(agent: Agent) -> None:
    config = types.TaskPushNotificationConfig(
        task_id=(await agent.run()).id,
        push_notification_config=types.PushNotificationConfig(
            id="hook",
            url=f"{agent.url}/hook",
            authentication=types.PushNotificationAuthenticationInfo(schemes=["Bearer"]),
        ),
    )
    expect(await agent.client.set_task_callback(config), config)
    without_id = types.GetTaskPushNotificationConfigParams(id=config.task_id)
    expect(await agent.client.get_task_callback(without_id), config)


async def main(url: str) -> None:
    async with httpx.AsyncClient(timeout=120) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        agent = Agent(url, JsonRpcTransport(http, card))
        for check in (
            every_kind_of_part,
            direct_reply,
            streamed_chunks,
            subscription_across_turns,
            cancel,
            missing_task,
            webhooks,
        ):
            await report(f"JSONRPC {check.__name__}", partial(check, agent))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
