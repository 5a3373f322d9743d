"""Reading a config, and saying where in it something is wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from dcbench.errors import InputError, unknown
from dcbench.planning.config import SweepConfig

Where = Sequence[str | int]
_LARGEST_TEXT_BYTES = 10_000_000
_MOST_VALUES = 1_000_000
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")


def read_text(path: Path) -> str:
    """A config, prompt or sheet."""
    try:
        if path.stat().st_size > _LARGEST_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {_LARGEST_TEXT_BYTES // 10**6} MB.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        beside = [
            file.name for file in path.parent.glob("*") if file.suffix == path.suffix and file.is_file()
        ]
        raise InputError(f"{path} does not exist: {unknown('file', path.name, beside)}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: save it as UTF-8.") from None


@dataclass
class ConfigSource:
    """A config's content, with what is needed to resolve its paths and to point at its lines."""

    data: Mapping[str, Any]
    base: Path
    name: str = "config"
    root: yaml.Node | None = field(default=None, repr=False)

    def parse(self) -> SweepConfig:
        with self.at():
            return SweepConfig.model_validate(dict(self.data))

    @contextmanager
    def at(self, *where: str | int) -> Iterator[None]:
        """Put this place in front of any complaint about input."""
        try:
            yield
        except ValidationError as invalid:
            raise _PlacedError(
                "\n".join(self._describe(error, where) for error in invalid.errors()[:10])
            ) from None
        except _PlacedError:
            raise
        except InputError as error:
            raise _PlacedError(f"{self._place(where)}: {error}") from error

    def _describe(self, error: Mapping[str, Any], where: Where) -> str:
        place, message = self._place([*where, *error["loc"]]), error["msg"].removeprefix("Value error, ")
        if error["type"] == "literal_error":
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{place}: {unknown('value', error['input'], choices)}"
        # Text is not repeated, as it could be a key that was pasted in the wrong place.
        shown = f" (got {error['input']})" if isinstance(error["input"], int | float) else ""
        return f"{place}: {message}{shown}"

    def _place(self, where: Where) -> str:
        node, line = self.root, ""
        for step in where:
            if (node := _child(node, step)) is None:
                break
            line = f", line {node.start_mark.line + 1}"
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in where).lstrip(".")
        return f"{self.name}{line}{', ' if path else ''}{path}"


class _PlacedError(InputError):
    pass


def read_config(path: Path) -> ConfigSource:
    text = read_text(path)
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        if root and _count_values(root, {}) > _MOST_VALUES:
            raise InputError(f"{path} has over {_MOST_VALUES:,} values, once its aliases are written out.")
        data = yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: this is not valid YAML: {error.problem}.") from None
    except (
        yaml.YAMLError,
        ValueError,
        KeyError,
        AttributeError,
        RecursionError,
    ) as error:  # as for `!!bool x`
        raise InputError(f"{path}: this is not valid YAML: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected a mapping with `tasks`, `models` and `approaches`.")
    return ConfigSource(data, path.parent, str(path), root)


def _count_values(node: yaml.Node, counted: dict[yaml.Node, int]) -> int:
    if isinstance(node, yaml.ScalarNode):
        return 1
    if node not in counted:
        children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        counted[node] = 1 + sum(_count_values(child, counted) for child in children)
    return counted[node]


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win in silence, and reads escapes that no file can hold."""

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        if found := _NOT_TEXT.search(text):
            raise yaml.MarkedYAMLError(problem=f"{found[0]!a} is no character", problem_mark=node.start_mark)
        return text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _child(node: yaml.Node | None, step: str | int) -> yaml.Node | None:
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step]  # type: ignore[no-any-return]
    if isinstance(node, yaml.MappingNode):
        return next((value for key, value in node.value if key.value == step), None)
    return None
