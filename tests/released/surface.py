"""Print, as JSON, every public name, field, argument, command and flag that the installed version has."""

import inspect
import json
from importlib import import_module

import click

import bot
from bot.cli.main import main
from bot.settings import VARIABLES

CORE = ("brief", "case", "errors", "grade", "rubric", "verdict")
MODULES = ["bot.judges.protocol", "bot.settings", *(f"bot.core.{name}" for name in CORE)]


def parts(name, value):
    yield name
    if inspect.isfunction(value) or inspect.ismethod(value):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            is_keyword = parameter.kind is parameter.KEYWORD_ONLY
            yield f"{name}({parameter.name}=)" if is_keyword else f"{name}({position}: {parameter.name})"
    elif inspect.isclass(value):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:] if base.__module__.startswith("bot."))
        yield from (f"{name}.{field}" for field in getattr(value, "model_fields", ()))
        for member in vars(value):
            if not member.startswith(("_", "model_")):
                yield from parts(f"{name}.{member}", getattr(value, member))


def names():
    for name in bot.__all__:
        yield from parts(f"bot.{name}", getattr(bot, name))
    for module in map(import_module, MODULES):
        source = inspect.getsource(module)
        for name, value in vars(module).items():
            is_defined_here = any(f"\n{start}" in source for start in (f"class {name}", f"def {name}(", f"{name} = "))
            if is_defined_here and not name.startswith("_"):
                yield from parts(f"{module.__name__}.{name}", value)


def commands(prefix, command):
    yield prefix
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from (f"{prefix} {flag}" for flag in parameter.opts)
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(f"{prefix} {name}", command.get_command(None, name))


print(json.dumps(sorted({*names(), *commands("grader", main), *VARIABLES}), indent=0))  # noqa: T201
