"""The ways from a client to the server. Each is a context manager that gives a Link."""

import contextlib
import dataclasses
import os
import subprocess
import tempfile

from measure import expect, note, run, running, wait_until
from server import DATABASE, psql

DELAY_MS = 10
SERVER_ADDRESS, CLIENT_ADDRESS = "10.77.0.1", "10.77.0.2"


@dataclasses.dataclass
class Link:
    host: str
    port: int
    tls: bool = False
    inside: tuple = ()  # What to put before a client's command.

    @property
    def conninfo(self):
        sslmode = "require" if self.tls else "disable"
        return f"host={self.host} port={self.port} user=postgres dbname={DATABASE} sslmode={sslmode}"


def tcp(server):
    return contextlib.nullcontext(Link("127.0.0.1", server.port))


def tls(server):
    return contextlib.nullcontext(Link("127.0.0.1", server.port, tls=True))


def unix(server):
    return contextlib.nullcontext(Link(str(server.home), server.port))


@contextlib.contextmanager
def _host(role, address):
    """A network namespace whose only way out is a tap device."""
    name = f"spillway-{role}-{os.getpid()}"
    run(["ip", "netns", "add", name])
    try:
        run(["ip", "-netns", name, "-batch", "-"],
            input=f"link set lo up\ntuntap add tap0 mode tap\naddress add {address}/30 dev tap0\nlink set tap0 up\n")
        yield "ip", "netns", "exec", name
    finally:
        run(["ip", "netns", "delete", name])


@contextlib.contextmanager
def delay(server):
    """Moves the server to a host of its own, behind a wire that holds every packet for DELAY_MS each way."""
    expect(os.geteuid() == 0, "the delayed link needs root, to make network namespaces")
    # Both programs exit when their input ends.
    background = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with contextlib.ExitStack() as stack:
        at_server = stack.enter_context(_host("server", SERVER_ADDRESS))
        at_client = stack.enter_context(_host("client", CLIENT_ADDRESS))
        hub = stack.enter_context(tempfile.TemporaryDirectory(prefix="spillway-bench-")) + "/hub"
        stack.enter_context(running([*at_server, "vde_switch", "--hub", "--tap", "tap0", "--sock", hub], **background))
        wait_until(lambda: os.path.exists(hub + "/ctl"), "vde_switch did not start")
        stack.enter_context(running([*at_client, "wirefilter", "-v", hub + ":tap://tap0", "-d", str(DELAY_MS)],
                                    **background))
        server.stop()
        server.start(SERVER_ADDRESS, at_server)
        link = Link(SERVER_ADDRESS, server.port, inside=at_client)
        timing = run([*at_client, *psql(link.conninfo)], input="select;\n\\timing\nselect;")
        note(f"A round trip on the delayed link. {timing}")
        yield link
        server.stop()
        server.start()


LINKS = {"tcp": tcp, "tls": tls, "unix": unix, "delay": delay}
