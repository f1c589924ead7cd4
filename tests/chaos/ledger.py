"""What the jobs' scripts wrote about themselves. job.sh appends each line with one write."""
import dataclasses
import threading
from pathlib import Path

COULD_NOT_WRITE = 74  # the status of a script that met a full disk


@dataclasses.dataclass
class Run:
    nonce: str
    began: float
    name: str
    job_id: str
    attempt: int
    site: str
    pid: int
    ended: float | None = None
    status: int | None = None


class Ledger:
    def __init__(self, path: Path) -> None:
        path.touch()
        path.chmod(0o666)
        self.path, self.offset = path, 0
        self.by_nonce: dict[str, Run] = {}
        self.lock = threading.Lock()

    def runs(self) -> list[Run]:
        """All so far, in the order of their starts."""
        with self.lock, self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self.offset += len(line)
                self.take(*line.decode().split())
            return list(self.by_nonce.values())

    def take(self, mark: str, nonce: str, at: str, *rest: str) -> None:
        if mark == "start":
            name, job_id, attempt, site, pid = rest
            self.by_nonce[nonce] = Run(nonce, float(at), name, job_id, int(attempt), site, int(pid))
        else:
            self.by_nonce[nonce].ended, self.by_nonce[nonce].status = float(at), int(rest[0])
