"""What the run borrows from the system tests, which are not typed."""
import importlib
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

harness: Any = importlib.import_module("harness")
sanitizer: Any = importlib.import_module("harness.sanitizer")
support: Any = importlib.import_module("site_support")
psycopg2: Any = importlib.import_module("psycopg2")

Json = dict[str, Any]
