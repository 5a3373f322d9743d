"""A file's text, with Unix line ends."""

from pathlib import Path

from dcbench.errors import InputError


def read_text(path: Path, encoding: str = "utf-8") -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"{path}: unknown encoding '{encoding}'. Try utf-8, utf-16 or cp1252.") from error
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = before.count(b"\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text. Save the file as UTF-8. For a task's `path`, "
            "you can instead set `encoding`, such as cp1252 (Excel's CSV) or utf-16 (Excel's Unicode text)."
        ) from error
