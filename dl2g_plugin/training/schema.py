"""Checking options against typed sections, with errors that name the key and suggest the right one."""

import os
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from inspect import Parameter, signature
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from dl2g_plugin.errors import InputError

Location = Annotated[str, AfterValidator(os.path.expanduser)]


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message about an unknown name."""
    close = get_close_matches(str(word), names := sorted(known), 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"


def require_known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise InputError(f"{what} {name!r}; {suggestion(name, known)}")


def require_unquoted(function: Any, arguments: Mapping[str, Any], where: str) -> None:
    """A quoted "false" would count as true, and a quoted number fail far from its cause."""
    parameters = signature(function).parameters
    for key, value in arguments.items():
        if isinstance(value, str) and key in parameters and isinstance(default := parameters[key].default, int | float):
            kind = "true or false" if isinstance(default, bool) else "a number"
            raise InputError(f"{where}:{key} must be {kind} without quotes, not {value!r}")


class Section(BaseModel):
    """A part of an option file in which an unknown key is an error."""

    model_config = ConfigDict(protected_namespaces=(), coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config.get("extra") != "allow":
            require_known(values, cls.model_fields, "unknown key")
        return {} if values is None else values

    @classmethod
    def check(cls, values: Any, where: str) -> dict[str, Any]:
        """`values` with the defaults filled in, or an `InputError` that names the first fault."""
        try:
            return cls.model_validate(values).model_dump()
        except ValidationError as error:
            fault = error.errors()[0]
            parts = (where, ":".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
            raise InputError(": ".join(filter(None, parts))) from None


class Typed(Section):
    """A class by name, with its own arguments."""

    model_config = ConfigDict(extra="allow")
    type: str


def construct(table: Mapping[str, Any], options: dict[str, Any], where: str, *args: Any) -> Any:
    """Call the entry of `table` that `options["type"]` names, with the other options as arguments."""
    name, arguments = options["type"], {key: value for key, value in options.items() if key != "type"}
    require_known([name], table, f"{where}: unknown type")
    parameters = signature(table[name]).parameters
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
        require_known(arguments, parameters, f"{where}: {name} has no argument")
    require_unquoted(table[name], arguments, where)
    try:
        return table[name](*args, **arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: {error}") from error


def entries(registry: Any) -> dict[str, Any]:
    """A BasicSR registry as a table. BasicSR files some of its own classes under a suffix."""
    return {name.removesuffix("_basicsr"): entry for name, entry in registry}
