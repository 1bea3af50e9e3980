"""What serve.py and the adapters' base make of an exception, and of a server's death."""

import json
import os
import select
import shlex
import signal
import subprocess
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest

from running import ROOT, memspace
from runtimes import RUNTIMES

LIBRARY = """
import functools

def fails(error):
    raise error

def slips():
    return misspelt

def calls_wrongly():
    return fails()

def wrapped(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options)
    return wrapper

decorated = wrapped(fails)
"""
HELPER = "from host import Unsupported\ndef slips(): return misspelt\n"
ADAPTER = """
import atexit, ctypes, os, threading, weakref
import numpy as np
import helper, library
from host import Unsupported
from numpy_adapter import NumpyAdapter

class Trial(NumpyAdapter):
    def op_usage(self):
        return {"usage": [os.getpid()]}
%s
make = Trial
%s
"""
HELLO = {"op": "hello", "version": 1}
ALLOC = {"op": "alloc", "result": 1, "type": "s16", "dims": [2], "space": "ram"}
FILL = {"op": "fill", "target": 1, "type": "s16", "value": "0700"}


@pytest.fixture(autouse=True)
def on_the_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    Path("library.py").write_text(LIBRARY)
    Path("helper.py").write_text(HELPER)


def command(methods="", ending=""):
    Path("trial_adapter.py").write_text(ADAPTER % (textwrap.indent(methods, "    "), ending))
    serve = ROOT / "backends/remote/python/serve.py"
    return [str(RUNTIMES["numpy-2.4"].python), "-B", str(serve), "trial"]


@contextmanager
def served(*code):
    """Gives the process, with an `ask` that sends a request and returns its reply."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command(*code), text=True, **pipes) as process:

        def ask(request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        process.ask = ask
        yield process


def last_reply(requests, *code):
    with served(*code) as process:
        return [process.ask(request) for request in requests][-1]


def filling(line):
    return f"def fill_buffer(self, buffer, value, window):\n    {line}\n"


# Each is the body of fill_buffer, with the exception that it ends in.
MISTAKES = {
    "buffer[...] = misspelt": "NameError",
    "value = early; early = 1": "UnboundLocalError",
    "self.misspelt(buffer)": "AttributeError",
    "buffer.fil(value.array)": "AttributeError",
    "buffer.misspelt = 1": "AttributeError",
    "buffer.array.fill(0)": "AttributeError",
    "value.aray": "AttributeError",
    "np.misspelt(buffer)": "AttributeError",
    "getattr(library, 'misspelt')": "AttributeError",
    "self.part(buffer)": "TypeError",
    "self.part(buffer, window, type=1)": "TypeError",
    "self.part(buffer, window, **{'other': 1})": "TypeError",
    "library.fails()": "TypeError",
    "library.decorated(1, copy=True)": "TypeError",
    "np.copyto(buffer, value.array, misspelt=1)": "TypeError",
    "buffer.fill()": "TypeError",
    "np.empty()": "TypeError",
    "window['start']": "TypeError",
    "len(window)": "TypeError",
    "buffer.shape()": "TypeError",
    "'a' + 1": "TypeError",
    "{}['misspelt']": "KeyError",
    "{}.pop(5)": "KeyError",
    "buffer.shape[1]": "IndexError",
    "rows, columns = buffer.shape": "ValueError",
    "1 // (buffer.size - 2)": "ZeroDivisionError",
    "next(iter(()))": "StopIteration",
    "assert window": "AssertionError",
    "import misspelt": "ModuleNotFoundError",
    "self.fill_buffer(buffer, value, window)": "RecursionError",
    "helper.slips()": "NameError",
    "self.one_of(lambda: misspelt)": "NameError",
    "library.wrapped(lambda: misspelt)()": "NameError",
    "weakref.finalize(buffer[:], lambda: misspelt)": "NameError",
    "ctypes.CFUNCTYPE(None)(lambda: misspelt)()": "NameError",
    "t = threading.Thread(target=lambda: misspelt); t.start(); t.join()": "NameError",
}
REFUSALS = {
    "raise Unsupported('fill')": "Unsupported",
    "raise ValueError('no')": "ValueError",
    "raise NotImplementedError": "NotImplementedError",
    "raise TypeError('missing 1 required')": "TypeError",
    "raise KeyError('no')": "KeyError",
    "{}[value.type]": "KeyError",
    "{}[buffer.dtype]": "KeyError",
    "{}[value.type, 4]": "KeyError",
    "getattr(library, buffer.dtype.name)": "AttributeError",
    "['f32'].index(value.type)": "ValueError",
    "buffer[...] = np.ones(3)": "ValueError",
    "buffer[2] = 1": "IndexError",
    "np.copyto(buffer, np.ones(2))": "TypeError",
    "buffer += 0.5": "UFuncTypeError",
    "np.ones((2, 3)).T.shape = 6": "AttributeError",
    "np.broadcast_to(buffer, 3)": "ValueError",
    "library.fails(KeyError('no'))": "KeyError",
    "library.decorated(AssertionError())": "AssertionError",
    "library.slips()": "NameError",
    "library.calls_wrongly()": "TypeError",
}


def replies_to(lines):
    """One server runs them all: the schedule picks the line."""
    bodies = "".join(
        f"def line{i}(self, buffer, value, window):\n    {line}\n" for i, line in lines
    )
    pick = filling("getattr(self, f'line{self.schedule}')(buffer, value, window)")
    with served(bodies + pick) as process:
        process.ask(HELLO)
        for i, line in lines:
            assert process.ask({"op": "reset", "schedule": i}) == {}
            process.ask(ALLOC)
            yield line, process.ask(FILL)


def test_a_mistake_is_the_adapters_error_and_has_its_traceback():
    for line, reply in replies_to(list(enumerate(MISTAKES))):
        assert list(reply) == ["adapter_error"], line
        assert 'trial_adapter.py", line' in reply["adapter_error"], line
        assert f"\n{MISTAKES[line]}" in reply["adapter_error"], line


def test_what_the_library_raises_or_the_adapter_means_is_a_refusal():
    for line, reply in replies_to(list(enumerate(REFUSALS))):
        assert reply.get("refused", "").startswith(REFUSALS[line]), (line, reply)


def test_a_request_that_the_adapter_is_not_for_is_refused():
    methods = """
def greeting(self):
    greeting = super().greeting()
    greeting["capabilities"]["undeclared"]["compute"] += ["from-host"]
    return greeting
def op_export(self, source, **options): return super().op_export(source, **options)
def describe_buffer(self, buffer): return {"space": "ram"}
def op_alloc(self, type, dims, space): return bytearray({"s16": 4}[type])
def op_compute(self, source, device): return source + 1 if device == "cpu" else source.copy()
"""
    with served(methods) as process:
        process.ask(HELLO)
        process.ask(ALLOC | {"op": "host"})
        process.ask(ALLOC | {"result": 3})
        for request in (
            {"op": "raw", "source": 3},
            {"op": "export", "result": 2, "source": 3},
            {"op": "busy"},
            FILL | {"queue": 5},
            FILL | {"target": 9},
            {"op": "free", "name": 9},
            {"op": "export", "result": 2, "source": 1, "queue": 5},
            {"op": "compute", "result": 2, "source": 1, "device": "cpu"},
            {"op": "compute", "result": 2, "source": 1, "device": "gpu"},
            ALLOC | {"type": "s4"},
        ):
            assert list(process.ask(request)) == ["refused"], request


@pytest.mark.parametrize(
    ("requests", "methods", "ending", "words"),
    [
        ([], "", "def broken(:", "SyntaxError"),
        ([], "", "misspelt", "NameError"),
        ([], "", "import misspelt", "ModuleNotFoundError"),
        ([], "", "from numpy import misspelt", "ImportError"),
        ([], "def __init__(self): {}['gpu']", "", "KeyError"),
        ([], "def greeting(self): return [][0]", "", "IndexError"),
        ([], "def greeting(self): return {'remarks': {'a'}}", "", "no JSON"),
        ([{"op": "reset"}], "def settle(self): misspelt", "", "NameError"),
        ([{"op": "reset"}], "def settle(self): raise ValueError", "", "ValueError"),
        ([ALLOC], "def describe_buffer(self, buffer): return {}[buffer.dtype]", "", "KeyError"),
        ([ALLOC], "def describe_buffer(self, b): return {'address': np.int8(1)}", "", "no JSON"),
        ([ALLOC], "def empty(self, *rest): pass", "", "NoneType"),
        ([ALLOC, FILL], "def op_fill(self, target, **rest): return target", "", "a dict or None"),
        ([ALLOC | {"fail": 1}], "def is_out_of_memory(self, error): misspelt", "", "NameError"),
    ],
)
def test_an_error_outside_an_op_is_the_adapters_too(requests, methods, ending, words):
    reply = last_reply([HELLO, *requests], methods, ending)
    assert list(reply) == ["adapter_error"]
    assert words in reply["adapter_error"]
    assert "trial_adapter" in reply["adapter_error"]


@pytest.mark.parametrize(
    ("methods", "ending", "words"),
    [
        ("", "import trial", "pip install trial"),
        ("", "raise ImportError('no wheel')", "no wheel"),
        ("", "import host; host.require(np, 99, 1)", "needs 99.1 or later"),
        ("def __init__(self): raise LookupError('no card')", "", "no card"),
        ("def __init__(self): library.fails(OSError('no driver'))", "", "no driver"),
    ],
)
def test_a_library_that_cannot_start_is_unavailable(methods, ending, words):
    assert words in last_reply([HELLO], methods, ending)["unavailable"]


@pytest.mark.parametrize(
    ("methods", "request_"),
    [
        ("def settle(self): library.fails(OSError('lost the card'))", {"op": "reset"}),
        ("def describe_buffer(self, buffer): library.fails(OSError('lost the card'))", ALLOC),
        ("def empty(self, *rest): os._exit(0)", ALLOC),
    ],
)
def test_a_library_that_fails_where_it_cannot_refuse_is_broken_once(methods, request_):
    with served(methods) as process:
        process.ask(HELLO)
        assert "exited with status" in process.ask(request_)["broken"]
        assert "capabilities" in process.ask(HELLO)
        assert (process.communicate()[0], process.returncode) == ("", 0)


def kill_the_server(process):
    process.ask(HELLO)
    (server,) = process.ask({"op": "usage"})["usage"]
    ended = os.pidfd_open(server)
    os.kill(server, signal.SIGKILL)
    select.select([ended], [], [])
    os.close(ended)


@pytest.mark.parametrize("request_", [{"op": "reset"}, HELLO], ids=lambda request: request["op"])
def test_a_death_between_requests_answers_the_next_one(request_):
    with served() as process:
        kill_the_server(process)
        assert "killed by signal 9" in process.ask(request_)["broken"]


def test_a_death_after_the_last_request_is_in_the_exit_status():
    with served() as process:
        kill_the_server(process)
        output, errors = process.communicate()
    assert (process.returncode, output) == (128 + 9, "")
    assert "killed by signal 9" in errors


@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [
        ("atexit.register(print, 'no leaks')", 0, "no leaks"),
        ("atexit.register(os._exit, 23)", 23, "exited with status 23"),
        ("atexit.register(lambda: misspelt)", 1, "An error in the adapter itself"),
    ],
)
def test_what_happens_at_exit_is_kept(ending, status, words):
    with served("", ending) as process:
        process.ask(HELLO)
        assert words in process.communicate()[1]
    assert process.returncode == status


def test_memspace_stops_and_shows_the_traceback():
    methods = filling("buffer.fil(value)") + "op_usage = NumpyAdapter.op_usage\n"
    backend = "exec:" + shlex.join(command(methods))
    done = memspace("check", "--backend", backend, "--cases", 200, "--jobs", 1)
    assert done.returncode == 2
    assert 'trial_adapter.py", line' in done.stderr
