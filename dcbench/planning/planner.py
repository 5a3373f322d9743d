"""Works out any one shard of a config: its questions, prompts, models and identity."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from dcbench.engine.shard import ModelUse, ShardSpec
from dcbench.errors import InputError, unknown
from dcbench.planning.config_file import ConfigSource
from dcbench.planning.identity import PROMPT_LAYOUT_VERSION, digest
from dcbench.planning.methods import Method, resolve_method
from dcbench.planning.prompts import Prompts
from dcbench.planning.questions import AnswerKey, Order, TaskQuestions
from dcbench.providers.models import Model, ModelConfig, resolve_model
from dcbench.solver import CodeMode, SolverSettings
from dcbench.tasks import shared_questions

if TYPE_CHECKING:
    from dcbench.planning.config import Source

_QUESTIONS_A_PART = 1000  # about the CPU time that a worker takes to start


class Slot(NamedTuple):
    """What tables call a shard."""

    task: str
    model: str
    approach: str
    seed: int

    def __str__(self) -> str:
        return f"{self.task} / {self.model} / {self.approach} / seed {self.seed}"


@dataclass(frozen=True)
class Shard:
    slot: Slot
    spec: ShardSpec
    method: Method
    questions: TaskQuestions
    order: Order
    limit: int | None
    settings: dict[str, Any]
    source: Shard | None = None  # whose final memory this one starts from

    @property
    def needs_embedder(self) -> bool:
        return _needs_embedder(self.method, self.questions)

    @property
    def most_parts(self) -> int:
        """How many workers can share it. Its questions must have nothing in common, not even a container."""
        spec = self.spec
        may_read_past = self.method.approach.learns or spec.approach.plugin is not None
        if may_read_past or spec.checkpoints or spec.solver.code == "provider":
            return 1
        return max(1, spec.size // _QUESTIONS_A_PART)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.settings)

    @property
    def answer_key(self) -> AnswerKey:
        return AnswerKey(self.questions, self.order, self.limit)


class Planner:
    def __init__(
        self, source: ConfigSource, environment: Mapping[str, str], limit: int | None = None
    ) -> None:
        self.source, self.config, self._environment = source, source.parse(), environment
        config = self.config
        self._limit = limit or config.limit
        data_dir = None if config.data_dir is None else source.base / config.data_dir
        with source.at("data_dir"):
            if data_dir and not os.path.isdir(data_dir):
                raise InputError(f"{data_dir} is not a folder.")
        self._prompts = Prompts(config.prompts, source, data_dir)
        self.models: list[Model] = []  # the config's, then curators and the embedder
        for index, entry in enumerate(config.models):
            self._add_model(entry, "models", index)
        self._require_distinct("models", (entry.title for entry in config.models))
        self.model_index = {entry.title: index for index, entry in enumerate(config.models)}
        self._require_distinct("tasks", (entry.title for entry in config.tasks))
        self.tasks = {
            entry.title: TaskQuestions(entry, index, source, config, data_dir)
            for index, entry in enumerate(config.tasks)
        }
        self._resolve_methods()
        is_provider = config.embedder.name not in ("local", "paper")
        self.embedder = self._add_model(config.embedder, "embedder") if is_provider else None
        with source.at("embedder"):
            if self.embedder is not None and self.models[self.embedder].wire != "openai":
                raise InputError("Anthropic's API has no embeddings: use `local` or another provider.")
        self._shards: dict[Slot, Shard] = {}

    def has_cell(self, task: str, model: str, approach: str) -> bool:
        known = task in self.tasks and model in self.model_index and approach in self.methods
        return known and self.methods[approach].applies_to(task, model)

    def shard(self, slot: Slot) -> Shard:
        if slot not in self._shards:
            with self.source.at("approaches", list(self.methods).index(slot.approach)):
                self._shards[slot] = self._plan(slot)
        return self._shards[slot]

    def require_key(self, index: int) -> None:
        with self.source.at():
            resolve_model(self.models[index].config, self._environment)

    @cached_property
    def embedder_identity(self) -> str:
        if self.embedder is None:
            from dcbench.retrieval import LocalEmbedder

            return LocalEmbedder.identity
        model = self.models[self.embedder]
        return f"{model.provider}/{model.model_id}" + (
            f" {digest(model.config.params)}" if model.config.params else ""
        )

    def _add_model(self, entry: ModelConfig, *where: str | int) -> int:
        with self.source.at(*where):
            self.models.append(resolve_model(entry, self._environment, need_key=False))
        return len(self.models) - 1

    def _require_distinct(self, key: str, titles: Iterable[str]) -> None:
        with self.source.at(key):
            for title, count in Counter(titles).items():
                if count > 1:
                    raise InputError(f"'{title}' is there {count} times. Give each a `label` of its own.")

    def _resolve_methods(self) -> None:
        methods, self._curators = [], {}
        for index, entry in enumerate(self.config.approaches):
            with self.source.at("approaches", index):
                methods.append(method := resolve_method(entry, self.source.base))
                _require_known("task", entry.only.task or [], self.tasks)
                _require_known("model", entry.only.model or [], self.model_index)
            if (curator := entry.curator) is not None:
                is_listed = curator.model_fields_set == {"name"} and curator.name in self.model_index
                self._curators[method.title] = (
                    self.model_index[curator.name]
                    if is_listed
                    else self._add_model(curator, "approaches", index, "curator")
                )
        self._require_distinct("approaches", (method.title for method in methods))
        self.methods = {method.title: method for method in methods}

    def _plan(self, slot: Slot) -> Shard:
        method, questions = self.methods[slot.approach], self.tasks[slot.task]
        approach, task = method.approach, questions.task
        order, source = Order(slot.seed, self.config.shuffle), None
        if method.entry.source is not None:
            source = self._source_of(slot, method.entry.source)
            order = _unseen(method, source, questions, order)
        limit = min(filter(None, (self._limit, questions.entry.limit)), default=None)
        learning, held_out = questions.rows(order, limit)
        generator, curator = self._model_uses(slot, method)
        code: CodeMode = self.config.code_execution if approach.code else "none"
        if code == "provider" and not self.models[generator.model].runs_code:
            raise InputError(
                f"`code_execution: provider` needs an OpenAI or Anthropic model, and {slot.model} is neither."
            )
        templates = self._prompts.for_approach(approach.templates, code)
        solver = SolverSettings(templates, code, self.config.code_rounds, approach.feedback)
        checkpoints = questions.checkpoints(len(learning))
        spec = ShardSpec(
            "",
            task,
            slot.seed,
            learning,
            held_out,
            checkpoints,
            method.spec,
            solver,
            generator,
            curator,
            method.first_memory,
        )
        settings = {
            "questions_digest": questions.order_digest(order.seed, order.shuffle),
            **({"dropped_questions": sorted(order.dropped)} if order.dropped else {}),
            **self._settings(spec, method, questions, source),
        }
        return Shard(slot, spec, method, questions, order, limit, settings, source)

    def _model_uses(self, slot: Slot, method: Method) -> tuple[ModelUse, ModelUse]:
        index = self.model_index[slot.model]
        generator = ModelUse(index, self.models[index].config.max_tokens)
        curator_index = self._curators.get(method.title, index)
        curator = self.models[curator_index].config
        has_own_cap = method.title in self._curators and "max_tokens" in curator.model_fields_set
        cap = method.entry.curator_max_tokens or (
            curator.max_tokens if has_own_cap else 2 * generator.max_tokens
        )
        return generator, ModelUse(curator_index, cap)

    def _settings(
        self, spec: ShardSpec, method: Method, questions: TaskQuestions, source: Shard | None
    ) -> dict[str, Any]:
        """Only what this approach can be affected by, so that an edit elsewhere costs nothing here."""
        approach, plugin, code = method.approach, method.spec.plugin, spec.solver.code
        settings: dict[str, Any] = {
            "seed": spec.seed,
            "layout_version": PROMPT_LAYOUT_VERSION,
            "instructions_digest": questions.instructions_digest,
            "prompts": {name: digest(text) for name, text in spec.solver.templates.items()},
            "model": self.models[spec.generator.model].identity(),
            "approach": {"name": method.spec.name, "version": approach.version, **method.options},
            "code": {"execution": code},
        }
        if plugin:
            settings["approach"]["source_digest"] = plugin.digest
        if code != "none":
            settings["code"]["rounds"] = spec.solver.code_rounds
        if code == "local":
            settings["code"] |= self.config.sandbox.model_dump(exclude={"confine"})
        if approach.curates:
            settings["curator"] = self.models[spec.curator.model].identity() | {
                "max_tokens": spec.curator.max_tokens
            }
        if approach.has_sheet:
            settings["first_sheet_digest"] = digest(method.first_memory)
        if _needs_embedder(method, questions):
            settings["embedder"] = self.embedder_identity
        if method.searches and questions.vectors is not None:
            settings["question_vectors_digest"] = questions.vectors_digest
        if approach.feedback != "none":
            settings |= questions.feedback_settings
        if source:
            # `reconcile` adds the source's id, as equal settings can belong to several samples.
            settings["source"] = {"settings": source.fingerprint, "questions": len(source.spec.order)}
        return settings

    def _source_of(self, slot: Slot, source: Source) -> Shard:
        task, model = source.task or slot.task, source.model or slot.model
        _require_known("task", [task], self.tasks)
        _require_known("model", [model], self.model_index)
        _require_known("approach", [source.approach], self.methods)
        approach = self.methods[source.approach].approach
        if not (approach.learns and approach.curates):
            raise InputError(f"{source.approach} writes no memory that could be frozen.")
        if not self.has_cell(task, model, source.approach):
            raise InputError(f"{source.approach} does not run on {task} with {model}: see its `only`.")
        return self.shard(Slot(task, model, source.approach, slot.seed))


def _needs_embedder(method: Method, questions: TaskQuestions) -> bool:
    has_its_vectors = method.searches and method.spec.plugin is None and questions.vectors is not None
    return method.approach.embeds and not has_its_vectors


def _require_known(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(unknown(kind, name, known))


def _unseen(method: Method, source: Shard, questions: TaskQuestions, order: Order) -> Order:
    learned = [source.spec.task.questions[row] for row in source.spec.order]
    seen = shared_questions(learned, questions.task.questions)
    learning, held_out = questions.rows(order)
    if seen and method.entry.seen == "refuse":
        raise InputError(
            f"{source.slot} learns from {len(seen)} of the questions of {questions.task.name}. "
            "Add `seen: drop` to leave them out, or choose other tasks and models with `only`."
        )
    if all(row in seen for row in learning):
        raise InputError(
            f"{source.slot} learns from every question of {questions.task.name}: leave it out with `only`."
        )
    return order._replace(dropped=frozenset(i for i, row in enumerate([*learning, *held_out]) if row in seen))
