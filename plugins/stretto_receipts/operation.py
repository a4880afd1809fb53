"""The operation `receipt_get`."""

from typing import Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from stretto_hookspecs import Call, Freshness, add_page

from .exporting import Export
from .wording import freshness


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    project_name: str
    context: str | None = None
    format: Literal["json", "md", "html"] = "json"
    tree: str | None = Field(None, description="`source_hash` of the code that it goes with; by default the run's")
    offset: int = Field(0, ge=0)


class Receipt(TypedDict):
    context: str
    #: Under this name it does not count as source.
    fileName: str
    #: Pages belong together only if this is the same in each.
    hash: str
    freshness: Freshness
    content: str
    nextOffset: NotRequired[int]


def receipt_get(call: Call, args: Query) -> Receipt:
    export = Export(call.call, call.data_dir, args.project_name, args.context)
    receipt, tree = export.receipt, args.tree or export.present_tree()
    result = Receipt(
        context=receipt["context"],
        fileName=f"{receipt['context']}.receipt.{args.format}",
        hash=receipt["hash"],
        freshness=freshness(receipt["summary"], tree),
        content="",
    )
    add_page(result, "content", export.render(args.format, tree), args.offset, paged=call.paged)
    return result
