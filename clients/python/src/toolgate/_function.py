"""The decorator: a function's signature as a schema, and its arguments to and from JSON."""

import functools
import inspect
import json
from collections.abc import Callable, Collection
from types import SimpleNamespace
from typing import Any, NotRequired, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ._guard import Guard, Run
from ._loop import Work, background


def decorate(
    guard: Guard,
    function: Callable[..., Any],
    name: str,
    hidden: Collection[str],
    on_edit: Callable[[Any, str], Any] | None,
) -> Callable[..., Any]:
    lazy_work = f"toolgate cannot guard {name}: a generator does its work after it has returned"
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(lazy_work)
    signature = _Signature(function, name, hidden)

    def clear(given: dict[str, Any]) -> Work[Run]:
        return guard.clear(name, inspect.getdoc(function), signature.schema, signature.to_json(given))

    def noted(result: Any, run: Run) -> Any:
        if run.edit_note and on_edit:
            return on_edit(result, run.edit_note)
        return run.with_note(result) if isinstance(result, str) else result

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        given = signature.by_name(args, kwargs)
        with background.wait(clear(given)) as run:
            result = signature.call(given, run.arguments)
            if inspect.iscoroutine(result):
                result.close()
                raise TypeError(f"{name} did not run: it is async, so put the guard directly above its `async def`")
            # Another decorator can hide a generator function.
            if inspect.isgenerator(result) or inspect.isasyncgen(result):
                raise TypeError(lazy_work)
            run.record(result)
        return noted(result, run)

    @functools.wraps(function)
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        given = signature.by_name(args, kwargs)
        async with await background.wait_async(clear(given)) as run:
            result = await signature.call(given, run.arguments)
            run.record(result)
        return noted(result, run)

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return guarded_async if is_async else guarded


class _Signature:
    def __init__(self, function: Callable[..., Any], name: str, hidden: Collection[str]) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        if unknown := set(hidden) - set(parameters):
            raise TypeError(f"{name} has no parameter {', '.join(sorted(unknown))}")
        self._hidden = {*hidden, *({"self", "cls"} & set(list(parameters)[:1]))}
        self._named = {key: each for key, each in parameters.items() if each.kind is not each.VAR_KEYWORD}

        shown = {key: each for key, each in self._named.items() if key not in self._hidden}
        if any(isinstance(each.default, FieldInfo) for each in shown.values()):
            raise TypeError(f"{name} has a Field as a default: write it as `amount: Annotated[int, Field(…)] = 5`")
        rest = {key: each for key, each in parameters.items() if key not in self._named}
        typed = (each for each in (shown | rest).values() if each.annotation is not each.empty)
        annotations = {each.name: each.annotation for each in typed}
        scope = getattr(inspect.unwrap(function), "__globals__", {})
        hints = get_type_hints(SimpleNamespace(__annotations__=annotations), scope, include_extras=True)
        fields = {key: _field(each, hints.get(key, Any)) for key, each in shown.items()}
        config = ConfigDict(extra="allow" if rest else "forbid")
        others = next(({"extra_items": hints[key]} for key in rest if key in hints), {})
        try:
            arguments = TypedDict(name, fields, **others)  # type: ignore[misc]
            self._adapter: TypeAdapter[Any] = TypeAdapter(with_config(config)(arguments))
            self.schema = self._adapter.json_schema()
        except PydanticUserError as error:
            raise TypeError(f"a parameter of {name} has no JSON Schema: name it in `hidden`") from error
        if aliased := set(fields) - set(self.schema["properties"]):
            raise TypeError(f"{name} is called by its parameters' own names, so {min(aliased)} cannot have an alias")

    def by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        # Missing and unknown names are left for the gate, which has a message for the model.
        return dict(**self._signature.bind_partial(*args).arguments, **kwargs)

    def to_json(self, given: dict[str, Any]) -> dict[str, Any]:
        return {key: to_jsonable_python(value) for key, value in given.items() if key not in self._hidden}

    def call(self, given: dict[str, Any], final: dict[str, Any]) -> Any:
        # The caller's own objects are passed on wherever they are, at this moment, what the gate cleared.
        now = self.to_json(given)
        values = {key: given[key] for key in now if key in final and _same(now[key], final[key])}
        if len(values) < len(final):
            if lossy := (self._lossy(given, now) & set(final)) - set(values):
                raise ValueError(f"nothing ran: {min(lossy)} has parts that JSON leaves out, so it cannot be changed")
            values = self._adapter.validate_json(json.dumps(final)) | values
        values = {key: value for key, value in values.items() if key not in self._hidden}
        values |= {key: value for key, value in given.items() if key in self._hidden}

        bound = self._signature.bind_partial()
        bound.arguments.update({key: values.pop(key) for key in self._named if key in values})
        bound.apply_defaults()
        return self._function(*bound.args, **bound.kwargs, **values)

    def _lossy(self, given: dict[str, Any], sent: dict[str, Any]) -> set[str]:
        """The arguments that cannot be made again from their JSON, such as a model that holds a secret."""
        try:
            original = self._adapter.validate_python({key: given[key] for key in sent})
            remade = self._adapter.validate_json(json.dumps(sent))
        except ValidationError:
            # They were invalid as they were given, so they are a model's plain JSON.
            return set()
        return {key for key in original if original[key] != remade[key]}


def _field(parameter: inspect.Parameter, hint: Any) -> Any:
    if parameter.kind is parameter.VAR_POSITIONAL:
        return NotRequired[list[hint]]
    return hint if parameter.default is parameter.empty else NotRequired[hint]


def _same(one: object, other: object) -> bool:
    # As text, since to Python 1 equals True.
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
