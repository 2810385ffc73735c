// The binary named by $TOOLGATE_BIN, with a key for each role.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Toolgate } from "toolgate-client";

export const KEYS = Object.fromEntries(
  ["agent", "plain", "approver", "admin"].map((name) => [name, `${name}-key-for-the-client-tests`]),
);

const config = (port, settings) => `
listen = "127.0.0.1:${port}"
public_url = "http://127.0.0.1:${port}"
${settings}

[keys]
agent = { role = "agent", token = "${KEYS.agent}", own_tools = true }
plain = { role = "agent", token = "${KEYS.plain}" }
approver = { role = "approver", token = "${KEYS.approver}" }
admin = { role = "admin", token = "${KEYS.admin}" }

[rules.large]
tools = ["refund"]
when = "arguments.amount >= 100"
then = "hold"

[rules.never]
tools = ["wipe"]
then = "deny"
message = "Nothing is wiped."
`;

/** Returns the first true value of `condition()`. */
export async function until(what, condition) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`timed out waiting for ${what}`);
}

/** Below the range that the system hands out, so that no other test takes it while its server is down. */
export function freePort() {
  return until("a free port", async () => {
    const port = randomInt(10_000, 20_000);
    const probe = createServer().listen(port, "127.0.0.1");
    const isFree = await once(probe, "listening").then(Boolean, () => false);
    await once(probe.close(), "close");
    return isFree && port;
  });
}

export async function temporaryFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "toolgate-client-"));
  t.after(() => rm(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

/** Starts a gate that lasts as long as the test `t`. `settings` are further lines of TOML. */
export async function startGate(t, settings = "") {
  assert.ok(process.env.TOOLGATE_BIN, "set TOOLGATE_BIN to the toolgate binary to test");
  let child, exited;
  t.after(() => gate.kill());
  const [cwd, port] = [await temporaryFolder(t), await freePort()];
  await writeFile(join(cwd, "toolgate.toml"), config(port, settings));
  const url = `http://127.0.0.1:${port}`;

  const gate = {
    url,
    // Long enough that a test sees a withdrawal only if the client asked for it.
    client: (options) => new Toolgate({ url, key: KEYS.agent, withdrawAfterMs: 3_600_000, ...options }),
    approver: new Toolgate({ url, key: KEYS.approver }),

    async start() {
      const command = ["serve", "--config", "toolgate.toml"];
      child = spawn(resolve(process.env.TOOLGATE_BIN), command, { cwd, env: {} });
      exited = once(child, "exit");
      let log = "";
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
      await until("the gate to be ready", async () => {
        assert.equal(child.exitCode, null, log);
        return (await fetch(`${url}/readyz`).catch(() => undefined))?.ok;
      });
    },

    async kill() {
      child?.kill("SIGKILL");
      await exited;
    },

    async admin(path, method = "GET", body = undefined) {
      const headers = { Authorization: `Bearer ${KEYS.admin}`, "Content-Type": "application/json", Connection: "close" };
      const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      assert.ok(response.ok, text);
      return JSON.parse(text);
    },

    register: (name, tool) => gate.admin(`/v1/tools/${name}`, "PUT", tool),

    /** Every call on record, oldest first. */
    calls: async () => (await gate.admin("/v1/calls")).calls.reverse(),

    /** Each call's error code, or else its status. */
    outcomes: async () => (await gate.calls()).map((call) => call.error?.code ?? call.status),

    held: (count = 1) =>
      until(`${count} held calls`, async () => {
        const calls = await gate.approver.approvals();
        return calls.length === count && calls;
      }),

    /** Waits for the one held call, and decides it. */
    async decide(decision, more) {
      const [call] = await gate.held();
      return gate.approver.decide(call.id, { decision, ...more });
    },
  };
  await gate.start();
  return gate;
}
