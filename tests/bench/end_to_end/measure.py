"""Running programs, timing them, and taking medians of interleaved runs."""

import contextlib
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import threading
import time

BUILD_DIR = pathlib.Path(os.environ["BUILD_DIR"]).resolve()
RUN_LIMIT_SECONDS = 1800


class Failure(Exception):
    pass


def expect(condition, complaint):
    if not condition:
        raise Failure(complaint)


def wait_until(condition, complaint):
    deadline = time.monotonic() + 60
    while not condition():
        expect(time.monotonic() < deadline, complaint)
        time.sleep(0.02)


def note(text):
    print(text, file=sys.stderr, flush=True)


def run(command, **options):
    """Gives the output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=RUN_LIMIT_SECONDS, **options)
    expect(done.returncode == 0, f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout.strip()


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def timed(command, output, **options):
    """Runs a command into the file `output`, and gives its wall and CPU seconds."""
    with open(output, "wb") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        with running(command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, **options) as child:
            watchdog = threading.Timer(RUN_LIMIT_SECONDS, child.kill)
            watchdog.daemon = True
            watchdog.start()
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.monotonic() - start
            watchdog.cancel()
        errors.seek(0)
        expect(status == 0, f"{command[0]} exited with {os.waitstatus_to_exitcode(status)}: {errors.read().strip()}")
    return {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime}


def cpu_seconds(pid):
    """Of all the threads of a running process. The id is the one that clock_getcpuclockid(3) gives on Linux."""
    return time.clock_gettime(~pid << 3 | 2)


def interleave(label, contenders, repeats):
    """Calls each contender in turn, `repeats` times over, and gives the medians of the figures that each returns."""
    samples = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            try:
                samples[name].append(contender())
            except Failure as failure:
                raise Failure(f"{label}, {name}: {failure}") from None
            note(f"{label}, {name}: " + ", ".join(f"{key} {value:.4g}" for key, value in samples[name][-1].items()))
    return {name: {key: statistics.median(sample[key] for sample in runs) for key in runs[0]}
            for name, runs in samples.items()}
