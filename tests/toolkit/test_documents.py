"""Documents as the libraries write them, and as LibreOffice 7.4 saved them again (files/)."""

import re
import shutil
from zipfile import ZipFile

import pytest

from stretto_toolkit.documents import analysis, graph
from toolkit.sample_files import FILES, make_document, make_workbook

TAX = "'Bob''s 税'"


@pytest.fixture(params=["libraries", "LibreOffice"])
def saver(request, desk):
    if request.param == "libraries":
        make_workbook(desk.root / "budget.xlsx"), make_document(desk.root / "report.docx")
    else:
        shutil.copytree(FILES, desk.root, dirs_exist_ok=True)
    return request.param


@pytest.fixture
def analyze(desk):
    return lambda cell, **keys: desk.ok("analyze_excel_formula", path="budget.xlsx", cell=cell, **keys)


def places(entries):
    return [entry.get("cell") or entry["range"] for entry in entries]


def save_cells(desk, cells):
    from openpyxl import Workbook

    workbook = Workbook()
    for address, value in cells.items():
        workbook.active[address] = value
    workbook.save(desk.root / "budget.xlsx")


def test_a_docx_and_a_workbook_as_text(desk, saver):
    assert desk.ok("read_document", path="report.docx")["content"] == (
        "# Quarterly report\n\nSales rose\n\n| Item | Price |\n| 咖啡 | 6 |\n\n- Order more tea\n\n第二页的结论\n\n"
        "[Header]\nDraft\n\n"
    )
    read = desk.ok("read_document", path="budget.xlsx", sheet="q1 sales")
    assert read["sheets"] == ["Q1 Sales", "Bob's 税", "Summary", "Loop", "Jan", "Feb"]
    assert read["content"].splitlines()[:3] == [
        "## Sheet Q1 Sales",
        "A1: Item | B1: Price | C1: Count | D1: Total | F1: 2024-03-31",
        f"A2: Tea | B2: 4 | C2: 10 | D2: {'40' if saver == 'LibreOffice' else '=B2*C2'}",
    ]
    assert "Its sheets: Q1 Sales" in desk.error("read_document", path="budget.xlsx", sheet="Q2")


def test_a_pdf_by_pages(desk):
    from pypdf import PdfWriter

    shutil.copy(FILES / "report.pdf", desk.root / "A.PDF")
    whole = desk.ok("read_document", path="A.PDF")
    assert (whole["pages"], "Quarterly report" in whole["content"], "咖啡 6" in whole["content"]) == (2, True, True)
    assert "".join(page["content"] for page in desk.pages("read_document", path="A.PDF", limit=7)) == whole["content"]
    assert desk.ok("read_document", path="A.PDF", page=2)["content"] == "## Page 2\nDraft\n第二页的结论\n\n"
    assert "has 2 pages" in desk.error("read_document", path="A.PDF", page=3)
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(desk.root / "A.PDF")
    assert "may be a scan" in desk.ok("read_document", path="A.PDF")["content"]
    writer.encrypt("a password")
    writer.write(desk.root / "A.PDF")
    assert "has a password" in desk.error("read_document", path="A.PDF")


def test_a_file_that_cannot_be_read_has_its_cause(desk, monkeypatch, tmp_path):
    desk.put({"a.pdf": "text", "b.docx": "", "c.xlsx": b"\xd0\xcf\x11\xe0", "d.xls": ""})
    shutil.copy(FILES / "report.docx", desk.root / "e.xlsx")
    shutil.copy(FILES / "report.pdf", desk.root / "g.pdf")
    causes = {"a.pdf": "damaged", "b.docx": "damaged", "c.xlsx": "password", "d.xls": "not a .pdf", "e.xlsx": "damaged"}
    for path, cause in causes.items():
        assert cause in desk.error("read_document", path=path)
    (tmp_path / "pypdf.py").write_text("raise ImportError('pypdf is not installed')")
    monkeypatch.syspath_prepend(tmp_path)
    assert 'pip install ".[documents]"' in desk.error("read_document", path="g.pdf")


@pytest.mark.slow
def test_precedents_and_dependants_across_sheets(analyze, saver):
    total = analyze("A1", sheet="summary")
    assert total["formula"] == "=SUM('Q1 Sales'!D2:D3)*(1+TaxRate)"
    assert total["precedents"] == [
        {"range": "'Q1 Sales'!D2:D3", "filledCells": 2},
        {"cell": f"{TAX}!A1", "value": 0.25, "name": "TaxRate"},
    ]
    assert places(total["dependants"]) == [f"Summary!A{row}" for row in (2, 3, 6, 9)]
    assert total["counts"] == {"precedents": 7, "dependants": 4, "errors": 0}
    assert (total["value"], len(total["notes"])) == ((87.5, 0) if saver == "LibreOffice" else (None, 1))
    assert {"'Q1 Sales'!D2", "Summary!C1", "Summary!A5"} <= set(places(analyze("q1 sales!$b$2")["dependants"]))
    assert places(analyze("taxrate")["dependants"]) == [f"{TAX}!B2", "Summary!A1"]
    for cell, expected in {
        "D3": ["'Q1 Sales'!B3", "'Q1 Sales'!C3"],
        "Summary!A4": ["'Q1 Sales'!C2:C3"],
        "Summary!A5": ["'Q1 Sales'!B:B"],
        "Summary!A6": ["Summary!A1"],
        "Summary!A8": ["Jan!A1", "Feb!A1", "Feb!B1"],
        "Summary!C1": ["'Q1 Sales'!B2:B3"],
    }.items():
        assert places(analyze(cell)["precedents"]) == expected


def test_cycles_and_what_is_not_followed(analyze, saver):
    on, after = analyze("Loop!A1"), analyze("Loop!D1")
    assert on["cycles"] == after["cycles"] == [["Loop!A1", "Loop!B1", "Loop!C1", "Loop!A1"]]
    assert (on["inCycle"], after["inCycle"], analyze("Summary!A2")["cycles"]) == (True, False, [])
    assert "INDIRECT" in analyze("Summary!A6")["notes"][-1]
    assert "not defined" in analyze("Summary!A7")["errors"][0]["cause"]


@pytest.mark.slow
def test_an_error_is_traced_to_where_it_begins(desk, analyze):
    shutil.copy(FILES / "budget.xlsx", desk.root)
    found = analyze("Summary!A3")
    assert found["value"] == "#DIV/0!"
    assert found["errors"] == [{"cell": f"{TAX}!B2", "error": "#DIV/0!", "cause": "It comes from =A1/B1."}]
    assert analyze("Loop!D1")["errors"][0]["cause"] == "It depends on a cycle."
    assert places(analyze("Summary!C2")["precedents"]) == ["'Q1 Sales'!B2:B3"]
    for cell in ("A1:B2", "A0", "ZZZZ1", "Nowhere!A1", '"'):
        assert re.search("not one cell|no sheet", desk.error("analyze_excel_formula", path="budget.xlsx", cell=cell))


@pytest.mark.slow
def test_odd_references(desk, analyze):
    formulas = [
        "=A1",
        "=Gone!A1+#REF!+Sheet!#REF!",
        "=[1]Other!A1",
        "=SUM(Sheet!B1:Sheet!C2,9:9)",
        "=SUM(B1:INDEX(C:C,2))",
    ]
    formulas += ["=_xlfn.LET(_xlpm.x,B1,_xlpm.x+LOG10(1E+3))", '="open']
    save_cells(desk, {f"A{row}": formula for row, formula in enumerate(formulas, 1)} | {"XFD9": 1})
    assert analyze("A1")["cycles"] == [["Sheet!A1", "Sheet!A1"]]
    assert re.search('"Gone".*deleted', analyze("A2")["errors"][0]["cause"])
    assert "another workbook" in analyze("A3")["notes"][-1]
    assert analyze("A4")["precedents"] == [
        {"range": "Sheet!B1:C2", "filledCells": 0},
        {"range": "Sheet!9:9", "filledCells": 1},
    ]
    assert places(analyze("XFD9")["dependants"]) == ["Sheet!A4"]
    assert places(analyze("A5")["precedents"]) == ["Sheet!B1", "Sheet!C:C"]
    assert (places(analyze("A6")["precedents"]), analyze("A6")["errors"]) == (["Sheet!B1"], [])
    assert "cannot be parsed" in analyze("A7")["notes"][-1]


def test_shared_formulas_as_excel_stores_them(desk, analyze):
    save_cells(desk, {"B1": "=A1*2", "B2": "=0"})
    with ZipFile(desk.root / "budget.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(desk.root / "budget.xlsx", "w") as archive:
        for name, part in parts.items():
            shared = part.replace(b"<f>A1*2", b'<f t="shared" ref="B1:B2" si="0">A1*2')
            archive.writestr(name, shared.replace(b"<f>0</f>", b'<f t="shared" si="0"/>'))
    assert analyze("B2")["formula"] == "=A2*2"


def test_a_long_cycle_many_dependants_and_the_limits(desk, analyze, monkeypatch):
    chain = {f"A{row}": f"=A{row + 1}" for row in range(1, 1200)} | {"A1200": "=A1"}
    save_cells(desk, chain | {f"B{row}": "=C1" for row in range(1, 151)})
    assert analyze("A1")["cycles"][0][-3:] == ["Sheet!A11", "… 1189 more", "Sheet!A1"]
    pages = desk.pages("analyze_excel_formula", path="budget.xlsx", cell="C1")
    assert [cell for page in pages for cell in places(page["dependants"])] == [f"Sheet!B{row}" for row in range(1, 151)]
    assert "A1200: =A1" in desk.pages("read_document", path="budget.xlsx")[-1]["content"]
    # Here, so that it sees the lower limits.
    monkeypatch.setattr(analysis, "isolated", lambda is_unwanted, read, *arguments: read(*arguments))
    monkeypatch.setattr(graph, "_LIMIT_STEPS", 100)
    assert "too many links" in analyze("A1")["notes"][0]
    monkeypatch.setattr(graph, "_LIMIT_CELLS", 100)
    assert "limit of 100 cells" in desk.error("analyze_excel_formula", path="budget.xlsx", cell="A1")
