"""A `server.json`, in any version of its schema. All of it is a stranger's text."""

import re
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_snake

from mcpctl.config.mistakes import validated
from mcpctl.errors import Invalid
from mcpctl.formats.text import UNSAFE_CHARACTER
from mcpctl.formats.values import Table

_GENERIC_WORDS = ("mcp", "server", "com", "io", "dev", "org", "net", "ai", "app")


def _as_text(value: Any) -> Any:
    """Publishers write a default such as 8080 or true without its quotes."""
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, str):
        return UNSAFE_CHARACTER.sub(" ", value)
    return value


Text = Annotated[str, BeforeValidator(_as_text)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _in_snake_case(cls, data: Any) -> Any:
        """Older schemas have that, and newer ones camel case."""
        return {to_snake(k): v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Input(_Part):
    """An argument, a variable or a header. Or one of the `{variables}` in the value of such."""

    name: Text = ""
    type: Text = ""
    description: Text = ""
    value: Text | None = None  # Fixed by the publisher.
    value_hint: Text = ""
    default: Text | None = None
    placeholder: Text = ""
    choices: list[Text] = []
    format: Text = "string"
    is_required: bool = Field(default=False, validation_alias=AliasChoices("is_required", "required"))
    is_secret: bool = Field(default=False, validation_alias=AliasChoices("is_secret", "secret"))
    is_repeated: bool = False
    variables: dict[Text, "Input"] = {}

    @model_validator(mode="after")
    def _with_its_value_apart(self) -> "Input":
        """Some publishers write `--root={root}` or `--root=` for the name."""
        name, sign, value = self.name.partition("=")
        is_joined = sign and name.startswith("-") and (not value or "{" in value)
        return self.model_copy(update={"name": name, "value": value or self.value}) if is_joined else self

    @property
    def is_named(self) -> bool:
        return self.type == "named" or (not self.type and bool(self.name))

    @property
    def may_be_a_switch(self) -> bool:
        """Many publishers name a switch without saying that it is boolean."""
        says_more = self.value_hint or self.placeholder or self.choices or "format" in self.model_fields_set
        return self.is_named and self.value is None and (self.format == "boolean" or not says_more)


class Remote(_Part):
    type: Text = Field(default="stdio", validation_alias=AliasChoices("type", "transport_type"))
    url: Text = ""
    headers: list[Input] = []
    variables: dict[Text, Input] = {}


class Published(_Part):
    """One package."""

    registry_type: Text = Field(default="", validation_alias=AliasChoices("registry_type", "registry_name"))
    registry_base_url: Text = ""
    identifier: Text = Field(default="", validation_alias=AliasChoices("identifier", "name"))
    version: Text = ""
    transport: Remote = Remote()
    runtime_arguments: list[Input] = []
    package_arguments: list[Input] = []
    environment_variables: list[Input] = []

    @property
    def kind(self) -> str:
        return "oci" if self.registry_type == "docker" else self.registry_type


class ServerJson(_Part):
    name: Text
    description: Text = ""
    version: Text = ""
    packages: list[Published] = []
    remotes: list[Remote] = []


def read_server_json(data: Table, label: str) -> ServerJson:
    """A registry's answer, which has it under `server`, will do too."""
    server, problems = validated(ServerJson, data["server"] if isinstance(data.get("server"), dict) else data)
    if server is None:
        raise Invalid(f"{label} is not a valid server.json: {problems[0]}")
    return server


def words_in(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def short_name(name: str) -> str:
    """`playwright` for io.github.microsoft/playwright-mcp, and `stripe` for com.stripe/mcp."""
    publisher, _, own = name.removeprefix("io.github.").rpartition("/")
    words = [word for word in words_in(own) if word not in _GENERIC_WORDS[:2]]
    return "-".join(words or [word for word in words_in(publisher) if word not in _GENERIC_WORDS]) or "server"
