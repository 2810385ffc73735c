"""Public OpenAPI documents: every operation is imported, or skipped with a reason."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import yaml

PACKAGES = Path(__file__).parent / "documents/node_modules"
EXAMPLES = PACKAGES / "@readme/oas-examples"
GITHUB = PACKAGES / "@octokit/openapi/generated/api.github.com.json"
METHODS = ["get", "head", "post", "put", "patch", "delete", "options", "trace"]


def table(name, document, base_url="http://127.0.0.1:1/"):
    return f'[apis.{name}]\ndocument = "{document}"\nbase_url = "{base_url}"\n'


def check(folder, config):
    """The lines of `toolgate check`."""
    (folder / "toolgate.toml").write_text(config)
    command = [os.environ["TOOLGATE_BIN"], "check", "--config", folder / "toolgate.toml"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def routes(spec):
    for path, item in spec.get("paths", {}).items():
        for step in item.get("$ref", "#").split("/")[1:]:
            item = (spec if step in spec else item)[unquote(step).replace("~1", "/")]
        yield from (f"{method.upper()} {path}" for method in METHODS if method in item)


def imported_and_skipped(folder, document):
    lines = check(folder, table("api", document))
    imported = dict(line.strip().split(": ", 1) for line in lines if line.startswith("  "))
    skipped = dict(found.groups() for line in lines if (found := re.search(r"\((.+)\) is skipped: (.+)", line)))
    return imported, skipped


def test_each_example_is_imported_except_for_its_uploads(tmp_path):
    documents = sorted(EXAMPLES.glob("[23].*/json/*.json"))
    assert len(documents) >= 60
    for document in documents:
        imported, skipped = imported_and_skipped(tmp_path, document)
        assert sorted([*imported.values(), *skipped]) == sorted(routes(json.loads(document.read_text()))), document
        assert all(re.search("uploads a file|image/png|octet-stream", why) for why in skipped.values()), skipped
    for document in EXAMPLES.glob("[23].*/yaml/*.yaml"):
        imported, skipped = imported_and_skipped(tmp_path, document)
        assert sorted([*imported.values(), *skipped]) == sorted(routes(yaml.safe_load(document.read_text()))), document


def test_github_is_imported_except_for_its_upload(tmp_path):
    imported, skipped = imported_and_skipped(tmp_path, GITHUB)
    assert len(imported) == 1233
    assert imported["api_repos_get"] == "GET /repos/{owner}/{repo}"
    assert list(skipped) == ["POST /repos/{owner}/{repo}/releases/{release_id}/assets"]
