// A wrapped function's parameters: a JSON Schema, or a library's schema that can give one.

type Verdict<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly { readonly message: string; readonly path?: readonly Segment[] | undefined }[] };

type Segment = PropertyKey | { readonly key: PropertyKey };

/** The part of Standard Schema and Standard JSON Schema (standardschema.dev) that is used here. */
export interface StandardSchema<Output> {
  readonly "~standard": {
    readonly types?: { readonly output: Output } | undefined;
    readonly validate?: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => object };
  };
}

export type Schema<Output> = StandardSchema<Output> | { readonly [keyword: string]: unknown; "~standard"?: never };

export function toJsonSchema(schema: Schema<unknown>): object {
  const standard = schema["~standard"];
  if (!standard) return schema;
  if (!standard.jsonSchema) throw new TypeError("`parameters` cannot give a JSON Schema: convert it, or use zod 4");
  return standard.jsonSchema.input({ target: "draft-2020-12" });
}

/** Applies what JSON Schema cannot say: the library's defaults, transforms and refinements. */
export async function parse<Output>(schema: Schema<Output>, value: unknown): Promise<Output> {
  const verdict = await schema["~standard"]?.validate?.(value);
  if (!verdict) return value as Output;
  if (!verdict.issues) return verdict.value;
  const lines = verdict.issues.map(({ path = [], message }) => {
    const keys = path.map((segment) => String(typeof segment === "object" ? segment.key : segment));
    return `- /${keys.join("/")}: ${message}`;
  });
  throw new Error(["Invalid arguments:", ...lines].join("\n"));
}
