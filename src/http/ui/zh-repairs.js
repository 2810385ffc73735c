// Repairs in Chinese. Each reads both as what was done and as what to do. `{key}` takes that parameter.

/** @type {Record<string, string>} */
const REPAIRS = {
  code_fence: "去掉 Markdown 代码块标记",
  prose: "去掉对象前后的文字",
  double_encoding: "还原被编码了两次的 JSON",
  glued_object: "去掉前面多出的空对象或重复对象",
  python_literal: "将 Python 写法改为 JSON",
  raw_newline: "转义字符串中的换行符或制表符",
  trailing_comma: "去掉末尾多余的逗号",
  surplus_bracket: "去掉多余的括号",
  repeated_key: "去掉取值相同的重复字段",
  parsed_string: "将字符串转为其中的 JSON 值",
  integer_to_string: "将整数转为字符串",
  object_to_string: "将对象转为 JSON 文本",
  value_to_list: "将单个值放入数组",
  object_to_list: "将对象转为它所表示的数组",
  list_to_object: "将空数组转为空对象",
  flattened_key: "将字段“{key}”展开为嵌套结构",
  empty_optional: "去掉值为空的可选字段",
  key_style: "更正字段名，原为“{key}”",
  enum_case: "更正大小写",
  enum_spelling: "改为可选值中的写法",
  wrapper_key: "去掉多余的外层字段“{key}”",
  whole_number: "去掉整数的小数部分",
};

/**
 * Nothing for a kind that is not known, or a key that was not stored.
 * @param {string} kind
 * @param {string} [key]
 */
export function repairInChinese(kind, key) {
  const parts = REPAIRS[kind]?.split("{key}");
  return parts?.length === 1 || key !== undefined ? parts?.join(key) : undefined;
}
