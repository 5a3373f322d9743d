"""Reasoning blocks in a reply, and telling a tag that is used from one that is talked about."""

import re
from collections.abc import Iterator

_TAG = re.compile(r"<(/?)(?:(?:seed:)?think|thinking|thought|reasoning)>|\[(/?)THINK\]", re.IGNORECASE)
_NAMES_A_TAG = re.compile(r"[ ](?:tags?|blocks?)\b")


def is_mention(tag: re.Match[str]) -> bool:
    """Whether a tag is quoted, or followed by the word "tag", and so opens or closes nothing."""
    text, (start, end) = tag.string, tag.span()
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return (before == after and before in ("`", '"', "'")) or bool(_NAMES_A_TAG.match(text, end))


def strip_reasoning(text: str) -> str:
    """The text outside reasoning blocks. A lone tag's block runs from the start, or to the end."""
    spans = list(visible_spans(text))
    return text if spans == [(0, len(text))] else "".join(text[start:end] for start, end in spans).strip()


def visible_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the text outside reasoning blocks lies."""
    spans: list[tuple[int, int]] = []
    start, inside = 0, False
    for tag in _TAG.finditer(text):
        if is_mention(tag):
            continue
        if tag[1] or tag[2]:
            if not inside:  # the chat template wrote the opening tag
                spans.clear()
            start, inside = tag.end(), False
        elif not inside:
            spans.append((start, tag.start()))
            inside = True
    yield from spans
    if not inside:
        yield start, len(text)
