"""Checks an event against a table of what OCSF 1.5.0 requires of the classes that gatelatch writes.

The schema is by the OCSF contributors (github.com/ocsf/ocsf-schema, Apache-2.0). A model
transcribed the table's names, types, enums and constraints from it, and from the bindings of
mcm/typescript-ocsf. Most optional attributes are left out, so it refuses more than the schema does.
"""

import functools
import ipaddress
import json
from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[1] / "data/ocsf-1.5.0.json"
TYPES = {
    "object": lambda value: isinstance(value, dict),
    "string_t": lambda value: isinstance(value, str),
    "boolean_t": lambda value: isinstance(value, bool),
    "integer_t": lambda value: type(value) is int and abs(value) < 2**31,
    "long_t": lambda value: type(value) is int,
    "timestamp_t": lambda value: type(value) is int and value > 10**12,
    "port_t": lambda value: type(value) is int and 0 <= value < 2**16,
    "ip_t": ipaddress.ip_address,
}


@functools.cache
def schema():
    return json.loads(SCHEMA.read_text())


def check_object(value, attributes, at_least_one):
    required = {name for name, each in attributes.items() if each.get("requirement")}
    assert required <= value.keys() <= attributes.keys(), value
    assert not at_least_one or value.keys() & set(at_least_one), value
    for name, member in value.items():
        attribute = attributes[name]
        assert isinstance(member, list) == attribute.get("is_array", False), name
        for item in member if isinstance(member, list) else [member]:
            if inner := schema()["objects"].get(attribute["type"]):
                check_object(item, inner["attributes"], inner.get("at_least_one"))
            else:
                assert TYPES[attribute["type"]](item), (name, item)
        if "enum" in attribute:
            caption = attribute["enum"][str(member)]
            assert member == 99 or value.get(attribute["sibling"], caption) == caption, value


def check(event):
    """Returns the name of its class."""
    name, kind = next(item for item in schema()["classes"].items()
                      if item[1]["uid"] == event["class_uid"])
    attributes = dict(schema()["base"])
    for profile in event["metadata"]["profiles"]:
        attributes |= schema()["profiles"][profile]
    check_object(event, attributes | kind["attributes"], kind.get("at_least_one"))
    assert event["metadata"]["version"] == schema()["version"]
    assert event["category_uid"] == kind["category_uid"]
    assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
    return name
