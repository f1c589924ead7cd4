"""A benchmark's samples, and how they are summed up."""
import dataclasses
import math
import statistics


@dataclasses.dataclass(frozen=True)
class Goal:
    """For a row's median, or if it has a rival, for its advantage."""
    at_least: float = -math.inf
    at_most: float = math.inf

    def __str__(self) -> str:
        return (f"at least {number(self.at_least)}" if self.at_most == math.inf
                else f"at most {number(self.at_most)}")


def summarise(samples: list[float]) -> dict[str, float]:
    deciles = (samples if len(samples) == 1
               else statistics.quantiles(samples, n=10, method="inclusive"))
    return {"median": statistics.median(samples), "p10": deciles[0], "p90": deciles[-1],
            "max": max(samples)}


def describe(samples: list[float]) -> dict[str, object]:
    return dict(summarise(samples).items(), samples=samples)


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    title: str
    unit: str  # more is better if it ends in "/s"
    samples: list[float]
    goal: Goal | None = None
    slurm: list[float] | None = None

    @property
    def advantage(self) -> float | None:
        """How many times better Gridspan's median is than Slurm's. Below 1, it loses."""
        if self.slurm is None:
            return None
        own, rival = statistics.median(self.samples), statistics.median(self.slurm)
        better, worse = (own, rival) if self.unit.endswith("/s") else (rival, own)
        return better / worse if worse > 0 else None

    @property
    def met(self) -> bool | None:
        figure = self.advantage if self.slurm else statistics.median(self.samples)
        if self.goal is None or figure is None:
            return None
        return self.goal.at_least <= figure <= self.goal.at_most

    def to_json(self) -> dict[str, object]:
        return {"name": self.name, "title": self.title, "unit": self.unit,
                "gridspan": describe(self.samples), "slurm": self.slurm and describe(self.slurm),
                "advantage": self.advantage, "goal": self.goal and str(self.goal), "met": self.met}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def with_spread(samples: list[float] | None) -> str:
    if not samples:
        return "-"
    summary = summarise(samples)
    spread = f" ({number(summary['p10'])} to {number(summary['p90'])})"
    return number(summary["median"]) + (spread if len(samples) > 1 else "")


def print_table(rows: list[Row]) -> None:
    verdicts = {True: ": met", False: ": MISSED", None: ""}
    lines = [["MEASURE", "UNIT", "GRIDSPAN", "SLURM", "SAMPLES", "ADVANTAGE", "GOAL"]]
    lines += [[row.title, row.unit, with_spread(row.samples), with_spread(row.slurm),
               str(len(row.samples)), number(row.advantage) if row.advantage else "-",
               f"{row.goal or '-'}{verdicts[row.met]}"] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(line, "<<>>>><", widths))
        print("  ".join(cells).rstrip())
    print("\nMedians, with the 10th to 90th percentile.")
