"""server.py pbs|lsf FOLDER PORT: the daemon of a stand-in, on loopback.

It believes what a command says of its user, so it is for tests alone, and runs no job as root. It
keeps its state in FOLDER, and may be killed and started again."""
import contextlib
import os
import pickle
import select
import socket
import sys
import time
import traceback
from pathlib import Path

from engine import Call, Engine, Reply
from lsf import Lsf
from pbs import Pbs


def receive(connection: socket.socket) -> Call | None:
    data = b""
    while more := connection.recv(1 << 16):
        data += more
        count, *words = os.fsdecode(data).split("\0")
        if words and len(words) > int(count):
            return Call(words[0], int(words[1]), words[2], words[3], words[4], words[5:-1])
    return None


def answer(engine: Engine, call: Call) -> Reply:
    """Times are in the caller's zone, which is far from UTC unless it names one."""
    os.environ["TZ"] = call.zone or "XYZ-9"
    time.tzset()
    try:
        return Reply(0, "", getattr(engine, "admin" if call.name == "standin" else call.name)(call))
    except Reply as reply:
        return reply
    except Exception:
        traceback.print_exc()
        return Reply(99, traceback.format_exc())


def serve(engine: Engine, listener: socket.socket, state: Path) -> None:
    saved = b""

    def advance() -> None:
        nonlocal saved
        engine.tick()
        if (now := pickle.dumps(engine)) != saved:
            state.with_suffix(".new").write_bytes(saved := now)
            state.with_suffix(".new").rename(state)

    while True:
        advance()
        if not select.select([listener], [], [], 0.1 if engine.unfinished() else 1)[0]:
            continue
        with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
            if call := receive(connection):
                reply = answer(engine, call)
                advance()
                stderr = reply.stderr + "\n" * bool(reply.stderr)
                connection.sendall(os.fsencode(f"{reply.status}\0{reply.stdout}\0{stderr}\0"))


def main() -> None:
    dialect, folder, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    state = folder / "state"
    engine = pickle.loads(state.read_bytes()) if state.exists() else (
        Pbs(folder) if dialect == "pbs" else Lsf(folder))
    serve(engine, socket.create_server(("127.0.0.1", port)), state)


if __name__ == "__main__":
    main()
