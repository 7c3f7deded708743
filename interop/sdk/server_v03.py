"""An agent on the 0.3 SDK, over JSON-RPC. The first line printed is its URL."""

import asyncio

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part, TextPart
from a2a.utils import new_agent_text_message, new_task
from common import CHUNKS, listen, serve


class ScriptedAgent(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message is not None
        script = (message.metadata or {}).get("script")
        if script == "reply":
            await event_queue.enqueue_event(new_agent_text_message("hello"))
            return
        task = context.current_task
        if task is None:
            task = new_task(message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        if script == "ask":
            await updater.requires_input(new_agent_text_message("Which port?"), final=True)
            return
        if script == "chunks":
            for n in range(CHUNKS):
                chunk = [Part(TextPart(text=f"{n} "))]
                await updater.add_artifact(chunk, "count", append=n > 0, last_chunk=n == CHUNKS - 1)
        else:
            await updater.add_artifact(message.parts, name="echo")
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main() -> None:
    listener, url = listen()
    card = AgentCard(
        name="Echo",
        description="Repeats what it is sent",
        version="1.0.0",
        url=url,
        capabilities=AgentCapabilities(streaming=True, push_notifications=True),
        default_input_modes=["*/*"],
        default_output_modes=["*/*"],
        skills=[],
        supports_authenticated_extended_card=True,
    )
    handler = DefaultRequestHandler(
        ScriptedAgent(),
        InMemoryTaskStore(),
        push_config_store=InMemoryPushNotificationConfigStore(),
    )
    extended = card.model_copy(update={"security": [{"sso": ["openid"]}]})
    await serve(A2AStarletteApplication(card, handler, extended).build(), listener, url)


if __name__ == "__main__":
    asyncio.run(main())
