"""Writes the reference pages from the code: `make docs`.

The pages are committed, so that the manual can be read without building it.
"""

import inspect
import re
import sys
import textwrap
import tomllib
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from docstring_parser import DocstringStyle, parse
from typer.main import get_command

import greenview
from greenview.cli.main import app
from greenview.db.views import public_view
from greenview.measures import EVERY_LEVEL, MEASURES
from greenview.options import JobOptions

ROOT = Path(__file__).resolve().parent.parent
JOB_OPTIONS = JobOptions.__annotations__


def _page(title: str, source: str, parts: Iterable[str]) -> str:
    note = f"<!-- `make docs` writes this page. To change it, edit {source}. -->"
    return "\n\n".join(filter(None, (f"# {title}", note, *parts))) + "\n"


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    names = list(header)
    everything = [names, ["---"] * len(names), *lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in everything) if lines else ""


def _as_code(text: str) -> str:
    """Help is plain text, in which a flag has no backticks."""
    return re.sub(r"`([^`]*)`|(--[a-z][a-z0-9-]*)", r"`\1\2`", text)


def commands() -> str:
    root = get_command(app)
    introduction = _paragraph(
        "`greenview --help` lists the commands, and `greenview --version` prints the version. "
        "Every command also takes `--help`. Results go to standard output, and messages to "
        "standard error."
    )
    parts = [introduction]
    panels: dict[str, list[Any]] = {}
    for command in root.commands.values():
        panels.setdefault(command.rich_help_panel, []).append(command)
    for panel, members in panels.items():
        parts.append(f"## {panel}")
        parts += (part for command in members for part in _command(command, "greenview"))
    parts += _job_options(root.commands["run"])
    return _page("Commands", "the help texts in greenview/cli and greenview/options.py", parts)


def _command(command: Any, prefix: str) -> Iterator[str]:
    name = f"{prefix} {command.name}"
    if hasattr(command, "commands"):
        for member in command.commands.values():
            yield from _command(member, name)
        return
    shown = [each for each in command.params if not each.hidden]
    takes_job_options = JOB_OPTIONS.keys() <= {each.name for each in shown}
    own = [each for each in shown if not (takes_job_options and each.name in JOB_OPTIONS)]
    arguments = [_value(each) for each in own if each.param_type_name == "argument"]
    options = ["[OPTIONS]"] if len(arguments) < len(shown) else []
    yield f"### {name}"
    yield from (_paragraph(_as_code(text)) for text in command.help.split("\n\n"))
    yield f"```text\n{' '.join([name, *arguments, *options])}\n```"
    yield _parameters(command, own)
    if takes_job_options:
        yield "It also takes all the [job options](#job-options)."


def _job_options(run: Any) -> Iterator[str]:
    yield "## Job options"
    yield _paragraph(
        "These options define a job. Each is also a key of a "
        "[job file](../jobs.md#describe-the-job), and a keyword argument in Python."
    )
    options = [each for each in run.params if each.name in JOB_OPTIONS]
    for panel in dict.fromkeys(each.rich_help_panel for each in options):
        yield f"### {panel}"
        yield _parameters(run, [each for each in options if each.rich_help_panel == panel])


def _parameters(command: Any, parameters: list[Any]) -> str:
    rows = []
    for each in parameters:
        meaning = _as_code(each.help or "")
        if each.param_type_name == "argument":
            rows.append([f"`{_value(each)}`", meaning])
            continue
        first, *others = _choices(command, each) or ["" if each.is_flag else _value(each)]
        spellings = [f"{flag} {first}".strip() for flag in (*each.opts, *each.secondary_opts)]
        written = " or ".join(f"`{spelling}`" for spelling in (*spellings, *others))
        rows.append([written, f"{meaning} {_default(each)}"])
    return _table(["Argument or option", "Meaning"], rows)


def _value(parameter: Any) -> str:
    return parameter.metavar or parameter.name.upper()


def _choices(command: Any, parameter: Any) -> list[str]:
    if "|" in (parameter.metavar or ""):
        return list(parameter.metavar.split("|"))
    hint = get_type_hints(inspect.unwrap(command.callback))[parameter.name]
    for kind in (hint, *get_args(hint)):
        if get_origin(kind) is Literal:
            return list(get_args(kind))
        if isinstance(kind, type) and issubclass(kind, Enum):
            return [member.value for member in kind]
    return []


def _default(option: Any) -> str:
    if option.required:
        return "Required."
    if isinstance(option.show_default, str):
        return f"Default: {_as_code(option.show_default)}."
    if option.secondary_opts and option.default is not None:
        return f"Default: `{(option.opts if option.default else option.secondary_opts)[0]}`."
    if option.is_flag or option.default in (None, (), []):
        return ""
    return f"Default: `{option.default}`."


def functions() -> str:
    introduction = _paragraph(
        "These are the functions of the `greenview` package. [Python](../python.md) shows them in "
        "use, and `help()` gives the same text as this page."
    )
    public = (getattr(greenview, name) for name in sorted(greenview.__all__))
    parts = (part for each in public if inspect.isfunction(each) for part in _function(each))
    return _page("Python functions", "the docstrings in greenview/api", [introduction, *parts])


def _function(function: Any) -> Iterator[str]:
    about = parse(inspect.getdoc(function) or "", DocstringStyle.GOOGLE)
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = f"greenview.{function.__name__}{inspect.Signature(bare)}"
    yield f"## {function.__name__}"
    yield f"```text\n{textwrap.fill(call, 88, subsequent_indent='    ')}\n```"
    yield about.short_description or ""
    yield about.long_description or ""
    meanings = {each.arg_name: each.description or "" for each in about.params}
    as_for_run = function is not greenview.run and JOB_OPTIONS.keys() <= meanings.keys()
    own = [name for name in meanings if not (as_for_run and name in JOB_OPTIONS)]
    yield _table(["Parameter", "Meaning"], ([f"`{name}`", meanings[name]] for name in own))
    if as_for_run:
        yield "The other parameters are the job's options, as for [`run`](#run)."
    if about.returns:
        yield _paragraph(f"**Returns:** {about.returns.description}")
    for error in about.raises:
        yield _paragraph(f"**Raises** `{error.type_name}`: {error.description}")


def columns() -> str:
    words = tomllib.loads((ROOT / "docs/reference/columns.toml").read_text(encoding="utf-8"))
    levels: dict[str, list[str]] = {}
    for level in EVERY_LEVEL:
        for name in public_view(level).c.keys():  # noqa: SIM118
            levels.setdefault(name, []).append(level)
    if undescribed := levels.keys() ^ {*(each.name for each in MEASURES), *words["labels"]}:
        sys.exit(f"The views and docs/reference/columns.toml disagree about {sorted(undescribed)}.")

    def where(name: str) -> str:
        return "all" if len(levels[name]) == len(EVERY_LEVEL) else ", ".join(levels[name])

    measures = ([f"`{each.name}`", where(each.name), each.unit, each.meaning] for each in MEASURES)
    labels = ([f"`{name}`", where(name), text] for name, text in words["labels"].items())
    changes = ([f"`{name}`", text] for name, text in words["comparisons"].items())
    parts = [
        words["introduction"].strip(),
        "## Measures",
        _table(["Column", "Levels", "Unit", "Meaning"], measures),
        "## Other columns",
        _table(["Column", "Levels", "Meaning"], labels),
        "## Comparisons",
        "These are the columns of [`compare`](../compare.md).",
        _table(["Column", "Meaning"], changes),
    ]
    return _page("Columns", "greenview/measures.py or docs/reference/columns.toml", parts)


REFERENCE = {
    "docs/reference/cli.md": commands,
    "docs/reference/api.md": functions,
    "docs/reference/columns.md": columns,
}

if __name__ == "__main__":
    for name, write in REFERENCE.items():
        (ROOT / name).write_text(write(), encoding="utf-8", newline="\n")
