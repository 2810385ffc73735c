"""What the gate says, as an approver reads it in Chinese."""

import json
import re

import pytest
from playwright.sync_api import expect

from inbox_support import browser, gate, hold, new_page, press, sign_in, start_edit

__all__ = ["browser", "gate", "new_page"]

ORDER = {
    "type": "object",
    "properties": {
        "order_id": {"type": "integer"},
        "cents": {"type": "integer", "maximum": 9007199254740993},
        "size": {"enum": ["small", 12345678901234567891]},
        "day": {"type": "string", "format": "date"},
    },
    "required": ["order_id"],
    "additionalProperties": False,
}

# A schema, a value, and the words of its issues.
ISSUES = r"""
{"type":["string","null"]} | 1 | 必须是字符串或 null
{"type":"string","enum":["a","b"]} | 1 | 必须是字符串；可选值："a"、"b"
{"type":"object","properties":{"a":{},"b":{}},"required":["b"]} | 1 | 必须是对象；必填字段：“b”；可用字段：“a”
{"type":"array"} | "[1]" | 必须是数组，而不是写成字符串的 JSON
{"type":"array"} | "[1" | 必须是数组，而不是字符串；字符串中的 JSON 不完整，在第 1 行第 3 列中断
{"anyOf":[{"type":"integer"},{"const":"auto"}]} | true | 必须是以下值之一："auto"；也可以是整数
{"const":{"a":[0,""]}} | 1 | 必须等于 {"a":[0,""]}
{"exclusiveMinimum":1,"multipleOf":0.3} | 0.5 | 必须大于 1 // 必须是 0.3 的整数倍
{"maxLength":0,"pattern":"^a","format":"uuid"} | "b" | 最多只能有 0 个字符 // 必须匹配正则表达式 ^a // 必须是 uuid 格式
{"minItems":3,"uniqueItems":true} | [1,1] | 至少要有 3 项 // 不能有重复项（下标 0 和 1 的两项相同）
{"contains":{"enum":[1,2]},"maxContains":2} | [3] | 必须有 1 至 2 项满足：取值为 1、2
{"contains":{"minLength":2}} | ["a"] | 必须有至少 1 项符合要求
{"not":{"type":"integer","minimum":3}} | 4 | 不允许以下情况：类型为整数，且大于或等于 3
{"not":{}} | 4 | 属于不允许的取值
{"dependentRequired":{"a":["b","c"]}} | {"a":1} | 有字段“a”时，必须同时提供 b、c
{"propertyNames":{"maxLength":1}} | {"ab":1} | 字段名“ab”无效：最多只能有 1 个字符
{"properties":{"a":false}} | {"a":1} | 此处不允许有值，请删除
{"type":"array","enum":["a"]} | ["a"] | 按该工具的参数定义，此处没有任何值能通过验证，请删除
{"required":["a"],"properties":{"a":{"enum":[1]}}} | {} | 缺少必填字段“a”；可选值：1
{"required":["a"]} | {"b":{"a":1}} | 缺少必填字段“a”（它被放在了“b”里，应移到这一层）
{"properties":{"b":{"required":["a"]}}} | {"b":{},"a":1} | 缺少必填字段“a”（它被放在了最外层，应移入此对象）
{"required":["b"],"properties":{"b":{"required":["a"]}}} | {"a":1} | 缺少必填字段“b”（应将“a”放入其中）
{"additionalProperties":false} | {"a":1} | 不允许有字段“a”；此处不接受任何字段
{"properties":{"size":{}},"additionalProperties":false} | {"sise":1} | 不允许有字段“sise”（是否应为“size”？）
{"oneOf":[{"required":["a"]},{}]} | {"a":1} | 只能符合一种允许的形式，但同时符合第 1 种（含有字段“a”）和第 2 种
{"anyOf":[{"maximum":0},{"minimum":9}]} | 5 | 请解决其中一组问题：（1）必须小于或等于 0；（2）必须大于或等于 9
"""

# The text of some arguments, and the words of its issue.
SYNTAX = r"""
{"城市":"北京",} | JSON 第 1 行第 12 列有误，应去掉末尾多余的逗号
{"a":1，"b":2} | JSON 第 1 行第 7 列有误（“，"b":2}”附近）：请改用半角的标点和空格
{"a":1 "b":2} | JSON 第 1 行第 8 列有误（“"b":2}”附近）：此处应为 , 或 }
{"a":“x”} | JSON 第 1 行第 6 列有误：不能使用中文引号（“ ”），请改用半角双引号（"）
{a:1} | JSON 第 1 行第 2 列有误（“a:1}”附近）：此处应为用双引号括起的字段名
{"a":"\d"} | JSON 第 1 行第 7 列有误（“\d"}”附近）：转义无效，反斜杠须写成 \\
{"a":1,"a":2} | 字段“a”重复出现且取值不同，每个字段只能写一次
{"a":1}{"b":2} | JSON 有误：含有两个不同的对象，每次调用只能有一个
[1] | 参数必须是一个 JSON 对象，而不是数组；必填字段：“path”；可用字段：“copies”
北京 | 内容不是 JSON，参数必须是一个 JSON 对象；必填字段：“path”；可用字段：“copies”
"""


@pytest.fixture
def open_in_chinese(new_page, gate):
    return lambda call="": sign_in(new_page(locale="zh-CN"), f"{gate.url}/ui#{call}")


def rows(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


def said(page, remarks):
    return " // ".join(page.evaluate("async all => all.map((await import('./ui/messages.js')).sayRemark)", remarks))


def test_issues_and_json_errors_are_chinese_and_the_model_reads_english(open_in_chinese, gate):
    gate.register("copy", parameters=ORDER, approval={})
    call = hold(gate, {"orderId": 7, "cents": 9007199254740994, "size": "XL", "day": "明天", "<b>\u202e": 1})
    page = open_in_chinese(call)
    issues = page.locator("#call .issue")
    words = [
        "缺少必填字段“order_id”（可能误写成了“orderId”）",
        "不允许有字段“<b>U+202E”；可用字段：“order_id”、“cents”、“size”、“day”",
        "必须小于或等于 9007199254740993",
        '必须是以下值之一："small"、12345678901234567891',
        "必须是有效的日期，例如 2025-01-31",
    ]
    expect(issues).to_have_text(words)
    press(page, "English")
    expect(issues.nth(2)).to_have_text("must be <= 9007199254740993")
    start_edit(page, '{"order_id": 7,\n "day": "明天",}')
    expect(issues).to_have_text(["invalid JSON: trailing comma at line 2 column 18"])
    press(page, "中文")
    expect(issues).to_have_text(["JSON 第 2 行第 14 列有误，应去掉末尾多余的逗号"])

    # Approved as it is, the call is stored with its issues.
    content = gate.decide(call, "approve")["content"]
    assert "- /cents: must be <= 9007199254740993\n" in content
    failure = open_in_chinese(call).locator(".failure")
    expect(failure).to_contain_text("参数未通过验证")
    for sentence in words:
        expect(failure).to_contain_text(sentence)


def test_repairs_and_refusals_are_chinese(open_in_chinese, gate):
    gate.register("copy", parameters=ORDER, approval={}, repair=True)
    page = open_in_chinese(hold(gate, {"orderId": 7, "cents": "5"}))
    repairs = ["已自动修复：更正字段名，原为“orderId”", "已自动修复：将字符串转为其中的 JSON 值"]
    expect(page.locator("#arguments .repair")).to_have_text(repairs)

    problem = json.dumps({"code": "UNAVAILABLE", "detail": "the database cannot be used at the moment"})
    page.route(
        "**/validate", lambda route: route.fulfill(status=503, content_type="application/problem+json", body=problem)
    )
    press(page, "编辑")
    expect(page.locator("#notice")).to_have_text(re.compile("^网关暂时不可用"))


def test_each_kind_of_issue_has_its_sentence(open_in_chinese, gate):
    page = open_in_chinese()

    def words(response):
        return said(page, response.json()["error"]["issues"])

    for schema, value, expected in rows(ISSUES):
        body = {"schema": json.loads(schema), "instance": json.loads(value)}
        assert words(gate.agent.post("/v1/schemas/validate", json=body)) == expected
    for text, expected in rows(SYNTAX):
        assert words(gate.agent.post("/v1/validate", json={"name": "copy", "arguments": text})) == expected


def test_what_another_version_stored_stays_english(open_in_chinese):
    remarks = [
        {"keyword": "minimum"},
        {"keyword": "new", "params": {}},
        {"keyword": "parse", "params": {"reason": "new"}},
        {"kind": "key_style"},
        {"kind": "new"},
    ]
    found = said(open_in_chinese(), [{"path": "", "message": "as stored", **remark} for remark in remarks])
    assert found.split(" // ") == ["as stored"] * len(remarks)
