"""The few facts that the rules for the config need. `validate` loads no client for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Concatenate, ParamSpec, TypeVar

from mcpctl.policy import pitfalls
from mcpctl.policy.env_files import EnvFiles
from mcpctl.state.state import State
from mcpctl.store import git

P = ParamSpec("P")
T = TypeVar("T")


def remembered(ask: Callable[P, T]) -> Callable[Concatenate["ConfigFacts", P], T]:
    return lambda facts, /, *given, **named: facts.state.disk.remembered(ask, *given, **named)


@dataclass(frozen=True, eq=False)
class ConfigFacts:
    state: State

    @cached_property
    def env_files(self) -> EnvFiles:
        return EnvFiles(self.state, self.state.disk.remembered)

    holds_a_command_line = remembered(pitfalls.holds_a_command_line)
    is_tracked = remembered(git.is_tracked)
