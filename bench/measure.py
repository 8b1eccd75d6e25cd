"""What the cases share: the registry, the timer and the rows that they give."""

import statistics
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    label: str
    value: float
    detail: str
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most

    def __str__(self) -> str:
        verdict = "missed" if self.missed else "met"
        target = "" if self.at_most is None else f"<= {self.at_most:g} {verdict}"
        return f"  {self.label:<34} {self.value:8.2f}  {target:<15} {self.detail}"


def ratio(label: str, seconds: float, baseline: float, at_most: float | None = None) -> Row:
    return Row(label, seconds / baseline, f"{seconds * 1e3:.1f} ms / {baseline * 1e3:.1f} ms",
               at_most)


@dataclass(frozen=True)
class Bench:
    weir: Path
    directory: Path  # empty at first; commands run in it
    rounds: int | None  # overrides each case's own number
    only: Sequence[str]  # the parts of a case that were asked for
    seconds: float | None  # overrides the length of each hunt

    def chosen(self, names: Collection[str]) -> list[str]:
        """Those of the names that were asked for, or all if none was."""
        return [name for name in names if name in self.only] or list(names)

    def compile(self, name: str, *libraries: str) -> Path:
        program = self.directory / name
        source = Path(__file__).with_name(f"{name}.c")
        subprocess.run(["cc", "-O2", source, "-o", program, *libraries], check=True)
        return program

    def medians(self, commands: Sequence[Command], rounds: int) -> list[float]:
        """Each command's median wall time, in seconds."""
        return [statistics.median(times) for times in self._samples(commands, rounds)]

    def pairs(self, label: str, command: Command, baseline: Command, rounds: int,
              at_most: float | None = None) -> Row:
        """The median ratio of runs made back to back, which a drifting machine moves least."""
        ours, theirs = self._samples([command, baseline], rounds)
        ratios = sorted(one / other for one, other in zip(ours, theirs))
        quarter = len(ratios) // 4
        return Row(label, statistics.median(ratios),
                   f"middle half {ratios[quarter]:.2f} to {ratios[-1 - quarter]:.2f}, "
                   f"of {statistics.median(theirs) * 1e3:.1f} ms", at_most)

    def _samples(self, commands: Sequence[Command], rounds: int) -> list[list[float]]:
        """Wall times, after a round that warms the caches.

        The commands take turns and the order rotates, so that drift falls on all alike.
        """
        samples: list[list[float]] = [[] for _ in commands]
        for number in range(1 + (self.rounds or rounds)):
            for turn in range(len(commands)):
                index = (number + turn) % len(commands)
                samples[index].append(self._time(commands[index]))
        return [times[1:] for times in samples]

    def _time(self, command: Command) -> float:
        started = time.perf_counter()
        subprocess.run(command, cwd=self.directory, stdin=subprocess.DEVNULL,
                       capture_output=True, check=True)
        return time.perf_counter() - started


Case = Callable[[Bench], Iterator[Row]]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    """Registers a case under the function's name. Its docstring is the heading."""
    CASES[function.__name__] = function
    return function
