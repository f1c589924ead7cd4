"""A benchmark's samples, and how they are summed up."""
import dataclasses
import statistics


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str
    samples: list[float]
    goal: float | None = None  # the median should be below this

    def summary(self) -> dict[str, float]:
        deciles = statistics.quantiles(self.samples, n=10, method="inclusive")
        return {"median": statistics.median(self.samples), "p10": deciles[0], "p90": deciles[-1],
                "max": max(self.samples)}

    def to_json(self) -> dict[str, object]:
        return {**dataclasses.asdict(self), **self.summary()}

    def verdict(self) -> str:
        if self.goal is None:
            return "-"
        return f"under {self.goal:g}: {'met' if self.summary()['median'] < self.goal else 'MISSED'}"


def print_table(rows: list[Row]) -> None:
    lines = [["MEASURE", "UNIT", "MEDIAN", "P10", "P90", "MAX", "SAMPLES", "GOAL"]]
    lines += [[row.title, row.unit, *(f"{value:.2f}" for value in row.summary().values()),
               str(len(row.samples)), row.verdict()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(line, "<<>>>>><", widths))
        print("  ".join(cells).rstrip())
