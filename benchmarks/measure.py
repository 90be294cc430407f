"""Time and peak memory of a call, of a command and of a server."""

import contextlib
import ctypes
import gc
import http.client
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import psutil
import pyarrow as pa

MLKIT = [sys.executable, "-m", "mlkit"]


@dataclass
class Cost:
    seconds: float = 0.0
    megabytes: float = 0.0


@contextlib.contextmanager
def watching(process, start=0):
    """Yields a Cost, which is filled with the block's time and the process's peak memory beyond `start`."""
    cost, done = Cost(), threading.Event()

    def sample():
        with contextlib.suppress(psutil.Error):
            while True:
                cost.megabytes = max(cost.megabytes, (process.memory_info().rss - start) / 2**20)
                if done.wait(0.005):
                    return

    (thread := threading.Thread(target=sample)).start()
    began = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - began
        done.set()
        thread.join()


def call(work, patience=0.6, runs=5):
    """The first run's extra memory, and the best time of the `runs` that begin within `patience` seconds."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with contextlib.suppress(OSError, AttributeError):  # hand freed memory back, where the C library can
        ctypes.CDLL(None).malloc_trim(0)
    began, process = time.perf_counter(), psutil.Process()
    with watching(process, process.memory_info().rss) as cost:
        work()
    for _ in range(runs - 1):
        if (start := time.perf_counter()) < began + patience:
            work()
            cost.seconds = min(cost.seconds, time.perf_counter() - start)
    return cost


def command(*arguments, program=MLKIT):
    """A whole process, from its start. Exit code 1 is a verdict and not a failure."""
    child = psutil.Popen([*program, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with watching(child) as cost:
        errors = child.communicate()[1]
    if child.returncode not in (0, 1) or b"Traceback" in errors:
        raise RuntimeError(errors.decode())
    return cost


@contextlib.contextmanager
def server(model):
    """`mlkit serve` on a free loopback port. Yields the port and the process."""
    child = psutil.Popen([*MLKIT, "serve", str(model), "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        yield int(child.stdout.readline().rsplit(":")[-1].split("/")[0]), child
    finally:
        child.terminate()
        child.wait()


def poster(port):
    """A function that posts a body over one kept connection, and returns the reply."""
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def post(body, query=""):
        connection.request("POST", f"/predict{query}", body)
        reply = connection.getresponse()
        text = reply.read()
        if reply.status != 200:
            raise RuntimeError(text)
        return text

    return post
