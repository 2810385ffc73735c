// Compiled and never run: guarding a tool or wrapping a function keeps its types.

import { generateText, type LanguageModel, tool, ToolLoopAgent } from "ai";
import { guard, Toolgate } from "toolgate-client/ai";
import { z } from "zod";

declare const model: LanguageModel;
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Expected>(proof: Same<Actual, Expected>): void };

const gate = new Toolgate();
const parameters = z.object({ amount: z.number().default(1) });
const refund = tool({ inputSchema: parameters, execute: ({ amount }) => ({ refunded: amount }) });

const { staticToolResults } = await generateText({ model, prompt: "", tools: guard(gate, { refund }) });
for (const { output } of staticToolResults) typeOf(output).is<{ refunded: number }>(true);

const agent = new ToolLoopAgent({ model, tools: guard(gate, { refund }, { context: { user: "u_17" } }) });
typeOf(agent.tools.refund).is<typeof refund>(true);

const inferred = gate.wrap({ name: "refund", parameters }, async (input) => input);
typeOf((await inferred()).output).is<{ amount: number }>(true);

const declared = gate.wrap({ name: "refund", parameters: { type: "object" } }, (input: { id: string }) => input.id);
typeOf((await declared()).output).is<string>(true);

// @ts-expect-error The function wants what the schema does not give.
gate.wrap({ name: "refund", parameters }, (input: { amount: string }) => input);
