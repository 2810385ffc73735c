"""openapi-core, which shares no code with the gate, judges the requests that it makes from generated arguments."""

import json
import random
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote

import pytest
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest
from werkzeug.datastructures import ImmutableMultiDict

from conftest import serving
from generated_arguments import generate
from test_documents import EXAMPLES, GITHUB, imported_and_skipped, table

# The gate's own tests have these styles from the specification's table.
BEYOND_THE_JUDGE = {
    "it reads no style, number or list in a multipart body": "/form-data|/multipart-formdata|^PUT /form/primitive",
    "it reads a multipart field without a type as null": "^POST /(images|validate/api)$",
    "it takes an exploded object apart wrongly": "^POST /anything/headers/simple",
    "it casts a parameter of JSON content before it parses it": "^PUT /anything$",
    "it looks for %20 in a value that is decoded already": "/query/spaceDelimited",
    "it takes a schema's name in a mapping for a reference": "/mapping-of-schema-names",
    "it asks for a parameter named Authorization, which the specification ignores": "^PUT /circular$",
    "it looks for a discriminator on a property in the property's value": "/improper-discriminator-placement",
}


class Recorder(BaseHTTPRequestHandler):
    def record(self):
        self.server.last = (
            self.command,
            self.path,
            self.headers,
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
        )
        self.send_response(204)
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = record

    def log_message(self, *_):
        pass


@pytest.fixture
def recorder():
    with serving(Recorder, "/") as server:
        yield server


def without_annotations(node, is_named=False):
    """The judge fills in defaults and then refuses them, and fails on formats that it does not know."""
    if isinstance(node, list):
        return [without_annotations(item) for item in node]
    if not isinstance(node, dict):
        return node
    dropped = () if is_named else ("default", "format", "readOnly", "security", "servers")
    kept = {
        key: without_annotations(it, key == "properties" and not is_named)
        for key, it in node.items()
        if key not in dropped
    }
    if not is_named and isinstance(kept.get("required"), list):
        kept["required"] = [
            name for name in kept["required"] if not node.get("properties", {}).get(name, {}).get("readOnly")
        ]
    return kept


def as_request(template, method, target, headers, body):
    """Splits a request as a web framework would."""
    path, _, query = target.partition("?")
    pattern = re.sub(r"\\\{.*?\\\}", "([^/]+)", re.escape(template.partition("#")[0]))
    values = zip(re.findall(r"\{(.*?)\}", template), re.fullmatch(pattern, path).groups(), strict=True)
    # The judge looks for a label or a matrix under its name in RFC 6570.
    variables = {f"{a}{name}{b}": unquote(value) for name, value in values for a in ("", ".", ";") for b in ("", "*")}
    request = MockRequest(
        "http://localhost", method, template, template, None, variables, dict(headers), None, body or None,
        headers["Content-Type"] or "",
    )  # fmt: skip
    request.parameters.query = ImmutableMultiDict(parse_qsl(query, keep_blank_values=True))
    cookies = re.findall(r"([^ ;=]+)=([^;]*)", headers["Cookie"] or "")
    request.parameters.cookie = ImmutableMultiDict((unquote(name), unquote(value)) for name, value in cookies)
    return request


def misread(arguments, result, schema):
    """The arguments that the judge has read as something else."""
    places = result.parameters
    read = {**places.path, **places.query, **places.header, **places.cookie, "body": result.body}
    # It gives a multipart body's fields as bytes.
    read = json.loads(json.dumps(read, default=bytes.decode))
    for name, value in arguments.items():
        # Of a parameter that is a string or a list, it reads one item as the string.
        if isinstance(value, list) and read.get(name) in value and "oneOf" in schema["properties"][name]:
            read[name] = value
    return [name for name, value in arguments.items() if value not in ([], {}) and read.get(name, value) != value]


def judge_requests(start_gate, recorder, folder, document, tries):
    """How many requests were judged, and what was wrong with them."""
    routes, _ = imported_and_skipped(folder, document)
    spec = without_annotations(json.loads(document.read_text()))
    judge = OpenAPI.from_dict(spec, config=Config(spec_validator_cls=None))
    gate, count, faults = start_gate(table("api", document, recorder.url)), 0, []
    for tool in gate.agent.get("/v1/tools").json()["tools"]:
        route, rng = routes[tool["name"]], random.Random(tool["name"])
        for _ in range(0 if re.search("|".join(BEYOND_THE_JUDGE.values()), route) else tries):
            arguments = generate(tool["parameters"], tool["parameters"], rng)
            call = gate.agent.post("/v1/calls", json={"name": tool["name"], "arguments": arguments}).json()
            if call["status"] != "succeeded":
                assert call["error"]["code"] == "VALIDATION_ERROR", call
                continue
            result = judge.unmarshal_request(as_request(route.split(" ", 1)[1], *recorder.last))
            count += 1
            errors = [str(error.__cause__ or error) for error in result.errors]
            if wrong := errors or misread(arguments, result, tool["parameters"]):
                faults.append((document.name, route, arguments, wrong))
    gate.kill()
    return count, faults


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("documents", "tries", "at_least"),
    [(sorted(EXAMPLES.glob("3.*/json/*.json")), 3, 1500), ([GITHUB], 1, 1150)],
    ids=["examples", "github"],
)
def test_the_judge_accepts_each_request_and_reads_the_same_values(
    start_gate, recorder, tmp_path, documents, tries, at_least
):
    results = [judge_requests(start_gate, recorder, tmp_path, document, tries) for document in documents]
    print("judged:", sum(count for count, _ in results))
    assert [fault for _, faults in results for fault in faults] == []
    assert sum(count for count, _ in results) >= at_least
