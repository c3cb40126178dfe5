"""The command and the Python that give a result again. Each keyword is the option of the same name."""

import shlex
from collections.abc import Mapping
from typing import Any

from fraccore.data import Origin, Result
from fraccore.jobs import JOBS

_UNNAMED = (Origin("FILE"),)


def command_line(result: Result) -> str:
    origins = result.origins or _UNNAMED
    files = [f"./{origin.file}" if origin.file.startswith("-") else origin.file for origin in origins]
    keywords = {name: value for origin in origins for name, value in origin.reading.items()}
    keywords |= {**result.settings, "joint": len(origins) > 1}
    options = [word for name, value in keywords.items() for word in _option(name.replace("_", "-"), value)]
    return shlex.join(["fraccore", result.job, *files, *options])


def python_lines(result: Result) -> str:
    job = JOBS[result.job]
    reads = [f"fraccore.{job.reader}({one.file!r}{_keywords(one.reading)})" for one in result.origins or _UNNAMED]
    data = reads[0] if len(reads) == 1 else "[\n" + "".join(f"    {read},\n" for read in reads) + "]"
    fit = f"fraccore.{job.verb}(data{_keywords(result.settings)})"
    return f"import fraccore\n\ndata = {data}\nresult = {fit}\nprint(result)\n"


def _option(name: str, value: Any) -> list[str]:
    if value is None or isinstance(value, bool):
        return [f"--{name}"] if value else []
    if isinstance(value, Mapping):
        values = [f"{key}={_text(entry)}" for key, entry in value.items()]
    elif isinstance(value, list | tuple) and all(isinstance(entry, str) for entry in value):
        values = list(value)
    else:
        values = [_text(value)]
    return [word for text in values for word in ([f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text])]


def _text(value: Any) -> str:
    return ":".join("" if end is None else str(end) for end in value) if isinstance(value, list | tuple) else str(value)


def _keywords(keywords: Mapping[str, Any]) -> str:
    # A saved fit comes from anywhere, so even the names are not trusted to be code.
    return "".join(f", {name}={_literal(value)!r}" for name, value in keywords.items() if name.isidentifier())


def _literal(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(name): _literal(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(_literal, value))
    return value if value is None or type(value) in (bool, int, float) else str(value)
