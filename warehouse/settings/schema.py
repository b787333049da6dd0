"""The schema of the settings. An omitted key is not stored, and gets its default in dbt."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from loaders.formatting import format_name_suggestion
from loaders.source import normalize_name


def _wrap_in_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _convert_to_strings(argument: Any) -> Any:
    """Return `argument` as a list with numbers converted to strings. A dict may hold numbers where a file has strings."""
    values = argument if isinstance(argument, list | tuple) else [argument]
    return [str(value) if isinstance(value, int | float) else value for value in values]


def _require_ascending(cuts: list[float]) -> list[float]:
    if cuts != sorted(set(cuts)):
        raise ValueError("the cuts must be strictly increasing")
    return cuts


def _deduplicate_names(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _reject_reserved_name(name: str) -> str:
    if name.lower() == "official":
        raise ValueError("this name is reserved for a survey's official plausible values")
    return name


def _normalize_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


CaseInsensitive = BeforeValidator(_normalize_case)
Name = Annotated[str, Field(min_length=1, max_length=200)]
LowercaseName = Annotated[Name, CaseInsensitive]
Names = Annotated[list[Name], BeforeValidator(_wrap_in_list)]
Values = Annotated[list[Name | None], BeforeValidator(_convert_to_strings), Field(min_length=1, max_length=1000)]
Model = Annotated[Literal["auto", "pcm", "gpcm", "3pl"], CaseInsensitive]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Cuts = Annotated[list[float], Field(min_length=1, max_length=100), AfterValidator(_require_ascending)]


class Section(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def normalize_keys(cls, section: Any) -> Any:
        """Return `section` with normalized keys. Raise ValueError for an unknown or duplicate key."""
        if not isinstance(section, dict):
            return section or {}
        keys = [normalize_name(str(key)) for key in section]
        for key in keys:
            if key not in cls.model_fields:
                raise ValueError(
                    f"the key {key} is unknown. {format_name_suggestion(key, cls.model_fields).rstrip('.')}"
                )
            if keys.count(key) > 1:
                raise ValueError(f"the key {key} occurs more than once")
        return dict(zip(keys, section.values(), strict=True))


class ProfileSettings(Section):
    model: Model | None = None
    omitted: Annotated[Literal["wrong", "dropped"], CaseInsensitive] | None = None
    max_missing: Count | None = None
    min_correct: Count | None = None
    min_errors: Count | None = None
    min_booklet_share: Annotated[float, Field(ge=0, le=1)] | None = None
    alpha: Annotated[float, Field(gt=0, lt=1)] | None = None
    exclude_items: Names | None = None
    group_by: Annotated[Names, Field(max_length=20)] | None = None
    assume_linear: bool | None = None
    cuts: dict[Annotated[Name, AfterValidator(normalize_name)], Cuts] | None = None


class GeneralProfileSettings(ProfileSettings):
    """The profile settings of all surveys, with overrides by survey."""

    surveys: dict[LowercaseName, ProfileSettings] | None = None


class SurveySection(Section):
    """The keys that typologies and scalings have in common."""

    survey: LowercaseName
    countries: Annotated[Names, Field(min_length=1)] | None = None


class TypologySettings(SurveySection):
    domains: (
        Annotated[
            list[LowercaseName],
            BeforeValidator(_wrap_in_list),
            AfterValidator(_deduplicate_names),
            Field(min_length=1, max_length=20),
        ]
        | None
    ) = None
    only: Annotated[dict[Name, Values], Field(max_length=20)] | None = None
    scaling: Name | None = None
    draw: Annotated[int, Field(ge=1, le=100)] | None = None
    weighted: bool | None = None
    k: Annotated[int, Field(ge=1, le=50)] | None = None
    max_k: Annotated[int, Field(ge=2, le=50)] | None = None
    variances: Annotated[Literal["equal", "free"], CaseInsensitive] | None = None
    bootstrap: Annotated[int, Field(ge=0, le=10_000)] | None = None
    describe_by: Names | None = None
    references: Names | None = None


class ScalingSettings(SurveySection):
    dimensions: Annotated[Name, AfterValidator(normalize_name)] | None = None
    model: Model | None = None
    anchored: bool | None = None
    conditioning: Names | None = None
    draws: Annotated[int, Field(ge=2, le=100)] | None = None
    mean: Annotated[float, Field(ge=-1e6, le=1e6)] | None = None
    sd: Annotated[float, Field(gt=0, le=1e6)] | None = None


class Settings(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    profiles: GeneralProfileSettings | None = None
    typologies: dict[Name, TypologySettings] | None = None
    scalings: dict[Annotated[Name, AfterValidator(_reject_reserved_name)], ScalingSettings] | None = None
