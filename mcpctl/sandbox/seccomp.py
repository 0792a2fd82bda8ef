"""The system calls that lead out of every namespace, as a filter for the kernel.

A unix socket takes connections even where it is mounted read-only, and an abstract one needs no file at all.
"""

import errno
import struct
from typing import NamedTuple


class _Machine(NamedTuple):
    audit_id: int
    socket: int
    socketpair: int
    keyrings: tuple[int, ...]  # add_key, request_key and keyctl.


MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": _Machine(0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP = 425  # It opens sockets by itself.
_X32 = 0x40000000  # Calls from here on are the same ones under other numbers.
_FAMILIES = (2, 10, 16)  # IPv4, IPv6 and netlink.
_CONNECTED_TYPES = (1, 5)  # Stream and seqpacket. A pair of datagram sockets can send to any address.

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # Offsets in the kernel's record.
_ALLOW, _REFUSE, _LACK = 0x7FFF0000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> list[bytes]:
    return [struct.pack("HBBI", code, skip_if_so, skip_if_not, value)]


def _when(test: int, value: int, steps: list[bytes]) -> list[bytes]:
    return _step(test, value, 0, len(steps)) + steps


def _only(values: tuple[int, ...]) -> list[bytes]:
    allowing = [step for value in values for step in _when(_IF_EQUAL, value, _step(_RETURN, _ALLOW))]
    return allowing + _step(_RETURN, _REFUSE)


def filter_for(name: str) -> bytes:
    machine, lack = MACHINES[name], _step(_RETURN, _LACK)
    families = _step(_LOAD, _FIRST_ARGUMENT) + _only(_FAMILIES)
    types = _step(_LOAD, _SECOND_ARGUMENT) + _step(_AND, 0xF) + _only(_CONNECTED_TYPES)
    calls = [
        *_step(_LOAD, _NUMBER),
        *_when(_IF_AT_LEAST, _X32, lack),
        *(step for call in (_IO_URING_SETUP, *machine.keyrings) for step in _when(_IF_EQUAL, call, lack)),
        *_when(_IF_EQUAL, machine.socket, families),
        *_when(_IF_EQUAL, machine.socketpair, types),
        *_step(_RETURN, _ALLOW),
    ]
    return b"".join(_step(_LOAD, _MACHINE) + _when(_IF_EQUAL, machine.audit_id, calls) + lack)
