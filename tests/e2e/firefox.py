"""Debian's Firefox, driven over WebDriver BiDi. Playwright can drive only its own build."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess

from websockets.sync.client import connect

from conftest import free_port, wait_for_port, wait_until

CONTROL, ENTER, ESCAPE = "\ue009", "\ue007", "\ue00c"
# Left to itself, Firefox calls home. It can look up no name, so it reaches only the addresses that it is given.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "telemetry.fog.test.localhost_port": -1,
}


class Tab:
    """`errors` are those that the page has thrown or logged."""

    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def find(self, selector, text=""):
        """Waits for a visible element that holds `text`."""
        script = f"""[...document.querySelectorAll({json.dumps(selector)})]
            .find((it) => it.checkVisibility() && it.textContent.includes({json.dumps(text)}))"""

        def look():
            answer = self.send(
                "script.evaluate", expression=script, target={"context": self.context}, awaitPromise=False
            )
            return answer["result"].get("sharedId")

        return wait_until(look, f"{selector} with {text!r}")

    def act(self, kind, actions):
        self.send(
            "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def click(self, selector):
        element = self.find(f"{selector}:not([aria-disabled=true])")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": {"sharedId": element}}}
        self.act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, keys):
        self.act("key", [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")])

    def chord(self, *keys):
        self.act("key", [{"type": way, "value": key} for way in ("keyDown", "keyUp") for key in keys])


@contextlib.contextmanager
def open_firefox(profile, telemetry_url):
    program, port = shutil.which("firefox-esr"), free_port()
    assert program, "this test needs `firefox-esr` on the PATH"
    preferences = {**PREFERENCES, "toolkit.telemetry.server": telemetry_url}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(profile),
        "MOZ_CRASHREPORTER_DISABLE": "1",
        "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
    }
    command = [program, "--headless", "--no-remote", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen(command, env=env) as process:
        try:
            wait_for_port(process, port)
            wait_until((profile / "WebDriverBiDiServer.json").exists, "Firefox to take sessions")
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
