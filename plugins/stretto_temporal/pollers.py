"""Asks Temporal which queues there are, and who polls them."""

import asyncio
import time

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client

from .tickets import PREFIX, WORKFLOW

_RECENT_TICKETS = 1000
# A poll lasts up to a minute, and Temporal lists a poller for five.
_POLL_SECONDS = 75


async def list_pollers(client: Client) -> dict[str, list[str]]:
    """Queue → its workers. Temporal has no list of queues, so these are "default" and those of recent tickets."""
    tickets = client.list_workflows(f"WorkflowType = '{WORKFLOW}'", limit=_RECENT_TICKETS)
    names = sorted({"default", *[ticket.task_queue.removeprefix(PREFIX) async for ticket in tickets]})
    return dict(zip(names, await asyncio.gather(*(_pollers(client, name) for name in names)), strict=True))


async def _pollers(client: Client, queue: str) -> list[str]:
    # A worker at its concurrency limit still polls for workflow tasks.
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=PREFIX + queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    pollers = (await client.workflow_service.describe_task_queue(request)).pollers
    return sorted(
        poller.identity for poller in pollers if poller.last_access_time.seconds > time.time() - _POLL_SECONDS
    )
