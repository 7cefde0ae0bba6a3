"""Holds the GitHub double to GitHub's own descriptions of its REST and GraphQL APIs."""

import json
from functools import cache

from tests.support import tools

_FILLERS = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": []}


def _packages():
    return tools.npm("@octokit/openapi@20.0.0", "@octokit/graphql-schema@15.26.0") / "@octokit"


@cache
def description():
    text = (_packages() / "openapi/generated/api.github.com.json").read_text()
    return json.loads(text, object_hook=_with_null_as_a_type)


@cache
def graphql_schema():
    import graphql

    introspection = json.loads((_packages() / "graphql-schema/schema.json").read_text())
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


class Operation:
    def __init__(self, method, template):
        self._spec = description()["paths"][template][method.lower()]

    def check_request(self, request):
        parameters = [_resolved(each) for each in self._spec.get("parameters", ())]
        known = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        for name, value in request.query.items():
            assert name in known, f"GitHub has no parameter `{name}` here"
            _validate(int(value) if known[name]["type"] == "integer" else value, known[name])
        if request.content:
            schema = self._spec["requestBody"]["content"]["application/json"]["schema"]
            _validate(request.json, schema)
            assert set(request.json) <= set(schema["properties"]), f"unknown fields in {set(request.json)}"

    def reply(self, status, body):
        """The body, with what GitHub always sends and Earnest never reads filled in."""
        content = _resolved(self._spec["responses"][str(status)]).get("content")
        if not content:
            return body
        schema = content["application/json"]["schema"]
        whole = _completed(body, schema)
        _validate(whole, schema)
        return whole


def _with_null_as_a_type(node):
    """OpenAPI 3.0 says `nullable`, which JSON Schema does not know."""
    if node.get("nullable") is True and isinstance(node.get("type"), str):
        node["type"] = [node["type"], "null"]
        if "enum" in node:
            node["enum"].append(None)
    return node


def _resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return _resolved(description()["components"][section][name])


def _validate(value, schema):
    import jsonschema

    validator = jsonschema.Draft4Validator({**schema, "components": description()["components"]})
    problems = [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]
    assert not problems, problems


def _completed(value, schema):
    schema = _resolved(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        shapes = [each for each in map(_resolved, choices) if "properties" in each]
        return _completed(value, shapes[0]) if isinstance(value, dict) else value
    if isinstance(value, list):
        return [_completed(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    fields = schema["properties"]
    assert set(value) <= set(fields), f"GitHub sends no {set(value) - set(fields)} here"
    missing = {name: _filler(fields[name]) for name in schema.get("required", ()) if name not in value}
    return missing | {name: _completed(each, fields[name]) for name, each in value.items()}


def _filler(schema):
    schema = _resolved(schema)
    if isinstance(schema.get("type"), list):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return _FILLERS[schema["type"]] if schema.get("type") in _FILLERS else _completed({}, schema)
