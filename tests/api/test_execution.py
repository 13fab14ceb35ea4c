"""Kernels, threads, memory and interruption."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import leastwise as lw
from tests.samples import sample

ROOT = Path(__file__).parents[2]
OTHER_KERNELS = [name for name in lw.build_info()["kernels"] if name != lw.build_info()["kernel"]]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    env = os.environ | environment
    return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=False)


def output_of(script, **environment):
    result = python("-c", "import leastwise as lw\n" + textwrap.dedent(script), **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.once
def test_every_kernel_passes_the_same_tests(tmp_path):
    def check(kernel):
        assert output_of("print(lw.build_info()['kernel'])", LEASTWISE_KERNEL=kernel) == kernel
        options = ["-qx", "-m", "not once", f"--basetemp={tmp_path / kernel}"]
        result = python("-m", "pytest", *options, LEASTWISE_KERNEL=kernel)
        assert result.returncode == 0, f"{kernel}: {result.stdout}"

    with ThreadPoolExecutor() as pool:
        [*pool.map(check, OTHER_KERNELS)]


@pytest.mark.once
def test_an_unknown_kernel_is_named():
    result = python("-c", "import leastwise", LEASTWISE_KERNEL="mmx")
    assert "LEASTWISE_KERNEL is 'mmx', but this processor runs: baseline" in result.stderr


@pytest.mark.parametrize("weight_kind", ["none", "mild"])
@pytest.mark.parametrize("x_kind", ["unix_times", "far_outlier"])
def test_results_are_the_same_to_the_bit_on_any_number_of_threads(x_kind, weight_kind, method):
    x, y, w = sample(0, 300_007, x_kind, "precise", weight_kind)

    def results(threads):
        fit = lw.fit(x, y, 6, weights=w, method=method, threads=threads)
        scores = lw.select(x, y, range(4), weights=w, threads=threads).scores.values()
        parts = [fit.coef, fit.cov, fit.rss, fit.r2, fit.digits, fit(x, threads=threads), [*scores]]
        return b"".join(np.array(part).tobytes() for part in parts)

    assert results(1) == results(2) == results(7)


def test_calls_from_several_threads_do_not_interfere():
    x, y, _ = sample(0, 200_000)
    expected = [lw.fit(x, y, degree).coef.tolist() for degree in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda d: lw.fit(x, y, d).coef.tolist(), range(12))) == expected


@linux_only
@pytest.mark.once
def test_the_default_thread_count_respects_the_environment():
    report = "print(lw.build_info()['threads'])"
    assert output_of(report, OMP_NUM_THREADS="1") == "1"
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert output_of(pin + report, OMP_NUM_THREADS="64") == "1"


@linux_only
@pytest.mark.once
def test_extra_memory_stays_under_16_mb():
    growth = output_of("""
        import re
        import numpy as np

        def kilobytes(field):
            return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

        rng = np.random.default_rng(0)
        x, y = rng.random((2, 10**7))
        narrow = rng.random((10**7, 2), dtype=np.float32)
        before = kilobytes("VmRSS")
        lw.fit(x, y, 10)
        lw.fit(x, y, 10, method="qr", weights=x)
        lw.fit(narrow[:, 0], narrow[:, 1], 3)
        lw.select(x, y)
        print(kilobytes("VmHWM") - before)
    """)
    assert int(growth) < 16_000


@linux_only
@pytest.mark.once
def test_a_memory_mapped_file_is_never_copied(tmp_path):
    path = tmp_path / "rows.npy"
    np.save(path, np.random.default_rng(0).random((4_000_000, 2), dtype=np.float32))
    script = f"""
        import re
        import numpy as np

        def kilobytes(field):
            return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])

        rows = np.load({str(path)!r}, mmap_mode="r")
        rows.sum()
        before = kilobytes("VmRSS")
        for model in (3, lw.Polynomial(1) + lw.Fourier(0.3)):
            stream = lw.Accumulator(model)
            stream.update(X, rows[:, 1])
            assert stream.n == len(rows)
        print(kilobytes("VmHWM") - before)
    """
    # The peak in /proc starts afresh with the program, and so does show a copy of one column.
    assert int(output_of(script.replace("X", "rows[:, 0].copy()"))) > 12_000
    assert int(output_of(script.replace("X", "rows[:, 0]"))) < 8_000


@linux_only
@pytest.mark.parametrize("threads", [1, 3])
def test_a_signal_stops_a_long_call(threads):
    endless = np.broadcast_to(1.0, 10**13)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            lw.fit(endless, endless, 3, threads=threads)
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.once
def test_the_command_can_limit_blas_threads_before_numpy_loads():
    assert output_of("import sys, leastwise._cli; print('numpy' in sys.modules)").strip() == "False"
