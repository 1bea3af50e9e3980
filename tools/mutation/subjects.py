"""What can be mutated, and the commands that should notice."""

from collections.abc import Callable
from dataclasses import dataclass

Command = tuple[str, ...]  # its first word is one of the subject's programs


@dataclass(frozen=True)
class Subject:
    sources: list[str]
    left_out: set[str]
    programs: list[str]  # as targets of the build
    trials: Callable[[str, int], list[Command]]  # for a file and a count of cases, quickest first


def campaign(backend: str, cases: int) -> Command:
    flags = f"--backend {backend} --topology random --seed 1 --cases {cases} --jobs 1"
    return ("memspace", "check", *flags.split(), "--fail-fast", "--shrink-time", "1ms")


def campaigns(file: str, cases: int) -> list[Command]:
    folder = file.split("/")[1]
    backends = {"runtime": ["cpu", "cuda-sim"], "cpu": ["cpu"], "cuda": ["cuda-sim"]}[folder]
    return [(*campaign(backend, cases), "--op-timeout", "5s") for backend in backends]


def tests_and_catalogue(_file: str, cases: int) -> list[Command]:
    quick = "*FaultExamples*:*FaultTrigger*:*Shards*:*LevelTwo*:Situations.*:Sketch.*:Shrinker.*"
    return [
        ("model_tests", "--gtest_fail_fast", "--gtest_filter=*Judge*:Verdict.*:Counts.*"),
        ("proptests_tests", "--gtest_fail_fast", f"--gtest_filter={quick}"),
        campaign("cpu", min(cases, 3000)),
        ("memspace", "faults", "--shipped", "--cases", str(cases), "--time", "2min"),
    ]


SUBJECTS = {
    # The simulated CUDA runtime is no part of this: it stands for the hardware.
    "runtime": Subject(
        sources=[
            "backends/runtime/*.cpp",
            "backends/runtime/ops/*.cpp",
            "backends/cpu/*.cpp",
            "backends/cpu/copy/*.cpp",
            "backends/cpu/copy/*-inl.h",
            "backends/cuda/*.cpp",
            "backends/cuda/kernels/*.cu",
        ],
        # Two run only on a GPU, and any threshold that a tuning draws is as right as another.
        left_out={"probe.cpp", "real.cpp", "tuning.cpp"},
        programs=["memspace"],
        trials=campaigns,
    ),
    "judge": Subject(
        sources=["model/judge/*.cpp"],
        left_out=set(),
        programs=["memspace", "model/model_tests", "proptests/proptests_tests"],
        trials=tests_and_catalogue,
    ),
}
