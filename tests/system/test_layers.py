"""That includes run only in the direction of the table of folders in docs/architecture.md."""
import re

from harness import ROOT

# A folder may also include whatever those that it uses may. A file is in the longest that fits.
USES = {
    "common": [],
    "common/script": ["common"],
    "security": ["common"],
    "info-service": ["common"],
    "adapters": ["common"],
    "gateway": ["adapters", "security", "gateway/runner"],
    "gateway/helper": ["adapters", "security"],
    "gateway/runner": [],
    "cli": ["security", "common/script"],
    "portal": [],
    "metasched/engine": ["info-service"],
    "metasched/policies": ["common"],
    "metasched/value": ["common"],
    "metasched/templates": ["common"],
    "metasched/sim": ["metasched/engine", "metasched/policies", "metasched/value"],
    "metasched/store": ["info-service", "metasched/value"],
    "metasched/scheduler": ["metasched/store", "metasched/engine", "metasched/policies"],
    "metasched/notifications": ["metasched/store"],
    "metasched/api": ["metasched/notifications", "metasched/templates", "security",
                      "common/script", "portal"],
    "metasched": ["metasched/api", "metasched/scheduler", "metasched/sim"],
}
# Headers that need nothing linked, and who may include them besides.
CONTRACTS = {
    "metasched/policies": {"metasched/engine/policy.h"},
    "gateway/helper": {"gateway/runner/layout.h"},
    "gateway/runner": {"adapters/suspend_signal.h", "common/front_ends.h", "common/signal_names.h"},
}


def folder_of(path):
    return max((folder for folder in USES if path.startswith(f"{folder}/")), key=len)


def reach(folder):
    return {folder}.union(*map(reach, USES[folder]))


def may_include(path, header):
    folder = folder_of(path)
    return folder_of(header) in reach(folder) or header in CONTRACTS.get(folder, ())


def test_no_file_includes_against_the_direction():
    includes = [(str(path.relative_to(ROOT)), header)
                for top in USES if "/" not in top for path in (ROOT / top).rglob("*.[ch]")
                for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE)]
    assert {folder_of(path) for path, _ in includes} >= USES.keys() - {"portal"}
    assert [pair for pair in includes if not may_include(*pair)] == []
    assert not may_include("metasched/engine/engine.c", "metasched/store/store.h")
