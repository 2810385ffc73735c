"""The README and docs/ work as written. docs/testing.md has the rules for whoever writes a page."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from conftest import free_port

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n(?=(?:\n```text\n(.*?)^```)?)", re.MULTILINE | re.DOTALL)

# A block with one of these is left out: it needs a build, a download, a container or another server.
NEEDS_MORE = re.compile(
    r"\b(cargo (?!run -- )|pip |npm |docker |kubectl |llama-server )|bench/|\.ci/|postgres://|example\.com"
)

# `serve` would not return, so it goes to the background, in place of the gate before it.
# The manual says to stop the gate before running `sqlite3`.
PRELUDE = """
set -euo pipefail
stop_gate() { [[ -z ${gate:-} ]] || { kill "$gate"; wait "$gate" || true; }; gate=; }
toolgate() {
    [[ $1 == serve ]] || { command toolgate "$@"; return; }
    stop_gate
    env toolgate "$@" &>>gate.log &
    gate=$!
    until command toolgate healthcheck &>/dev/null; do
        kill -0 "$gate" || { cat gate.log; exit 1; }
        sleep 0.05
    done
}
cargo() { shift 2; toolgate "$@"; }
sqlite3() { stop_gate; command sqlite3 "$@"; }

export WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
toolgate serve --config config/toolgate.toml
curl "$TOOLGATE_URL/v1/calls" -H 'Content-Type: application/json' \
  -d '{"name": "create_file", "arguments": {"path": "held.txt", "content": ""}}' >/dev/null
"""


@dataclass
class Block:
    text: str
    output: str


def blocks(page, language):
    return [Block(text, output) for kind, text, output in FENCE.findall(page.read_text()) if kind == language]


def commands(page):
    return [block for block in blocks(page, "sh") if not NEEDS_MORE.search(re.sub(r" # .*", "", block.text))]


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def each_page(having):
    pages = [page for page in PAGES if having(page)]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


class Checkout:
    """A folder like the repository's root. The manual's 8470 is a free port here, and any other is `executor`'s."""

    def __init__(self, folder, executor):
        self.folder, self.port, self.other_port = folder, free_port(), executor.server_port
        for path in [*ROOT.glob("config/**/*.*"), *ROOT.glob("examples/*.yaml")]:
            self.save(path.relative_to(ROOT), path.read_text())
        self.save(".curlrc", "fail-with-body\nsilent\nshow-error\n")
        (folder / "bin").mkdir()
        (folder / "bin/toolgate").symlink_to(Path(os.environ["TOOLGATE_BIN"]).resolve())
        # An upstream in an example would download its server.
        (folder / "bin/npx").symlink_to(shutil.which("false"))
        self.env = {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "HOME": folder,
            "TOOLGATE_LISTEN": f"127.0.0.1:{self.port}",
            "TOOLGATE_URL": f"http://127.0.0.1:{self.port}",
        }

    def save(self, name, text):
        def address(match):
            return f"127.0.0.1:{self.port if match[1] == '8470' else self.other_port}"

        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(re.sub(r"127\.0\.0\.1:(\d+)", address, text))

    def run(self, script):
        """The exit code and the output. Whatever the script has left running is ended."""
        self.save("script.sh", script)
        self.save("typed", "what-the-reader-types-at-a-prompt\n")
        command = ["bash", "-c", "exec bash script.sh <typed &>printed"]
        with subprocess.Popen(command, cwd=self.folder, env=self.env, start_new_session=True) as shell:
            try:
                return shell.wait(120), (self.folder / "printed").read_text()
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)


@pytest.fixture
def checkout(tmp_path, executor):
    return Checkout(tmp_path, executor)


@each_page(commands)
def test_commands_run_and_print_what_is_shown(page, checkout):
    for block in blocks(page, "toml"):
        if name := re.match(r"# (\w+\.toml)\n", block.text):
            checkout.save(name[1], block.text)
    script = PRELUDE
    for number, block in enumerate(commands(page)):
        script += f"{{\n{block.text}}} &>output.{number} || true\n" if block.output else block.text

    code, printed = checkout.run(script)
    assert code == 0, printed
    for number, block in enumerate(commands(page)):
        if block.output:
            output = (checkout.folder / f"output.{number}").read_text()
            shown = ".*".join(map(re.escape, block.output.split("…")))
            assert re.search(shown, output, re.DOTALL), f"{block.text}printed:\n{output}"


@each_page(lambda page: blocks(page, "toml"))
def test_configuration_passes_the_check(page, checkout):
    for block in blocks(page, "toml"):
        checkout.save("block.toml", block.text)
        code, printed = checkout.run("toolgate check --config block.toml --skip-secrets")
        assert code == 0, block.text + printed


@each_page(lambda page: blocks(page, "json"))
def test_json_parses(page):
    for block in blocks(page, "json"):
        assert json.loads(block.text)


def test_no_block_escapes_these_checks_under_another_name():
    kinds = {kind for page in PAGES for kind, _, _ in FENCE.findall(page.read_text())}
    assert kinds <= {"sh", "toml", "json", "text", "python", "ts"}


def test_links_and_anchors_resolve():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_contents_name_every_page():
    listed = {path for path, _ in links(ROOT / "docs/README.md")}
    assert listed == {page.name for page in PAGES} - {"README.md"}
