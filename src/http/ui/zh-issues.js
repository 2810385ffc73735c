// Issues in Chinese, from their parameters, which docs/errors-and-repairs.md lists. A keyword gives the
// sentence, and a reason adds to it or replaces it.

import { repairInChinese } from "./zh-repairs.js";

/** Numbers and allowed values are their JSON text. @typedef {Record<string, any>} Params */
/** @typedef {{path: string, keyword: string, params: Params}} Facts */

/** @type {Record<string, string>} */
const TYPES = { string: "字符串", number: "数字", integer: "整数", boolean: "布尔值", array: "数组", object: "对象" };
/** @type {Record<string, string>} */
const COMPARISONS = { ">=": "大于或等于", ">": "大于", "<=": "小于或等于", "<": "小于" };
/** @type {Record<string, string>} */
const FORMATS = {
  date: "日期",
  "date-time": "带时区的日期时间",
  time: "带时区的时间",
  duration: "时长",
  email: "邮箱地址",
  hostname: "主机名",
  regex: "正则表达式",
  uri: "网址",
};
/** What an input method types in place of JSON's punctuation. */
const FULL_WIDTH = /^[，：；、｛｝［］【】\u3000]/;

/** @param {string} name */
const quoted = (name) => `“${name}”`;
/** Sets Latin letters and digits apart from the Chinese before them. @param {string} text */
const spaced = (text) => (/^[!-~]/.test(text) ? ` ${text}` : text);
/** @param {unknown[]} parts */
const clauses = (...parts) => parts.filter(Boolean).join("；");
/** @param {string | string[]} names */
const types = (names) => spaced([names].flat().map((name) => TYPES[name] ?? ` ${name} `).join("或").trim());

/** @type {(params: Params, name: string, word?: (item: string) => string) => string} */
function list(params, name, word = quoted) {
  const [items, omitted] = [(params[name] ?? []).map(word).join("、"), params[`${name}Omitted`]];
  return omitted ? `${items}（${items ? "另有" : "共"} ${omitted} 个未列出）` : items;
}

/** @param {Params} params */
const values = (params) => list(params, "allowedValues", String);
/** @type {(label: string, items: string) => string} */
const labelled = (label, items) => items && `${label}：${items}`;
/** @param {Params} params */
const objectKeys = (params) =>
  clauses(labelled("必填字段", list(params, "requiredKeys")), labelled("可用字段", list(params, "otherKeys")));
/** @param {Params} params */
const comparison = (params) => `${COMPARISONS[params.comparison]} ${params.limit}`;
/** @param {Params} params */
const bound = (params) => `必须${comparison(params)}`;
/** @param {Params} params */
const mostItems = ({ limit }) => `最多只能有 ${limit} 项`;
/** @param {Params} params */
const dependency = ({ property, deps }) => `有字段${quoted(property)}时，必须同时提供 ${deps.replaceAll(", ", "、")}`;

/** What a subschema asks for. @param {Params} params */
function condition(params) {
  if (params.type) return `类型为${types(params.type)}`;
  if (params.allowedValues) return `取值为${spaced(values(params))}`;
  if (params.requiredKeys) return `含有字段${list(params, "requiredKeys")}`;
  return params.comparison ? comparison(params) : `匹配正则表达式 ${params.pattern}`;
}

/** @param {Params} params */
const conditions = (params) => params.conditions?.map(condition).join("，且");

/** @type {(name: string, params: Params) => string} */
function unexpected(name, params) {
  const patterns = list(params, "allowedPatterns", (pattern) => `名称匹配 ${pattern} 的字段`);
  const allowed = [list(params, "allowedKeys"), patterns].filter(Boolean).join("、");
  return clauses(`不允许有字段${quoted(name)}`, params.allowedKeys && (labelled("可用字段", allowed) || "此处不接受任何字段"));
}

/** @type {(params: Params, path: string) => string} */
function alternatives(params, path) {
  if (!params.alternatives) return "不符合任何一种允许的形式";
  /** @param {Facts} issue */
  const placed = (issue) => (issue.path === path ? word(issue) : `${issue.path} ${word(issue)}`);
  /** @type {(alternative: Params, index: number) => string} */
  const numbered = ({ issues, issuesOmitted }, index) => {
    const found = [...issues.map(placed), issuesOmitted && `有 ${issuesOmitted} 个问题未列出`];
    return `（${index + 1}）${found.filter(Boolean).join("，")}`;
  };
  const more = params.alternativesOmitted && `另有 ${params.alternativesOmitted} 种形式未列出`;
  return `请解决其中一组问题：${clauses(...params.alternatives.map(numbered), more)}`;
}

/** @param {Params} params */
function several({ passingSchemas, conditions }) {
  /** @type {(index: string, which: number) => string} */
  const branch = (index, which) =>
    `第 ${Number(index) + 1} 种${conditions[which].requiredKeys.length ? `（${condition(conditions[which])}）` : ""}`;
  return `只能符合一种允许的形式，但同时符合${passingSchemas.map(branch).join("和")}`;
}

/** @param {Params} params */
function typeMismatch(params) {
  const wanted = `必须是${types(params.type)}`;
  const sentence = params.sentType ? `参数必须是一个 JSON 对象，而不是${types(params.sentType)}` : wanted;
  return clauses(sentence, labelled("可选值", values(params)), objectKeys(params));
}

/** @param {Params} params */
function syntaxError({ line, column, near }) {
  return line ? `JSON 第 ${line} 行第 ${column} 列有误${near ? `（${quoted(near)}附近）` : ""}` : "JSON 有误";
}

/** @type {Record<string, (params: Params, path: string) => string>} */
const KEYWORDS = {
  type: typeMismatch,
  enum: (params) => clauses(`必须是以下值之一：${values(params)}`, params.type && `也可以是${types(params.type)}`),
  const: ({ allowedValue }) => (allowedValue ? `必须等于 ${allowedValue}` : "必须等于规定的固定值（过长，未列出）"),
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: bound,
  exclusiveMaximum: bound,
  multipleOf: ({ multipleOf }) => `必须是 ${multipleOf} 的整数倍`,
  minLength: ({ limit }) => `至少要有 ${limit} 个字符`,
  maxLength: ({ limit }) => `最多只能有 ${limit} 个字符`,
  pattern: ({ pattern }) => `必须匹配正则表达式 ${pattern}`,
  format: ({ format, example }) =>
    `必须是${FORMATS[format] ? `有效的${FORMATS[format]}` : ` ${format} 格式`}${example ? `，例如 ${example}` : ""}`,
  minItems: ({ limit }) => `至少要有 ${limit} 项`,
  maxItems: mostItems,
  items: mostItems,
  additionalItems: mostItems,
  unevaluatedItems: mostItems,
  uniqueItems: ({ i, j }) => `不能有重复项（下标 ${Math.min(i, j)} 和 ${Math.max(i, j)} 的两项相同）`,
  contains: (params) =>
    `必须有${params.maxContains ? ` ${params.minContains} 至 ${params.maxContains}` : `至少 ${params.minContains}`} 项` +
    (labelled("满足", conditions(params)) ?? "符合要求"),
  minProperties: ({ limit }) => `至少要有 ${limit} 个字段`,
  maxProperties: ({ limit }) => `最多只能有 ${limit} 个字段`,
  required: (params) => clauses(`缺少必填字段${quoted(params.missingProperty)}`, labelled("可选值", values(params))),
  dependentRequired: dependency,
  dependencies: dependency,
  additionalProperties: (params) => unexpected(params.additionalProperty, params),
  unevaluatedProperties: (params) => unexpected(params.unevaluatedProperty, params),
  propertyNames: ({ propertyName, cause }) => `字段名${quoted(propertyName)}无效${cause ? `：${word(cause)}` : ""}`,
  not: (params) => labelled("不允许以下情况", conditions(params)) ?? "属于不允许的取值",
  anyOf: alternatives,
  oneOf: (params, path) => (params.passingSchemas ? several(params) : alternatives(params, path)),
  "false schema": () => "此处不允许有值，请删除",
  schema: () => "不符合该工具的参数定义",
  parse: syntaxError,
  limit: () => "无法完成验证",
  request: () => "无法放入请求",
};

/** @type {(why: string) => (sentence: string) => string} */
const because = (why) => (sentence) => `${sentence}：${why}`;
/** @type {(sentence: string, why: string, params: Params) => string} */
const unlessFullWidth = (sentence, why, { near = "" }) => `${sentence}：${FULL_WIDTH.test(near) ? "请改用半角的标点和空格" : why}`;
/** @param {Params} params */
const marks = ({ expected }) => `此处应为 ${expected.join(" 或 ")}`;

/** @type {Record<string, (sentence: string, params: Params) => string>} */
const REASONS = {
  renamed: (sentence, { key }) => `${sentence}（可能误写成了${quoted(key)}）`,
  too_deep: (sentence, { inside }) => `${sentence}（它被放在了${quoted(inside)}里，应移到这一层）`,
  too_high: (sentence, { foundAt }) => `${sentence}（它被放在了${foundAt ? ` ${foundAt} 中` : "最外层"}，应移入此对象）`,
  in_text: (sentence, { inside }) => `${sentence}（它似乎混入了${quoted(inside)}的文本，应单独作为一个字段）`,
  spilled: (sentence, params) => `${sentence}（应将${list(params, "keys")}放入其中）`,
  whole_call: (sentence, { inside }) => `${sentence}（传入的是整个调用，只需保留${quoted(inside)}中的内容）`,
  belongs_inside: (sentence, { inside }) => `${sentence}（它应放在${quoted(inside)}里）`,
  misspelt: (sentence, { meant }) => `${sentence}（是否应为${quoted(meant)}？）`,
  letter_case: (sentence, { meant }) => `${sentence}：它与${quoted(meant)}只有大小写不同`,
  encoded: (sentence) => `${sentence}，而不是写成字符串的 JSON`,
  broken_json: (sentence, { cause }) => `${sentence}，而不是字符串；字符串中的 ${word(cause)}`,
  unsatisfiable: () => "按该工具的参数定义，此处没有任何值能通过验证，请删除",
  backtracked: (sentence) => `${sentence}（匹配过于复杂，已中止；请缩短或简化此值）`,
  out_of_time: because("内容过大或过于复杂，验证超时"),
  too_long_to_check: (sentence, { limit }) => `${sentence}：超过 ${limit} 字节，无法检查其格式`,
  repairable: (sentence, { repairs }) =>
    [sentence, ...repairs.map((/** @type {string} */ kind) => `应${repairInChinese(kind)}`)].join("，"),
  not_json: (_, params) => clauses("内容不是 JSON，参数必须是一个 JSON 对象", objectKeys(params)),
  cut_off: (_, { line, column }) => `JSON 不完整，在第 ${line} 行第 ${column} 列中断`,
  typographic_quotes: because('不能使用中文引号（“ ”），请改用半角双引号（"）'),
  trailing_text: because("结束后还有多余的内容"),
  two_objects: because("含有两个不同的对象，每次调用只能有一个"),
  nesting: (sentence, { limit }) => `${sentence}：嵌套超过 ${limit} 层`,
  expected_mark: (sentence, params) => unlessFullWidth(sentence, marks(params), params),
  expected_key: (sentence, params) => unlessFullWidth(sentence, "此处应为用双引号括起的字段名", params),
  expected_value: (sentence, params) => unlessFullWidth(sentence, "此处应为一个值，字符串须用双引号括起", params),
  unescaped_quote: (sentence, params) => unlessFullWidth(sentence, `${marks(params)}；字符串内的引号须写成 \\"`, params),
  parentheses: because("不能使用圆括号"),
  bad_number: because("数字的写法无效"),
  bad_escape: because("转义无效，反斜杠须写成 \\\\"),
  control_character: because("字符串中的控制字符必须转义"),
  half_surrogate: because("Unicode 代理对不完整，请直接写出该字符，或写全两个 \\u 转义"),
  duplicate_key: (_, { key }) => `字段${key === undefined ? "" : quoted(key)}重复出现，每个字段只能写一次`,
  conflicting_key: (_, { key }) => `字段${quoted(key)}重复出现且取值不同，每个字段只能写一次`,
  reserved_key: (_, { key }) => `字段名${quoted(key)}是保留名称，不能使用`,
  empty_segment: because("它是 URL 路径的一部分，不能为空"),
  dot_segment: because("它是 URL 路径的一部分，不能是“.”或“..”，斜杠之间也不能有“..”"),
  other_route: because("它会使 URL 路径指向另一个接口"),
  bad_header: because("它将作为请求头发送，必须是单行可打印的 ASCII 文本，且首尾没有空格"),
  separator: (sentence, { separator }) => `${sentence}：${quoted(separator)}用于分隔各项，不能出现在某一项中`,
  left_out: because("它是必填项，不能是 null 或空数组"),
  null_item: because("其中的项不能是 null"),
  taken_key: (sentence, { key }) => `${sentence}：字段${quoted(key)}会被当作另一个参数`,
  bad_key: (sentence, { key }) => `${sentence}：${quoted(key)}不能用作请求中的字段名`,
  too_long_to_send: (sentence, { limit }) => `${sentence}：它所在的部分不能超过 ${limit} 字节`,
};

/**
 * @param {Facts} issue
 * @returns {string}
 * @throws {RangeError} for a keyword or reason that a newer replica stored
 */
export function word({ path, keyword, params }) {
  const [sentence, reason] = [KEYWORDS[keyword], params.reason ? REASONS[params.reason] : String];
  if (!sentence || !reason) throw new RangeError(`no words for ${keyword}`);
  // It has none of its keyword's parameters.
  return reason(params.reason === "unsatisfiable" ? "" : sentence(params, path), params);
}
