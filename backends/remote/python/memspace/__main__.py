"""The `memspace` command, which becomes the program."""

import os
import signal
import sys
from typing import NoReturn

from memspace import commands


def main() -> NoReturn:
    try:
        program = commands.program()
    except commands.Unavailable as error:
        print(f"memspace: {error}", file=sys.stderr)
        sys.exit(commands.UNAVAILABLE)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [str(program), *sys.argv[1:]], commands.environment())


if __name__ == "__main__":
    main()
