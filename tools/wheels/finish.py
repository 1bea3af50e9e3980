"""Checks that an unpacked wheel has every backend, and adds the notices of what is in its program.

Usage: finish.py BUILD TOOLKIT UNPACKED

The build says which headers and libraries went in, so a new one is noticed without being listed.
"""

import re
import subprocess
import sys
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def require_backends(program: Path) -> None:
    for backend in ("cuda-sim", "pjrt:none"):
        said = subprocess.run(
            [program, "capabilities", "--backend", backend], capture_output=True, text=True
        )
        if re.search("built without|not in this build", said.stderr):
            sys.exit(f"The wheel would lack a backend. {said.stderr}")


def inputs(build: Path, unpacked: Path) -> set[Path]:
    """The headers and static libraries of the program, and the shared libraries beside it."""
    headers = re.findall(r"^    (.+)$", output("ninja", "-C", build, "-t", "deps"), re.MULTILINE)
    link = output("ninja", "-C", build, "-t", "commands", "memspace").splitlines()[-1]
    # auditwheel puts a hash in the name of each library that it bundles.
    bundled = {re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in unpacked.glob("*.libs/*")}
    loaded = map(Path, re.findall(r"=> (/\S+)", output("ldd", build / "memspace")))
    shared = {file.resolve() for file in loaded if file.resolve().name in bundled}
    if len(shared) != len(bundled):
        sys.exit(f"Cannot tell where each of {sorted(bundled)} came from, to add its notice.")
    files = {(build / name).resolve() for name in [*headers, *re.findall(r"\S+\.a\b", link)]}
    return {file for file in files | shared if not file.is_relative_to(build.parent)}


def owners(files: set[Path]) -> dict[Path, str]:
    """The Debian package of each file that has one. It may list /usr/lib as /lib."""
    names = {name: file for file in files for name in (str(file), str(file).removeprefix("/usr"))}
    said = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True)
    pairs = re.findall(r"^(\S+?)(?:, .*)?: (/.*)$", said.stdout, re.MULTILINE)
    return {names[name]: package for package, name in pairs if name in names}


def package_notice(package: str) -> tuple[str, str]:
    form = "${Package} ${source:Package} ${source:Version}"
    name, source, version = output("dpkg-query", "--show", "--showformat", form, package).split()
    text = Path("/usr/share/doc", name, "copyright").read_text(errors="replace")
    return source, f"Its source: `apt-get source {source}={version}`.\n\n{text}"


def toolkit_notice(toolkit: Path) -> str:
    for pattern in ("EULA.txt", "dist-info/nvidia_cuda_runtime-*/licenses/*"):
        for file in toolkit.glob(pattern):
            return file.read_text(errors="replace")
    sys.exit(
        f"The CUDA Toolkit in {toolkit} has no licence file. "
        "If tools/setup/cuda installed it, delete the folder and build again."
    )


def header_notice(file: Path) -> str:
    """For one that came alone, such as PJRT's: its opening comment, and the licence named there."""
    opening = re.match(r"/\*.*?\*/", file.read_text(errors="replace")[:4000], re.DOTALL)
    if not opening or "Apache License, Version 2.0" not in opening[0]:
        sys.exit(f"{file} went into the program, and no package holds its notice.")
    return f"{opening[0]}\n\nSee {COMMON_LICENCES}/Apache-2.0\n"


def notices(files: set[Path], toolkit: Path) -> dict[str, str]:
    packages = owners(files)
    others = {file for file in files - set(packages) if not file.is_relative_to(toolkit)}
    found = dict(map(package_notice, sorted(set(packages.values()))))
    found["cuda-runtime"] = toolkit_notice(toolkit)
    found |= {file.name: header_notice(file) for file in others}
    # A Debian notice only points to the text of a common licence.
    for name in set(re.findall(r"common-licenses/([\w.+-]*\w)", "".join(found.values()))):
        if (COMMON_LICENCES / name).is_file():
            found[f"common-licenses/{name}"] = (COMMON_LICENCES / name).read_text()
    return found


def main(build: Path, toolkit: Path, unpacked: Path) -> None:
    require_backends(unpacked / "memspace/bin/memspace")
    (metadata,) = unpacked.glob("*.dist-info")
    for name, text in notices(inputs(build, unpacked), toolkit).items():
        file = metadata / "licenses/third-party" / f"{name}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
