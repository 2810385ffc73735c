"""Checks a page with axe-core."""

from pathlib import Path

AXE = Path(__file__).with_name("axe") / "node_modules/axe-core/axe.min.js"
FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
}"""


def assert_accessible(page):
    """Fails if axe-core finds a serious fault in what `page` shows now, in the light scheme or the dark."""
    if not page.evaluate("'axe' in window"):
        # The page's content security policy would refuse a script element.
        page.evaluate(AXE.read_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        faults = page.evaluate(FAULTS)
        assert not faults, "\n".join([f"in the {scheme} scheme:", *faults])
