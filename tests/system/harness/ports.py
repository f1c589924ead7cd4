"""Ports that no other test takes, in this run or another.

They lie below the kernel's range for outgoing connections and the range from which `grid up`
chooses. A block is held by an abstract socket, which ends with its process.
"""
import random
import socket

BLOCK = 50


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def reserve():
    """Returns the first of BLOCK free ports, and the socket that holds them until it is closed."""
    starts = list(range(10000, 20000, BLOCK))
    random.SystemRandom().shuffle(starts)
    holder = socket.socket(socket.AF_UNIX)
    for first in starts:
        if any(listening(port) for port in range(first, first + BLOCK)):
            continue
        try:
            holder.bind(f"\0gridspan-test-ports-{first}")
        except OSError:
            continue
        return first, holder
    raise AssertionError("no block of ports is free")
