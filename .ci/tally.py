"""Prints "N passed, N failed" for JUnit files. One that is missing counts as a failure."""
import argparse
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--passed", type=int, default=0, help="further checks that passed")
    parser.add_argument("--failed", type=int, default=0, help="further checks that failed")
    options = parser.parse_args()

    counts = Counter(passed=options.passed, failed=options.failed)
    for file in options.files:
        if file.exists():
            counts.update(outcome(case) for case in ElementTree.parse(file).iter("testcase"))
        else:
            counts["failed"] += 1
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")


if __name__ == "__main__":
    main()
