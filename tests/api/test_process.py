"""The process around a call: Python's exit under a daemon thread, and fork."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.once

PRELUDE = """
import os, threading, time
import numpy as np
import leastwise as lw
x = np.linspace(0, 1, 200_000)
times = np.arange(len(x)).astype("M8[s]")
endless = np.broadcast_to(1.0, 10**13)
stream = lw.Accumulator(3)

def in_background(job):
    def repeat():
        while True:
            job()
    threading.Thread(target=repeat, daemon=True).start()
"""


def start(script):
    command = [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(script)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def outcome(process):
    try:
        return process.communicate(timeout=60)[0].strip(), process.returncode
    finally:
        process.kill()


@pytest.mark.parametrize(
    "job",
    [
        "lw.fit(x, x, 3)",
        "lw.fit(endless, endless, 3)",
        "lw.fit(times, x, 1)(times)",
        "lw.fit(x, x, lw.Functions(np.sin, lambda x: time.sleep(1e-4) or 1))",
        "lw.fit(x[:9], x[:9], lw.Functions(lambda x: [sum(range(9999)) for _ in x]))",
        "lw.select(x, x)",
        "lw.fit_rolling(x, x, 1, window=9)",
        "lw.lstsq(x.reshape(-1, 2), x[::2])",
        "stream.update(x, x)",
    ],
)
def test_python_exits_under_daemon_threads(job):
    # A slow finalizer keeps the process alive until the threads have asked for the GIL.
    script = f"""
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)
        time.slow = Slow()
        for _ in range(2):
            in_background(lambda: {job})
        time.sleep({{}})
    """
    processes = [start(script.format(delay)) for delay in (0, 0.15)]
    assert [*map(outcome, processes)] == [("", 0)] * 2


def test_a_child_of_fork_gets_a_result_or_an_error():
    script = """
        idle = lw.Accumulator(1)
        idle.update(x, 2 * x)
        in_background(lambda: stream.update(endless, endless))
        time.sleep(0.2)
        if os.fork() == 0:
            for use in (stream.fit, stream.copy, lambda: stream.update(1, 2), lambda: stream.n):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            idle.update(x, 2 * x)
            print(idle.fit().coef[1], lw.fit(x, 3 * x, 1).coef[1].round(9), flush=True)
            os._exit(0)
        os.wait()
    """
    assert outcome(start(script)) == ("True\nTrue\nTrue\nTrue\n2.0 3.0", 0)
