"""uv's Python is built against a C library of 2014, and leaves out what that did not have."""

import ast
import re
from pathlib import Path

import occcam

# By module: what needs a newer glibc than 2.17, or newer kernel headers than go with it.
MISSING = {
    "fcntl": r"F_OFD_.*|F_(ADD|GET)_SEALS|F_SEAL_.*|FICLONE.*",
    "os": r"memfd_create|MFD_.*|pidfd_open|P_PIDFD|PIDFD_.*|getrandom|GRND_.*|copy_file_range"
    r"|O_TMPFILE|RWF_.*|CLONE_NEW(CGROUP|TIME)",
    "signal": r"pidfd_send_signal",
    "mmap": r"MADV_FREE|MAP_FIXED_NOREPLACE",
    "socket": r"TCP_NOTSENT_LOWAT|IPPROTO_MPTCP|IP_BIND_ADDRESS_NO_PORT|AF_VSOCK|SO_INCOMING_.*",
    "select": r"EPOLLEXCLUSIVE",
    "time": r"CLOCK_TAI",
}


def test_the_package_uses_none_of_it():
    used = set()
    for path in Path(occcam.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                used.add((node.value.id, node.attr))
            elif isinstance(node, ast.ImportFrom):
                used.update((node.module, each.name) for each in node.names)
    assert ("fcntl", "flock") in used
    assert not [
        (module, name) for module, name in used if re.fullmatch(MISSING.get(module, ""), name)
    ]
