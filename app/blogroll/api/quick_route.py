"""A faster way into the routes that are called most."""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from blogroll.storage.values import Id


class QuickRoute(APIRoute):
    """Reads the query of a `GET` in one validation. FastAPI's own way costs more than a cached answer.

    It applies to an async endpoint that takes `request`, ids from the path, and a model named `asked`.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        model = get_type_hints(self.endpoint).get("asked")
        if self.methods != {"GET"} or model is None:
            return super().get_route_handler()
        fields = model.model_json_schema()["properties"]
        lists = {name for name, field in fields.items() if _may_be_list(field)}
        path_ids = TypeAdapter(dict[str, Id])

        async def handle(request: Request) -> Response:
            query: dict[str, Any] = {}
            for name, value in parse_qsl(request.scope["query_string"].decode(errors="replace")):
                if name in lists:
                    query.setdefault(name, []).append(value)
                else:
                    query[name] = value
            try:
                ids, asked = path_ids.validate_python(request.path_params), model.model_validate(query)
            except ValidationError as error:
                faults = [{**fault, "loc": ("query", *fault["loc"])} for fault in error.errors()]
                raise RequestValidationError(faults) from None
            return await self.endpoint(request=request, asked=asked, **ids)

        return handle


def _may_be_list(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "array" or any(map(_may_be_list, schema.get("anyOf", ())))
