// JSON holds an image as base64. The AWS SDK takes bytes, and would encode that text a second time.

interface Message {
  content: { toolResult: { content: { image?: { source: { bytes: string | Uint8Array } } }[] } }[];
}

export function decodeImages(messages: unknown[]): void {
  const blocks = (messages as Message[]).flatMap((message) => message.content);
  for (const { image } of blocks.flatMap((block) => block.toolResult.content)) {
    if (typeof image?.source.bytes === "string") image.source.bytes = Buffer.from(image.source.bytes, "base64");
  }
}
