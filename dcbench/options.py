"""The base of every block of options in a config file."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from dcbench.errors import unknown


class Options(BaseModel):
    """Frozen, and refuses an unknown key by naming the nearest valid one."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, use_attribute_docstrings=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in valid:
                    raise ValueError(unknown("key", key, valid))
        return data


class Entry(Options):
    """An item of a list: a bare name, or a mapping with `name` and options."""

    name: str
    label: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @property
    def title(self) -> str:
        """What tables call this entry."""
        return self.label or self.name
