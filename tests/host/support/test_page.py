import base64
import csv
import re
from xml.etree import ElementTree

from PIL import Image

from synloom.host.support.page import Page, Plot, Table, literal, new_figure

MARKUP = '"><b>$\\frac{$ 突触\x07'


def test_users_text_stays_text(tmp_path):
    figure = new_figure()
    figure.subplots().set_title(literal(MARKUP))
    page = Page(MARKUP)
    for add in page.heading, page.text, page.listing:
        add(MARKUP)
    page.table(Table([MARKUP], [[MARKUP]]))
    page.plot(Plot("plot", MARKUP, figure, Table(["x"], [[1]])))
    page.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "<b>" not in html and html.count("&lt;b&gt;") == 9
    (source,) = re.findall(r'(?:src|href)="([^"]*)"', html)
    svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
    assert svg == (tmp_path / "plot.svg").read_bytes()
    assert MARKUP[:-1] in "".join(ElementTree.fromstring(svg).itertext())
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.size == (960, 570)


def test_no_text_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas, others = ["=1+1", "+A1", "-A1", "@A1", "\t=1", " =1"], ["-1", "+2.5e-3", "a,b", -0.5]
    Table(["=name"], [[cell] for cell in (*formulas, *others, "a\r=1")]).save(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=name", *(f"'{cell}" for cell in formulas), *map(str, others), "a\n=1"]
