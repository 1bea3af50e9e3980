"""The report of a campaign or of one program, as typed values."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Failure:
    """One cause for which a rule is broken."""

    rule: str
    cause: str
    backend: str
    message: str
    program: str = field(repr=False)  # the shortest that shows it
    ops: int
    cases: int
    file: Path | None  # where the program is saved
    replay: str  # a shell command that shows it again
    reason: str | None  # why it is accepted, if it is known
    script: str | None = field(repr=False)  # Python that shows it without memspace
    script_reproduces: bool | None
    script_note: str  # why there is no script, or why it does not reproduce
    script_file: Path | None
    via: str | None  # the spelling of the op to blame
    type: str | None

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> "Failure":
        plain = ("rule", "cause", "backend", "message", "program", "ops", "cases", "replay")
        return cls(
            **{key: json[key] for key in plain},
            file=Path(json["file"]) if json["file"] else None,
            reason=json.get("reason"),
            script=json.get("script") or None,
            script_reproduces=json.get("script_reproduces"),
            script_note=json.get("script_note") or "",
            script_file=Path(json["script_file"]) if json.get("script_file") else None,
            via=json.get("via") or None,
            type=json.get("type") or None,
        )

    def __str__(self) -> str:
        """With the script, and with the program unless the script is known to show it."""
        parts = [f"{self.backend} breaks {self.cause}: {self.message}"]
        if self.program and not (self.script and self.script_reproduces):
            heading = ("#", "|", "topology", "schedule ")
            steps = [line for line in self.program.splitlines() if not line.startswith(heading)]
            parts.append(textwrap.indent("\n".join(steps).strip("\n"), "    "))
        if self.script:
            parts.append(self.script.rstrip())
        notes = {"note": self.script_note, "script": self.script_file, "replay": self.replay}
        if self.script and self.script_reproduces is False and not self.script_note:
            notes["note"] = "the script does not reproduce it"
        parts.append("\n".join(f"{key}: {value}" for key, value in notes.items() if value))
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Rule:
    """What came of one rule."""

    id: str
    exercised: int
    why_not: str | None  # if it was never exercised
    emulated: bool  # the backend only emulates what the rule is about
    failures: tuple[Failure, ...]
    known_failures: tuple[Failure, ...]


@dataclass(frozen=True, repr=False)
class Report:
    """It is true if it passed, so `assert memspace.check(...)` is a whole test."""

    backend: str
    library_version: str | None
    passed: bool
    problem: str | None  # why the run is no whole check: it stopped early, or checked nothing
    seed: int
    cases: int
    ops: int
    seconds: float
    remarks: tuple[str, ...]
    rules: Mapping[str, Rule]
    failures: tuple[Failure, ...]
    known_failures: tuple[Failure, ...]
    json: Mapping[str, Any]  # all that --json printed

    @classmethod
    def from_json(cls, json: Mapping[str, Any], complaint: str | None = None) -> "Report":
        """`complaint` is what the program said, if it ended without a verdict."""
        failures = tuple(map(Failure.from_json, json["failures"]))
        known = tuple(map(Failure.from_json, json["known_failures"]))
        problem = "it was interrupted" if json["interrupted"] else complaint or json.get("stopped")
        if not (problem or failures or json["passed"]):
            problem = "nothing was checked"
        rules = {
            id: Rule(
                id,
                counts["exercised"],
                counts.get("why_not"),
                counts.get("emulated", False),
                tuple(failure for failure in failures if failure.rule == id),
                tuple(failure for failure in known if failure.rule == id),
            )
            for id, counts in json["rules"].items()
        }
        return cls(
            **{key: json[key] for key in ("backend", "seed", "cases", "ops", "seconds")},
            library_version=json.get("library_version") or None,
            passed=json["passed"] and not problem,
            problem=problem,
            remarks=tuple(json["remarks"]),
            rules=rules,
            failures=failures,
            known_failures=known,
            json=json,
        )

    def __bool__(self) -> bool:
        return self.passed

    @property
    def summary(self) -> str:
        title = " ".join(filter(None, [self.backend, self.library_version]))
        exercised = sum(rule.exercised > 0 for rule in self.rules.values())
        return (
            f"{title} {'passed' if self.passed else 'did not pass'}: {self.cases} cases with seed "
            f"{self.seed} exercised {exercised} of {len(self.rules)} rules; "
            f"failures: {len(self.failures)} new, {len(self.known_failures)} known"
        )

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.summary, self.problem, *map(str, self.failures)]))
