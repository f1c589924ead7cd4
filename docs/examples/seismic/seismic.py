#!/usr/bin/env python3
"""A small 2-D reflection survey: synthetic shots, normal-moveout correction, and a stack.

    seismic.py generate FOLDER FIRST LAST   writes FOLDER/shot-NNN.raw
    seismic.py correct FOLDER SHOT          writes shot-NNN.nmo here
    seismic.py stack                        sums the shot-*.nmo here into stack.f32 and stack.pgm

A gather is RECEIVERS traces of SAMPLES little-endian floats. The last two steps use only
arithmetic that IEEE 754 defines exactly, in a fixed order, so every machine gives the same bytes.
"""
import math
import random
import struct
import sys
from pathlib import Path

RECEIVERS, SAMPLES = 24, 300
SPACING = 50.0  # metres between shots, and between receivers
INTERVAL = 0.004  # seconds between samples
FREQUENCY = 25.0  # Hz, the wavelet's peak
NOISE = 0.4  # against reflections of about 1
MAX_STRETCH = 1.5  # samples that the correction stretches more are muted
FAULT = 700.0  # metres along the line; beyond it the two deeper layers lie lower
TRACE = struct.Struct(f"<{SAMPLES}f")

Trace = list[float]


def velocity(time: float) -> float:
    """The root-mean-square velocity down to a vertical two-way time, in m/s."""
    return 1800.0 + 900.0 * time


def arrival(time: float, receiver: int) -> float:
    """When the reflection from a vertical two-way time reaches a receiver, counted from 0."""
    delay = (receiver + 1) * SPACING / velocity(time)
    return math.sqrt(time * time + delay * delay)


def midpoint(shot: int, receiver: int) -> int:
    """In half spacings along the line."""
    return 2 * shot + receiver + 1


def reflectors(position: float) -> list[tuple[float, float]]:
    """Vertical two-way times and amplitudes."""
    throw = 0.048 if position > FAULT else 0.0
    return [(0.3, 1.0), (0.6 + throw, 0.9), (0.9 + throw, 0.8)]


def ricker(time: float) -> float:
    square = (math.pi * FREQUENCY * time) ** 2
    return (1 - 2 * square) * math.exp(-square)


def write(path: Path, traces: list[Trace]) -> None:
    path.write_bytes(b"".join(TRACE.pack(*trace) for trace in traces))


def read_gather(path: Path) -> list[Trace]:
    data = path.read_bytes()
    if len(data) != RECEIVERS * TRACE.size:
        sys.exit(f"{path} has {len(data)} bytes, not {RECEIVERS * TRACE.size}")
    return [list(trace) for trace in TRACE.iter_unpack(data)]


def record(shot: int, receiver: int, noise: random.Random) -> Trace:
    events = [(arrival(time, receiver), amplitude)
              for time, amplitude in reflectors(midpoint(shot, receiver) * SPACING / 2)]
    return [noise.gauss(0, NOISE) + sum(amplitude * ricker(sample * INTERVAL - time)
                                        for time, amplitude in events)
            for sample in range(SAMPLES)]


def generate(folder: Path, first: int, last: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for shot in range(first, last + 1):
        noise = random.Random(shot)
        write(folder / f"shot-{shot:03}.raw",
              [record(shot, receiver, noise) for receiver in range(RECEIVERS)])


def flatten(trace: Trace, receiver: int) -> Trace:
    """Moves each sample to its vertical time. A muted one is 0."""
    flat = [0.0] * SAMPLES
    for sample in range(1, SAMPLES):
        source = arrival(sample * INTERVAL, receiver) / INTERVAL
        below = int(source)
        if below + 1 < SAMPLES and source <= sample * MAX_STRETCH:
            flat[sample] = trace[below] + (source - below) * (trace[below + 1] - trace[below])
    return flat


def correct(folder: Path, shot: int) -> None:
    gather = read_gather(folder / f"shot-{shot:03}.raw")
    write(Path(f"shot-{shot:03}.nmo"),
          [flatten(trace, receiver) for receiver, trace in enumerate(gather)])


def average(traces: list[Trace]) -> Trace:
    return [math.fsum(values) / max(sum(value != 0 for value in values), 1)
            for values in zip(*traces)]


def picks(trace: Trace) -> list[float]:
    """The times of the strongest sample in each layer's window."""
    windows = [range(start, start + 50) for start in (50, 125, 200)]
    return [max(window, key=trace.__getitem__) * INTERVAL for window in windows]


def stack() -> None:
    paths = sorted(Path().glob("shot-*.nmo"))
    bins: dict[int, list[Trace]] = {}
    for path in paths:
        for receiver, trace in enumerate(read_gather(path)):
            bins.setdefault(midpoint(int(path.stem[5:]), receiver), []).append(trace)
    if not bins:
        sys.exit("there is no shot-*.nmo here")
    section = {place: average(bins[place]) for place in sorted(bins)}
    write(Path("stack.f32"), list(section.values()))
    Path("stack.pgm").write_bytes(b"P5 %d %d 255\n" % (len(section), SAMPLES) + bytes(
        min(max(round(128 - 110 * value), 0), 255)
        for row in zip(*section.values()) for value in row))
    print(f"{len(paths)} shots, {len(section)} midpoints")
    for place in sorted(section.keys() & {24, 32}):
        times = " ".join(f"{time:.3f}" for time in picks(section[place]))
        print(f"reflectors at {place * SPACING / 2:.0f} m: {times} s")


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["generate"] and len(arguments) == 4:
        generate(Path(arguments[1]), int(arguments[2]), int(arguments[3]))
    elif arguments[:1] == ["correct"] and len(arguments) == 3:
        correct(Path(arguments[1]), int(arguments[2]))
    elif arguments == ["stack"]:
        stack()
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
