"""Tokens and cost, in words. What no agent has told is unknown, which is not the same as none."""

from .session import Json


def dollars(amount: float) -> str:
    return f"${amount:.2g}" if 0.0001 <= amount < 0.01 else "<$0.0001" if 0 < amount < 0.01 else f"${amount:,.2f}"


def describe(input_tokens: int | None, output_tokens: int | None, cost: float | None) -> str:
    counts = ["unknown" if count is None else f"{count:,}" for count in (input_tokens, output_tokens)]
    tokens = "unknown" if input_tokens is output_tokens is None else f"{counts[0]} in, {counts[1]} out"
    return f"tokens {tokens}; cost {'unknown' if cost is None else dollars(cost)}"


def of_run(status: Json) -> str | None:
    """None if the run has no budget and no launched agent has ended."""
    usage, budget = status["usage"], status["budgetUsd"]
    unpriced = usage["unpricedLaunches"]
    if not unpriced and len(usage) == 1:
        return None if budget is None else f"budget {dollars(budget)}"
    text = describe(usage.get("inputTokens"), usage.get("outputTokens"), usage.get("costUsd"))
    if unpriced and "costUsd" in usage:
        text += f" and {_launches(unpriced)} of unknown cost"
    return text if budget is None else f"{text}; budget {dollars(budget)}"


def blind_spot(status: Json) -> str | None:
    unpriced = status["usage"]["unpricedLaunches"]
    if status["budgetUsd"] is None or not unpriced:
        return None
    return f"The budget cannot see {_launches(unpriced)} that told no cost, so more than it allows may be spent."


def is_budget_spent(status: Json) -> bool:
    return status["budgetUsd"] is not None and bool(status["usage"].get("costUsd", 0) >= status["budgetUsd"])


def _launches(count: int) -> str:
    return f"{count} launch{'' if count == 1 else 'es'}"
