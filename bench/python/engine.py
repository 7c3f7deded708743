"""The upstream engine: `local STEPS` runs a chain, `remote URL STEPS` a fan of remote tasks."""

import asyncio
import json
import resource
import sys
import time
from typing import Any

from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from loguru import logger
from workflow_engine import (  # type: ignore[import-untyped]
    A2ATransport,
    ControlPoint,
    MessageContent,
    TaskRequest,
    TaskResult,
    Workflow,
    WorkflowEngineClient,
    WorkflowExecutor,
)

TEXT = ("Port 7 of site A is down. " * 8)[:200]


class Host(ControlPoint):  # type: ignore[misc]
    async def on_task(self, request: TaskRequest) -> MessageContent:
        return MessageContent.text(TEXT)

    async def on_self_task(self, request: TaskRequest) -> TaskResult:
        return TaskResult.succeeded(["done"])


def step(index: int, kind: str, successors: list[int]) -> dict[str, Any]:
    return {
        "name": f"s{index}",
        "step_type": kind,
        "layer": 0 if kind == "AllSuccess" else index,
        "subtasks": [{"agent": "echo", "skill": "echo", "description": "work"}],
        "next": [{"step": f"s{successor}"} for successor in successors],
    }


async def main() -> None:
    logger.remove()
    count = int(sys.argv[-1])
    if sys.argv[1] == "remote":
        interface = AgentInterface(
            url=sys.argv[2], protocol_binding="JSONRPC", protocol_version="1.0"
        )
        capabilities = AgentCapabilities(streaming=True)
        cards = [
            AgentCard(name="echo", capabilities=capabilities, supported_interfaces=[interface])
        ]
        steps = [step(index, "AllSuccess", []) for index in range(count)]
        output = TEXT
    else:
        cards = []
        steps = [step(i, "SelfLoop", [i + 1] if i + 1 < count else []) for i in range(count)]
        output = "done"
    workflow = Workflow.from_dict({"name": "bench", "steps": steps})
    client = WorkflowEngineClient(A2ATransport(agent_cards=cards))

    async def run() -> int:
        result = await WorkflowExecutor(workflow, Host(), client).run()
        assert result.success, result.error
        assert [list(task["outputs"]) for task in result.history] == [[output]] * count
        return count

    await run()
    operations, cpu, wall = 0, time.process_time(), time.perf_counter()
    rounds: list[float] = []
    while (start := time.perf_counter()) - wall < 1:
        operations += await run()
        rounds.append(time.perf_counter() - start)
    cost = {
        "operations": operations,
        "cpu_seconds": time.process_time() - cpu,
        "wall_seconds": time.perf_counter() - wall,
        "p99_seconds": sorted(rounds)[len(rounds) * 99 // 100],
        "resident_kib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }
    print(json.dumps(cost), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
