"""What the OpenAPI document cannot learn from the routes: the key, and the shape of failures."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from blogroll.api.problems import MEDIA_TYPE, Problem

DESCRIPTION = """Which blogs a user should follow, and which tags a post should get.

Press **Authorize** and paste the API key: `BLOGROLL_API_KEY`, or the file `api_key` in the service's home.
"""


def describe(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        document = get_openapi(
            title=app.title, version=app.version, description=DESCRIPTION, routes=app.routes
        )
        components = document["components"]
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        for unused in ("HTTPValidationError", "ValidationError"):
            del components["schemas"][unused]
        scheme = {"type": "http", "scheme": "bearer", "description": "The API key, or a browser token."}
        components["securitySchemes"] = {"bearer": scheme}
        document["security"] = [{"bearer": []}]
        content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        # The server itself answers, in plain text, what is not HTTP, or has a URL of over 64 KB.
        failures = {
            "400": {"description": "The request cannot be read.", "content": {**content, "text/plain": {}}},
            "4XX": {"description": "The request is at fault.", "content": content},
            "503": {"description": "Try again later.", "content": content},
        }
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"] |= failures
        app.openapi_schema = document
    return app.openapi_schema
