"""Turns pydantic's findings into one message with the place and the likely fix."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from swarmfit.contracts.errors import InputError, suggest

Typed = TypeVar("Typed", bound=BaseModel)


def validate(kind: type[Typed], values: Mapping[str, Any], place: str = "", also: Iterable[str] = ()) -> Typed:
    """`values` as a `kind`. `place` is their path in the scenario, and `also` names other keys that are valid there."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = error.errors(include_url=False)
    # A misspelt key explains a missing one, and the deepest finding is the union member that the user meant.
    problem = max(problems, key=lambda found: (found["type"] == "extra_forbidden", len(found["loc"])))
    path = _path(problem["loc"], values, problem["type"] == "missing")
    where = ".".join([place, *path] if place else path)
    if problem["type"] == "extra_forbidden":
        known = [*_keys(kind, path[:-1]), *(also if len(path) == 1 else ())]
        fix = suggest(path[-1], known) if known else "This plugin has no options."
        raise InputError(f"{where}: unknown key. {fix}")
    if problem["type"] == "missing":
        raise InputError(f"{where}: this key is required. Add it.")
    if problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{where}: {message}." if where else f"{message}.")
    alike = [found["msg"] for found in problems if _path(found["loc"], values, False) == path]
    wanted = ", or ".join(dict.fromkeys(message.removeprefix("Input should be ") for message in alike))
    raise InputError(f"{where}: {problem['input']!r:.80} is not valid here. Expected: {wanted}.")


def _path(location: tuple[int | str, ...], values: Any, missing: bool) -> list[str]:
    """The location without the names of union members, which the user never typed."""
    path = []
    for step in location:
        if (isinstance(values, Mapping) and step in values) or (isinstance(values, list) and isinstance(step, int)):
            values = values[step]  # type: ignore[index]
            path.append(str(step))
    return [*path, str(location[-1])] if missing else path


def mentions(annotation: Any) -> list[type[BaseModel]]:
    """The pydantic models that a type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in mentions(argument)]


def _keys(kind: type[BaseModel], path: list[str]) -> list[str]:
    models = [kind]
    for step in path:
        if fields := [model.model_fields[step] for model in models if step in model.model_fields]:
            models = [model for field in fields for model in mentions(field.annotation)]
    return [key for model in models for key in model.model_fields]
