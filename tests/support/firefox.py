"""Firefox as it is released, driven over WebDriver BiDi. Playwright drives only its own builds."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

_KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Space": " ", "ArrowRight": "\ue014"}
_PREFERENCES = 'user_pref("network.dns.disabled", true);'  # so that it reaches no other machine


@contextmanager
def firefox_page(program, profile):
    (profile / "user.js").write_text(_PREFERENCES)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            addresses = (re.search(r"listening on (ws://\S+)", line) for line in process.stderr)
            address = next(filter(None, addresses))[1]
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Page(socket)
        finally:
            process.terminate()


class Page:
    """The few methods of a Playwright page that the tests of both browsers call."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self.keyboard = self

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def evaluate(self, function, argument=None):
        call = f"Promise.resolve(({function})({json.dumps(argument)}))"
        reply = self._send(
            "script.evaluate",
            expression=f"{call}.then((value) => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"]["value"])

    def press(self, key):
        self.type(_KEYS[key])

    def type(self, text):
        actions = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self._send("input.performActions", context=self._context, actions=[keyboard])

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]
