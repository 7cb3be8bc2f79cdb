import runpy
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def test_the_printed_page_shows_the_devices_lights():
    """If this fails, run the command at the top of docs/draw_wearer_card.py."""
    page = runpy.run_path(DOCS / "draw_wearer_card.py")["page"]()
    assert (DOCS / "wearer-card.svg").read_text().strip() == page
