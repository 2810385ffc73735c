// Run by .ci/typescript where only the packed package is installed, with none of its optional peers.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Toolgate, ToolError } from "toolgate-client";

test("the package works alone", async (t) => {
  const load = (path: string) => import(path);
  await assert.rejects(load("toolgate-client/ai"), /Cannot find package 'ai'/);
  await assert.rejects(load("toolgate-client/executor"), /Cannot find package 'standardwebhooks'/);

  const { startGate, KEYS } = await load("./gate.mjs");
  const gate = new Toolgate({ url: (await startGate(t)).url, key: KEYS.agent });
  const parameters = { type: "object", required: ["days"] };
  const book = gate.wrap({ name: "book", parameters }, ({ days }: { days: number }) => days + 1);
  const nights: number = (await book({ days: 2 })).output;
  assert.equal(nights, 3);
  await assert.rejects(book({}), ToolError);
});
