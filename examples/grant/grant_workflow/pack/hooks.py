"""A gate condition that only this pack can use."""

from stretto_hookspecs import Condition, ConditionRequest, ConditionResult, hookimpl


class WordLimit(Condition):
    name = "word_limit"
    keys = ("text", "most")

    def check(self, request: ConditionRequest) -> ConditionResult:
        # Markdown's marks, such as "##" and "-", are not words.
        words = sum(any(map(str.isalnum, word)) for word in request.params["text"].split())
        most = request.params["most"]
        if words <= most:
            return ConditionResult(status="met", evidence={"words": words})
        return ConditionResult(status="unmet", message=f"It has {words} words, and the funder allows {most}.")


@hookimpl
def stretto_conditions() -> list[Condition]:
    return [WordLimit()]
