"""Turns the OpenAPI description on standard input into the console's routes or types."""

import json
import sys
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
SCALARS = {"string": "string", "boolean": "boolean", "integer": "number", "number": "number"}


def type_of(schema: Json) -> str:
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if choices := schema.get("allOf") or schema.get("oneOf"):
        return " | ".join(map(type_of, choices))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if schema.get("type") == "array":
        return f"Array<{type_of(schema['items'])}>"
    if "properties" in schema:
        return "{ " + "; ".join(members(schema)) + " }" if schema["properties"] else "object"
    if values := schema.get("additionalProperties"):
        return f"Record<string, {type_of(values if isinstance(values, dict) else {})}>"
    return SCALARS.get(schema.get("type", ""), "unknown")


def members(schema: Json) -> Iterator[str]:
    for name, field in schema["properties"].items():
        key = name if name.isidentifier() else json.dumps(name)
        yield f"{key}{'' if name in schema.get('required', []) else '?'}: {type_of(field)}"


def operations(description: Json) -> list[tuple[str, str, Json]]:
    found = [(method, path, it) for path, methods in description["paths"].items() for method, it in methods.items()]
    return sorted(found, key=lambda entry: str(entry[2]["operationId"]))


def content_type(holder: Json) -> str:
    return type_of(next(iter(holder["content"].values()))["schema"])


def types(description: Json) -> Iterator[str]:
    for name, schema in description["components"]["schemas"].items():
        if schema.get("properties"):
            yield f"export interface {name} {{"
            yield from (f"  {member};" for member in members(schema))
            yield "}"
        else:
            yield f"export type {name} = {type_of(schema)};"
    yield "export interface Calls {"
    for _, _, operation in operations(description):
        parameters = operation["parameters"]
        properties = {parameter["name"]: parameter["schema"] for parameter in parameters}
        request = type_of({"properties": properties, "required": [it["name"] for it in parameters if it["required"]]})
        if "requestBody" in operation:
            request += f" & {content_type(operation['requestBody'])}"
        yield f"  {operation['operationId']}: {{"
        yield f"    request: {request};"
        yield f"    reply: {content_type(operation['responses']['200'])};"
        yield "  };"
    yield "}"


def routes(description: Json) -> Iterator[str]:
    yield "export const routes = {"
    for method, path, operation in operations(description):
        yield f'  {operation["operationId"]}: {{ method: "{method.upper()}", path: "{path}" }},'
    yield "};"


if __name__ == "__main__":
    print("\n".join({"types": types, "routes": routes}[sys.argv[1]](json.load(sys.stdin))))
