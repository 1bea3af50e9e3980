"""`pytest --memspace BACKEND`: a test for each rule, and one for each saved program."""

import fcntl
import pickle
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from memspace import commands
from memspace.reports import Failure, Report

CAMPAIGNS = pytest.StashKey[list["Campaign"]]()
# Each is --memspace-NAME, with its metavar, default and help.
OPTIONS = {
    "time": ("TIME", None, "how long each campaign runs, such as 10s"),
    "cases": ("N", None, "or how many programs it runs"),
    "seed": ("N", None, "which campaign (default 1)"),
    "known": ("FILE", None, "accepted failures, which become expected ones"),
    "out": ("FOLDER", "memspace-failures", "where failures are saved (default %(default)s)"),
    "flags": ("WORDS", "", "further flags of `memspace check`, as in --memspace-flags='--jobs 2'"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("memspace", "checking the memory of an array library").addoption
    add(
        "--memspace",
        action="append",
        metavar="BACKEND",
        help="check one of `memspace backends`, or an adapter's .py file; may be repeated",
    )
    for name, (metavar, default, help) in OPTIONS.items():
        add(f"--memspace-{name}", metavar=metavar, default=default, help=help)


class Campaign:
    """The one campaign of a backend. It runs when the first of its rules is tested."""

    def __init__(self, config: pytest.Config, backend: str, folder: str) -> None:
        self.config, self.backend = config, backend
        self.cwd = config.invocation_params.dir  # a test may have moved on from there
        self.out = Path(config.option.memspace_out, folder)
        self.outcome: Report | commands.Error | None = None
        self.blamed: str | None = None  # the test that fails for a campaign that went wrong

    def ask(self, *words: str) -> Report | commands.Error:
        own = commands.flags_of(backend=self.backend, known=self.config.option.memspace_known)
        try:
            return commands.report_of(*words, *own, cwd=self.cwd)
        except commands.Error as error:
            return error

    def check(self) -> Report | commands.Error:
        option = self.config.option
        flags = commands.flags_of(
            time=option.memspace_time, cases=option.memspace_cases, seed=option.memspace_seed
        )
        outcome = self.ask("check", "--out", str(self.out), *flags, *further_flags(self.config))
        with suppress(OSError):  # they stay if a failure was saved
            (self.cwd / self.out).rmdir()
            (self.cwd / self.out.parent).rmdir()
        return outcome

    def check_once(self) -> Report | commands.Error:
        if not hasattr(self.config, "workerinput"):
            return self.check()
        # With a campaign each, xdist's workers could each see only the others' rules fail.
        shared = Path(self.config.option.basetemp).parent / f"memspace-{self.out.name}.pickle"
        with shared.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if shared.stat().st_size == 0:
                pickle.dump(self.check(), file)
            file.seek(0)
            outcome: Report | commands.Error = pickle.load(file)
        return outcome

    def replay(self, file: Path) -> Report | commands.Error:
        shown = file.relative_to(self.cwd) if file.is_relative_to(self.cwd) else file
        return self.ask("run", str(shown), *flags_of_a_replay(further_flags(self.config)))


def further_flags(config: pytest.Config) -> list[str]:
    try:
        return shlex.split(config.option.memspace_flags)
    except ValueError as error:
        raise pytest.UsageError(f"--memspace-flags: {error}") from None


def flags_in(words: Sequence[object]) -> set[str]:
    return {str(word).partition("=")[0] for word in words}


def flags_of_a_replay(words: list[str]) -> Iterator[str]:
    """Those that say what the backend is, and not how to search."""
    kept = ("--fault", "--python", "--plugin-option", "--capabilities", "--op-timeout", "--known")
    for previous, word in zip(["", *words], words):
        if previous in kept or word.partition("=")[0] in kept:
            yield word


def problem_of(outcome: Report | commands.Error) -> str | None:
    if not isinstance(outcome, Report):
        return str(outcome)
    # A saved program may break an expectation of its own, which no rule's test would show.
    strays = [failure for failure in outcome.failures if failure.rule not in outcome.rules]
    return "\n\n".join(filter(None, [outcome.problem, *map(str, strays)])) or None


def judge(failures: Sequence[Failure], known: Sequence[Failure], problem: str | None) -> None:
    """Returns only if there is none of the three."""
    shortest_first = sorted(failures, key=lambda f: (not f.script_reproduces, f.ops))
    if texts := [*map(str, shortest_first), *filter(None, [problem])]:
        pytest.fail(f"\n\n{'- ' * 20}\n\n".join(texts), pytrace=False)
    if known:
        pytest.xfail("; ".join(dict.fromkeys(f"{f.cause}: {f.reason}" for f in known)))


class Test(pytest.Item):
    def __init__(self, *, campaign: Campaign, **others: Any) -> None:
        super().__init__(**others)
        self.campaign = campaign
        self.add_marker("memspace")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid


class RuleTest(Test):
    def runtest(self) -> None:
        campaign = self.campaign
        if campaign.outcome is None:
            campaign.outcome = campaign.check_once()
        outcome = campaign.outcome
        rule = outcome.rules[self.name] if isinstance(outcome, Report) else None
        if problem := problem_of(outcome):
            # One test fails with it, whichever are selected, and none passes.
            campaign.blamed = campaign.blamed or self.nodeid
            mine = f"{campaign.backend} was not checked to the end: {problem}"
            judge(
                rule.failures if rule else (), (), mine if campaign.blamed == self.nodeid else None
            )
            pytest.skip(f"the campaign went wrong; see {campaign.blamed}")
        assert rule
        self.user_properties += [("exercised", rule.exercised), ("emulated", rule.emulated)]
        judge(rule.failures, rule.known_failures, None)
        assert isinstance(outcome, Report)
        if outcome.failures and "--fail-fast" in flags_in(further_flags(self.config)):
            broken = ", ".join(dict.fromkeys(failure.rule for failure in outcome.failures))
            pytest.skip(f"--fail-fast stopped the campaign when {campaign.backend} broke {broken}")
        if not rule.exercised:
            pytest.skip(f"{rule.id} was not exercised on {campaign.backend}: {rule.why_not}")


class ProgramTest(Test):
    def runtest(self) -> None:
        outcome = self.campaign.replay(self.path)
        if not isinstance(outcome, Report):
            pytest.fail(str(outcome), pytrace=False)
        # Once its bug is fixed, a shrunk program may have nothing left to observe.
        if outcome.problem and not (outcome.json["stopped"] or outcome.json["interrupted"]):
            pytest.skip(f"{self.path.name} breaks no rule, but it exercises none either")
        judge(outcome.failures, outcome.known_failures, outcome.problem)


class Rules(pytest.Collector):
    def __init__(self, *, campaign: Campaign, **others: Any) -> None:
        super().__init__(**others)
        self.campaign = campaign

    def collect(self) -> Iterator[pytest.Item]:
        try:
            listing, _ = commands.ask("rules")
        except commands.Error as error:
            raise self.CollectError(str(error)) from None
        for rule in listing["rules"]:
            yield RuleTest.from_parent(self, name=rule["id"], campaign=self.campaign)


class Program(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for campaign in self.config.stash[CAMPAIGNS]:
            # What one backend's campaign has saved names that backend's spaces and spellings.
            out = (campaign.cwd / campaign.out).resolve()
            folder = self.path.parent.resolve()
            if folder == out or folder.parent != out.parent:
                yield ProgramTest.from_parent(self, name=out.name, campaign=campaign)


def pytest_configure(config: pytest.Config) -> None:
    campaigns = config.stash[CAMPAIGNS] = []
    for backend in dict.fromkeys(config.option.memspace or []):
        # It names a folder and is part of a test's id, so it is short, plain and unique.
        name = re.sub(r"[^\w.]+", "-", backend)[-60:].strip("-.") or "backend"
        if any(other.out.name == name for other in campaigns):
            name += f"-{len(campaigns) + 1}"
        campaigns.append(Campaign(config, backend, name))
    if campaigns:
        further_flags(config)
        config.addinivalue_line("markers", "memspace: a rule or a saved program of memspace")
        return
    # Those of addopts are a project's settings, for the runs that do name a backend.
    typed = flags_in(config.invocation_params.args)
    if orphans := [flag for name in OPTIONS if (flag := f"--memspace-{name}") in typed]:
        raise pytest.UsageError(
            f"{', '.join(orphans)}: no backend is named, so memspace would check nothing; "
            "add --memspace BACKEND, as in --memspace numpy"
        )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix == ".prog" and parent.config.stash[CAMPAIGNS]:
        return Program.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)  # so that -k and -m see these tests
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    saved: set[Path] = set()
    for campaign in session.config.stash[CAMPAIGNS]:
        name = f"memspace::{campaign.out.name}"
        items += session.genitems(
            Rules.from_parent(session, name=name, nodeid=name, campaign=campaign)
        )
        out = (campaign.cwd / campaign.out).resolve()
        saved.update(out.glob("*.prog"), out.parent.glob("*.prog"))
    # The project's testpaths seldom lead to the folder of failures.
    if saved:
        saved -= {item.path.resolve() for item in items if isinstance(item, ProgramTest)}
    for file in sorted(saved):
        items += session.genitems(Program.from_parent(session, path=file))


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for campaign in config.stash[CAMPAIGNS]:
        if isinstance(campaign.outcome, Report):
            terminalreporter.write_line(f"memspace: {campaign.outcome.summary}")
