"""Holds replies against docs/openapi.yaml. A field that the document lacks is a fault too."""
import functools
import re

import yaml

from .basics import ROOT

TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict,
         "number": float}


@functools.cache
def document():
    return yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)


def operations():
    """Maps (METHOD, path) to its description."""
    return {(method.upper(), path): operation for path, item in document()["paths"].items()
            for method, operation in item.items() if method != "parameters"}


def resolve(item):
    if "$ref" in item:
        return resolve(functools.reduce(dict.get, item["$ref"].split("/")[1:], document()))
    if "allOf" in item:
        parts = [resolve(part) for part in item["allOf"]]
        return {"type": "object", "nullable": item.get("nullable"),
                "required": [n for part in parts for n in part.get("required", [])],
                "properties": {n: s for part in parts for n, s in part["properties"].items()}}
    return item


def alternatives(schema):
    if "anyOf" not in schema:
        return [schema]
    return [one for part in schema["anyOf"] for one in alternatives(part)]


def check_value(value, schema, where):
    schema = resolve(schema)
    if value is None:
        assert schema.get("nullable"), f"{where} is null"
        return
    if "anyOf" in schema:
        schema = next(one for one in alternatives(schema) if type(value) is TYPES[one["type"]])
    assert type(value) is TYPES[schema["type"]], f"{where} is no {schema['type']}: {value!r}"
    assert value in schema.get("enum", [value]), f"{where} is {value!r}"
    if schema.get("format") == "date-time":
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", value), f"{where}: {value}"
    if isinstance(value, list):
        for item in value:
            check_value(item, schema["items"], f"{where}[]")
    if isinstance(value, dict):
        assert set(schema.get("required", [])) <= set(value), f"{where} lacks fields: {value}"
        for name, item in value.items():
            inner = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
            assert inner, f"{where}.{name} is not documented"
            if inner is not True:
                check_value(item, inner, f"{where}.{name}")


def check_reply(method, pattern, reply):
    responses = operations()[method, pattern]["responses"]
    content = resolve(responses["200" if reply.status == 200 else "default"])["content"]
    assert reply.headers["Content-Type"] in content
    if reply.headers["Content-Type"] == "application/json":
        check_value(reply.json, content["application/json"]["schema"], f"{method} {pattern}")
