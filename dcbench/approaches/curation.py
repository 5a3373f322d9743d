"""Asking a curator for a new sheet, and deciding whether to admit it."""

from dataclasses import dataclass
from typing import Literal

from dcbench.providers.contract import Message
from dcbench.sheets import read_proposal
from dcbench.solver import Solver

Admission = Literal["guarded", "paper"]

_FAULTS = {
    "no_tags": "Your reply has no cheatsheet between <cheatsheet> and </cheatsheet>.",
    "cut_off": "Your cheatsheet was cut off before </cheatsheet>. Make it shorter, with no preamble.",
    "empty": "Your cheatsheet is empty.",
    "placeholder": (
        "Your cheatsheet has a placeholder where earlier entries should be. "
        "Whatever is not written out is lost."
    ),
}
_ASK_AGAIN = "Write the whole cheatsheet again, between <cheatsheet> and </cheatsheet>."


@dataclass(frozen=True)
class Curation:
    sheet: str  # the one to carry on
    admitted: bool
    untagged: bool = False  # the curator did write something, but no sheet


async def curate(
    solver: Solver, prompt: str | Message, previous: str, admission: Admission = "guarded"
) -> Curation:
    turns: list[str | Message] = [prompt]
    while True:
        reply = await solver.ask(*turns)
        if reply.status in ("refused", "overflow"):
            solver.record_curation(reply.status, admitted=False)
            return Curation(previous, admitted=False)
        proposal = read_proposal(reply.output, previous, truncated=reply.status == "truncated")
        has_sheet = reply.usable and proposal.kind != "no_tags"
        admitted = proposal.kind == "whole" or (admission == "paper" and has_sheet)
        solver.record_curation(proposal.kind, admitted)
        if admitted:
            return Curation(proposal.text, admitted=True)
        if admission == "paper" or len(turns) > 1:
            return Curation(previous, admitted=False, untagged=reply.usable and not has_sheet)
        # Providers reject an empty turn.
        turns += [reply.output.strip() or "(no reply)", f"{_FAULTS[proposal.kind]} {_ASK_AGAIN}"]
