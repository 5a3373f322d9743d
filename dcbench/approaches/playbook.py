"""ACE (arXiv 2510.04618): counted bullets, changed by small operations and never rewritten whole."""

from pydantic import Field

from dcbench.approaches.batching import Batching, attempts_of, questions_of
from dcbench.approaches.bullets import (
    Bullet,
    Operation,
    named_ids,
    next_id,
    parse_playbook,
    read_operations,
    render_playbook,
    trim_playbook,
)
from dcbench.past import Past
from dcbench.questions import Example, Question, Step
from dcbench.solver import Solver


class Playbook(Batching):
    max_chars: int = Field(16_000, ge=400)
    duplicate_similarity: float = Field(0.9, gt=0, le=1)

    templates = ("generator", "playbook_note", "reflector", "playbook_curator")

    @property
    def reads_examples(self) -> bool:
        return self.batch > 1

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        sheet = await self.batch_sheet(question, past)
        bullets = parse_playbook(sheet)
        attempt = await solver.generate(
            solver.prompt("playbook_note", PLAYBOOK=render_playbook(bullets)).parts
        )
        examples = await self.to_learn_from(question, attempt, past, solver)
        if not examples:
            return Step(attempt, sheet)
        await self._learn(bullets, examples, solver)
        return Step(attempt, render_playbook(bullets))

    async def _learn(self, bullets: dict[str, Bullet], examples: list[Example], solver: Solver) -> None:
        prompt = solver.prompt(
            "reflector",
            PLAYBOOK=render_playbook(bullets),
            QUESTION=questions_of(examples),
            MODEL_ANSWER=attempts_of(examples),
        )
        reply = await solver.ask(prompt, role="reflector")
        if reply.usable:
            for name in named_ids(reply.output, "helpful") & bullets.keys():
                bullets[name].helpful += 1
            for name in named_ids(reply.output, "harmful") & bullets.keys():
                bullets[name].harmful += 1
            reply = await solver.ask(
                solver.prompt("playbook_curator", PLAYBOOK=render_playbook(bullets), REFLECTION=reply.output)
            )
        if reply.status in ("refused", "overflow"):
            solver.record_curation(reply.status, admitted=False)
            return
        # No single bullet may be large enough to push the rest out.
        operations, all_well_formed = read_operations(reply.output, bullets, self.max_chars // 4)
        solver.record_curation(
            "whole" if all_well_formed else "malformed", all_well_formed or bool(operations)
        )
        await self._merge(bullets, operations, solver)

    async def _merge(self, bullets: dict[str, Bullet], operations: list[Operation], solver: Solver) -> None:
        for operation in operations:
            if operation.kind == "remove":
                bullets.pop(operation.id, None)
            elif operation.kind == "update" and operation.id in bullets:
                bullets[operation.id].text = operation.text
        additions = [operation.text for operation in operations if operation.kind == "add"]
        if additions:
            vectors = await solver.embed([*(bullet.text for bullet in bullets.values()), *additions])
            kept_rows = list(range(len(bullets)))
            for row, text in enumerate(additions, start=len(bullets)):
                if not (vectors[kept_rows] @ vectors[row] >= self.duplicate_similarity - 1e-6).any():
                    kept_rows.append(row)
                    bullets[next_id(bullets)] = Bullet(text)
        trim_playbook(bullets, self.max_chars)
