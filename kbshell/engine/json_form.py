"""Values and records as data that `json.dumps` takes."""

from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from typing import Any


def json_value(value: Any) -> Any:
    """Dates become ISO text, sets sorted lists, and dataclasses objects."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, dict):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if is_dataclass(value):
        return {field.name: json_value(getattr(value, field.name)) for field in fields(value)}
    return value
