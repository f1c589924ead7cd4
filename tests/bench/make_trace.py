"""Writes docs/examples/generated.swf to stdout: a week of invented jobs for 64 CPUs."""
import random

JOBS, USERS, WEEK_S = 600, 12, 7 * 86400
LIMITS_S = (600, 3600, 4 * 3600, 12 * 3600)


def main() -> None:
    draw = random.Random(1)
    habits = [(draw.randrange(5), draw.choice(LIMITS_S)) for _ in range(USERS)]
    print("; Invented by tests/bench/make_trace.py, for a site of 64 CPUs. No real machine ran it.")
    for number, submit in enumerate(sorted(draw.randrange(WEEK_S) for _ in range(JOBS)), 1):
        user = min(draw.randrange(USERS), draw.randrange(USERS))
        width, limit = habits[user]
        cpus, run = 2 ** (width + draw.randrange(3)), 1 + int(limit * draw.random() ** 2)
        print(number, submit, -1, run, cpus, -1, -1, cpus, limit, -1, 1, user + 1, *[-1] * 6)


if __name__ == "__main__":
    main()
