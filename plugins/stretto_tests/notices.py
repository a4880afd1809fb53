"""Tells the person of a check that cannot run, for as long as that is so."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

#: Calls an operation of the project, unpaged.
Caller = Callable[[str, Mapping[str, Any]], Mapping[str, Any]]


def tell(call: Caller, name: str, fault: str) -> None:
    claim = {"summary": f"{fault} No gate can judge the tests until then.", "subject": {"baseline": name}}
    # The first call may only use up the answer from an earlier run.
    if call("approval_claim", claim)["status"] != "open":
        call("approval_claim", claim)


def take_back(call: Caller, working: Collection[str], checks: Collection[str]) -> None:
    """For those that have just run to their end, and those that are no longer among the project's checks."""
    for request in call("request_list", {})["requests"]:
        subject = request.get("subject", {})
        if subject.keys() == {"baseline"} and (subject["baseline"] in working or subject["baseline"] not in checks):
            call("approval_withdraw", {"subject": subject})
