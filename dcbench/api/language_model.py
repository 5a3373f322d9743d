"""The reference implementation's `LanguageModel`, on dcbench's clients, approaches and sandbox."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from dcbench.api.background import Background
from dcbench.api.direct import Direct, DirectEffects
from dcbench.api.model_names import with_provider
from dcbench.api.reference_step import ReferenceStep
from dcbench.code_blocks import EXECUTE_FLAG
from dcbench.errors import DcbenchError, InputError
from dcbench.planning.config_file import ConfigSource
from dcbench.providers.contract import Message, Request
from dcbench.providers.keys import read_environment
from dcbench.providers.models import Model
from dcbench.questions import Question
from dcbench.solver import CodeMode, Solver, SolverSettings

Prompt = str | Sequence[Mapping[str, str]]


class LanguageModel:
    """`options` are a model's options in a config. Unlike a `Learner`, it has no folder or budget."""

    def __init__(
        self, model_name: str, extra_api_params: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        self.model_name = model_name
        self.history: list[dict[str, str]] = []  # of `chat`
        params = {**options.get("params", {}), **(extra_api_params or {})}
        name = model_name if options.get("base_url") else with_provider(model_name)
        source = ConfigSource({**options, "name": name, "params": params}, Path.cwd(), "LanguageModel")
        self._direct = Direct(source, read_environment(source.base))
        self._background = Background(self, self._direct.close)

    def generate(
        self,
        history: Prompt,
        temperature: float | None = None,
        max_tokens: int | None = None,
        *,
        max_depth_num_rounds: int = 3,
        allow_code_execution: bool = True,
        code_execution_flag: str = EXECUTE_FLAG,
        use_code_interpreter: bool = False,
        **params: Any,
    ) -> str:
        """The reply to a prompt or a list of messages. `params` go to the provider as they are."""
        *earlier, last = _messages(history)
        model = self._direct.model(temperature, max_tokens, params)
        code = self._code_mode(model, allow_code_execution, use_code_interpreter)
        settings = SolverSettings({}, code, max_depth_num_rounds, code_flag=code_execution_flag)
        effects = DirectEffects(self._direct, model, max_depth_num_rounds, earlier)
        attempt = self._background.run(lambda: Solver(Question(0, ""), settings, effects).attempt(last))
        if attempt.status == "overflow":
            raise DcbenchError(f"the prompt is too long for {model.title}.")
        return attempt.output

    def chat(self, message: str, **settings: Any) -> str:
        """Add a turn to `history`. It takes the settings of `generate`, and runs no code unless asked to."""
        asked = {"role": "user", "content": message}
        settings.setdefault("allow_code_execution", False)
        reply = self.generate([*self.history, asked], **settings)
        self.history += [asked, {"role": "assistant", "content": reply}]
        return reply

    def clear_history(self) -> None:
        self.history = []

    def stream(
        self, history: Prompt, temperature: float | None = None, max_tokens: int | None = None, **params: Any
    ) -> Iterator[str]:
        """The reply's text as it arrives. No code is run."""
        model = self._direct.model(temperature, max_tokens, params)
        chunks = self._direct.stream(model, Request(tuple(_messages(history)), model.config.max_tokens))

        async def next_chunk() -> str | None:
            return await anext(chunks, None)

        return iter(lambda: self._background.run(next_chunk), None)

    def advanced_generate(
        self,
        approach_name: str,
        input_txt: str,
        cheatsheet: str | None = None,
        generator_template: str | None = None,
        cheatsheet_template: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_num_rounds: int = 1,
        allow_code_execution: bool = True,
        code_execution_flag: str = EXECUTE_FLAG,
        add_previous_answers_to_cheatsheet: bool = True,
        original_input_corpus: Sequence[str] | None = None,
        original_input_embeddings: ArrayLike | None = None,
        generator_outputs_so_far: Sequence[str] | None = None,
        retrieve_top_k: int = 3,
        use_code_interpreter: bool = False,
    ) -> dict[str, Any]:
        """One question by one approach. The last row of the embeddings is this question's."""
        step = ReferenceStep(
            approach_name,
            input_txt,
            cheatsheet,
            generator_template,
            cheatsheet_template,
            max_num_rounds,
            add_previous_answers_to_cheatsheet,
            original_input_corpus,
            original_input_embeddings,
            generator_outputs_so_far,
            retrieve_top_k,
        )
        model = self._direct.model(temperature, max_tokens, {})
        code = self._code_mode(model, allow_code_execution, use_code_interpreter)
        settings = SolverSettings(
            step.templates(code, code_execution_flag), code, code_flag=code_execution_flag
        )
        return self._background.run(lambda: step.run(settings, DirectEffects(self._direct, model)))

    def close(self) -> None:
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _code_mode(self, model: Model, local: bool, at_provider: bool) -> CodeMode:
        if at_provider and not model.runs_code:
            raise InputError(f"use_code_interpreter needs an OpenAI or Anthropic model, not {model.title}.")
        if local and not at_provider:
            self._background.run(self._direct.check_sandbox)
        return "provider" if at_provider else "local" if local else "none"


def _messages(prompt: Prompt) -> list[Message]:
    turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    if not turns:
        raise InputError("there is no message to reply to.")
    messages = []
    for number, turn in enumerate(turns):
        match turn:
            case {"role": "system" | "user" | "assistant" as role, "content": str(content)}:
                messages.append(Message(role, (content,)))
            case _:
                raise InputError(
                    f"message {number} needs a `role` (system, user or assistant) and text as `content`."
                )
    return messages
