// All that an agent needs from toolgate: the tools to offer, and the answers to a turn.

const url = process.env.TOOLGATE_URL ?? "http://127.0.0.1:8470";
const token = process.env.TOOLGATE_AGENT_TOKEN;

interface Batch<Message> {
  id: string;
  done: boolean;
  calls: { name: string; status: string }[];
  messages: Message[];
  unhandled?: { type: string; id?: string; message: string }[];
}

async function request<Reply>(path: string, body?: object): Promise<Reply> {
  const response = await fetch(url + path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`toolgate answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Reply;
}

export async function tools<Tool>(format: string): Promise<Tool[]> {
  return (await request<{ tools: Tool[] }>(`/v1/tools?format=${format}`)).tools;
}

/** Runs a turn's calls, waiting for any approvals. No messages means that the model made no calls. */
export async function run<Message>(format: string, turn: object): Promise<Message[]> {
  let batch = await request<Batch<Message>>(`/v1/batches?format=${format}`, turn);
  while (!batch.done) batch = await request(`/v1/batches/${batch.id}?wait=30`);
  for (const call of batch.calls) console.log(`${call.name}: ${call.status}`);
  if (batch.unhandled) throw new Error(`the turn is not a final answer: ${JSON.stringify(batch.unhandled)}`);
  return batch.messages;
}
