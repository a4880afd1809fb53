"""A workflow for grant applications, and the action that does its sums."""

from decimal import Decimal
from pathlib import Path

from stretto_hookspecs import Action, ActionRequest, ActionResult, PackFolder, hookimpl


class AddUpCosts(Action):
    """The engine does the arithmetic, so the total is not an agent's word."""

    name = "add_up_costs"
    keys = ("costs", "ceiling")

    def run(self, request: ActionRequest) -> ActionResult:
        # Decimals, so that a budget which meets the ceiling to the cent is not over it.
        total = sum(_exact(cost["quantity"]) * _exact(cost["unitPrice"]) for cost in request.params["costs"])
        excess = max(Decimal(0), total - _exact(request.params["ceiling"]))
        return ActionResult(output={"total": float(total), "excess": float(excess)})


def _exact(number: float) -> Decimal:
    return Decimal(str(number))


@hookimpl
def stretto_actions() -> list[Action]:
    return [AddUpCosts()]


@hookimpl
def stretto_packs() -> list[PackFolder]:
    return [PackFolder(name="grant", path=Path(__file__).with_name("pack"))]
