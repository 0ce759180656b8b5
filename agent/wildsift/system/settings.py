"""Settings come from one TOML file, overridden by the environment and then by flags."""

import contextlib
import difflib
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from wildsift.core.errors import WildsiftError


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    base: Path = info.context or Path()
    return Path(os.path.abspath(base / path.expanduser()))


# A relative path in a config file means relative to that file.
SettingPath = Annotated[Path, AfterValidator(_beside_config)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


SettingsT = TypeVar("SettingsT", bound=Section)


def load_settings(
    kind: type[SettingsT], config: Path | None, flags: Mapping[str, object]
) -> SettingsT:
    """Flags have dotted keys, such as "broker.url"; one that is None was not given."""
    values = _read(config) if config else {}
    known = list(_keys(kind))
    for key, value in [*((key, _from_environment(key)) for key in known), *flags.items()]:
        if value is not None:
            _override(values, key, value.absolute() if isinstance(value, Path) else value)
    try:
        return kind.model_validate(values, context=config.parent if config else None)
    except ValidationError as error:
        raise WildsiftError(_explain(error, known)) from None  # Its text could quote a secret.


def _read(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise WildsiftError(f"Cannot read {config}: {error.strerror}. Check --config.") from error
    except ValueError as error:
        raise WildsiftError(f"{config} is not valid UTF-8 TOML: {error}.") from error


def _from_environment(key: str) -> object:
    """broker.url is WILDSIFT_BROKER_URL. A list is written as in TOML."""
    text = os.environ.get(f"WILDSIFT_{key.upper().replace('.', '_')}")
    if text and text.startswith('["'):
        with contextlib.suppress(ValueError):
            return tomllib.loads(f"list = {text}")["list"]
    return text or None


def _override(values: dict[str, Any], key: str, value: object) -> None:
    *sections, name = key.split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise WildsiftError(f"The setting {section} must be a [{section}] table.")
    values[name] = value


def _keys(kind: type[BaseModel]) -> Iterator[str]:
    """Every dotted key, with NAME standing for a table that the user names."""
    for name, field in kind.model_fields.items():
        yield name
        tables = [(name, field.annotation)]
        tables += [(f"{name}.NAME", inner) for inner in get_args(field.annotation)]
        for prefix, table in tables:
            if isinstance(table, type) and issubclass(table, BaseModel):
                yield from (f"{prefix}.{key}" for key in _keys(table))


def _explain(error: ValidationError, known: list[str]) -> str:
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        misplaced = [name for name in known if name.split(".")[-1] == problem["loc"][-1]]
        likely = misplaced or difflib.get_close_matches(key, known, n=1, cutoff=0)
        return f"Unknown setting {key}. Did you mean {likely[0]}?"
    message = problem["msg"].removeprefix("Value error, ")
    return f"Bad setting{f' {key}' if key else 's'}: {message}."
