"""Reading `<tag>` fields out of a model's reply."""

from dcbench.scoring import strip_reasoning


def tagged(reply: str, tag: str) -> list[str]:
    """The content of every complete `<tag>...</tag>` outside reasoning blocks."""
    closed = strip_reasoning(reply).split(f"</{tag}>")[:-1]
    return [chunk.rpartition(f"<{tag}>")[2].strip() for chunk in closed if f"<{tag}>" in chunk]


def last_tagged(reply: str, tag: str) -> str | None:
    return next(reversed(tagged(reply, tag)), None)
