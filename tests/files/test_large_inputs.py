"""What the plugins take from outside, at each limit and past it, in a process with 1 GB and capped processor time."""

import json
import subprocess
import sys
import zlib
from hashlib import sha256
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from harmonia.generated import DESIGNING, Folder, dispatch, planned
from http_server.rig import client_of, process, refused
from stretto_hookspecs import EventRow, count_json_values
from stretto_receipts import document
from support import STRETTO
from toolkit.sample_files import FILES, make_document

resource = pytest.importorskip("resource")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.exhaustive,
    pytest.mark.timeout(600),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps"),
]

MIB = 2**20
QUICK, SLOW = 10, 90


def cap(pid, seconds):
    resource.prlimit(pid, resource.RLIMIT_DATA, (10**9, 10**9))
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds))


def run(command, seconds, status):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, preexec_fn=lambda: cap(0, seconds))
    said = done.stdout + done.stderr
    assert (done.returncode, "MemoryError" in said, "Traceback" in said) == (status, False, False), said[-2000:]
    return said


def stretto(*words, seconds=QUICK, status=1):
    return run([*STRETTO, *words], seconds, status)


def many(item, times):
    return b"[" + (item + b",") * (times - 1) + item + b"]"


def distinct_keys(count):
    return json.dumps({f"k{number}": f"v{number}" for number in range(count)}).encode()


def wide_text(size):
    """One such character makes Python keep four bytes for each of the others."""
    return '"🎼'.encode() + b"x" * (size - 6) + b'"'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_counted_outside_strings_only(encoding):
    text = json.dumps({"a,[{": ['",∀', "\\", {"b": 1}], "c": []}, ensure_ascii=False)
    assert [count_json_values(text.encode(encoding), limit) for limit in (100, 7, 2)] == [7, 7, 3]


class TestReceipts:
    @pytest.fixture
    def receipt(self, bench):
        bench.start("work")
        bench.ok("work")
        return json.loads(bench.engine.call("receipt_get", {"project_name": "p"}, paged=False)["content"])

    @pytest.mark.parametrize(
        ("extra", "cause"),
        [
            pytest.param(lambda: many(b"{}", 30_000_000), "limit of 64 MiB", id="90 MB"),
            pytest.param(lambda: many(b"{}", 20_000_000), "limit of 2,500,000 values", id="60 MB"),
            pytest.param(lambda: b'"' + b"\x7f" * 60 * MIB + b'"', "limit of 64 MiB", id="DEL"),
            pytest.param(lambda: distinct_keys(2_490_000), "does not match its hash", id="most keys"),
            pytest.param(lambda: many(b'{"a":{"b":"cd"}}', 830_000), "does not match its hash", id="most objects"),
            pytest.param(lambda: wide_text(63 * MIB), "does not match its hash", id="longest text"),
        ],
    )
    def test_a_padded_one(self, receipt, tmp_path, extra, cause):
        (tmp_path / "r.json").write_bytes(json.dumps(receipt).encode()[:-1] + b', "extra": ' + extra() + b"}")
        assert cause in stretto("receipt", "--check", tmp_path / "r.json", seconds=QUICK if "limit" in cause else SLOW)

    def test_a_long_history_passes_and_any_size_lifts_the_limit(self, receipt, tmp_path):
        steps = [{**receipt["events"][1]} for _ in range(150_000)]
        events = [{**event, "seq": seq} for seq, event in enumerate([*receipt["events"], *steps], 1)]
        document.chain_anew(events)
        text = document.to_text(document.seal("p", "iter-1", events))
        (path := tmp_path / "r.json").write_text(text)
        assert "chain of 150,0" in stretto("receipt", "--check", path, seconds=SLOW, status=0)
        path.write_text(document.to_text(receipt) + " " * 65 * MIB)
        assert "--any-size" in stretto("receipt", "--check", path)
        stretto("receipt", "--check", path, "--any-size", status=0)


class TestImports:
    @pytest.fixture
    def folder(self, tmp_path):
        folder = Folder(tmp_path)
        folder.workflow(), folder.project(), folder.context("iter-1", DESIGNING, planned())
        return folder

    def bring(self, folder, **keys):
        return stretto("import", "harmonia", folder.path, "--yes", **keys)

    @pytest.mark.parametrize(
        ("name", "content", "cause"),
        [
            ("p/iter-1/dispatches.json", lambda: many(b"{}", 20_000_000), "limit of 16 MiB"),
            ("p/iter-1/dispatches.json", lambda: many(b"{}", 5_000_000), "limit of 500,000 JSON values"),
            ("p/iter-1/dispatches.json", lambda: many(b"{}", 245_000), "Field required"),
            ("p/iter-1/state.json", lambda: b'{"nodes":' + distinct_keys(490_000) + b"}", "is damaged"),
            ("registry.json", lambda: many(b"[]", 5_000_000), "limit of 500,000 JSON values"),
            (".workflows/flow/schemas/plan.json", lambda: many(b"[]", 5_000_000), "limit of 500,000 JSON values"),
            (".workflows/flow/roles/dev.md", lambda: b"---\na: " + many(b"[]", 5_000_000) + b"\n---\n", "100,000"),
        ],
    )
    def test_one_file(self, folder, name, content, cause):
        (folder.path / name).parent.mkdir(exist_ok=True)
        (folder.path / name).write_bytes(content())
        assert cause in self.bring(folder)

    def test_aliases_that_multiply(self, folder):
        lines = ["a0: &a0 x", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))]
        folder.write({".workflows/flow/roles/dev.md": "\n".join(["---", *lines, "---\n"])})
        assert "limit of 100,000 characters" in self.bring(folder)

    def test_the_largest_project_and_one_file_more(self, folder):
        large = "🎼" + "x" * (15 * MIB)
        dispatches = [dispatch(number, "draft", "completed") for number in range(1, 20_001)]
        folder.write({"dispatches.json": dispatches}, "p/iter-1")
        folder.write({f"artifacts/{name}.md": large for name in ("plan", "plan.final", "notes")}, "p/iter-1")
        folder.write({"artifacts/facts.json": f'"{large}"'}, "p/iter-1")
        assert "limit of 64 MiB of text" in self.bring(folder)
        folder.write({"artifacts/facts.json": f'"{large[: 12 * MIB]}"'}, "p/iter-1")
        assert "imported" in self.bring(folder, seconds=SLOW, status=0).lower()


class TestBodies:
    @pytest.fixture
    def post(self, bench):
        bench.start("work", artifacts={"notes": {}})
        with process("serve") as (server, url, token), client_of(url, token) as client:
            cap(server.pid, 15)
            headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            yield lambda path, body: client.post(path, content=body, headers=headers, timeout=200)
            assert client.get("/health").status_code == 200

    @pytest.mark.parametrize("path", ["/api/project_status", "/mcp"])
    def test_too_many_values(self, post, path):
        body = b'{"a":' + many(b"{}", 21_000_000) + b"}"
        assert post(path, body).status_code == 413
        assert post(path, iter([body])).status_code == 413
        assert post(path, b'{"a":' + many(b'{"a":{"b":"cd"}}', 333_000) + b"}").status_code == 400

    def test_half_a_million_unknown_keys(self, post):
        assert refused(post("/api/project_status", distinct_keys(500_000))) == (400, "invalid_arguments")

    def test_values_in_a_string_where_a_list_belongs(self, post):
        body = b'{"project_name":"p","project_dir":"/","workflow":"w","origin":"o","runs":"%s"}'
        assert post("/api/project_import", body % many(b"{}", 21_000_000)).status_code in (400, 403, 413)

    def test_the_largest_artifact_and_the_longest_text(self, post):
        arguments = {"project_name": "p", "artifact_id": "notes", "content": "é,[" * (4 * MIB)}
        assert post("/api/artifact_write", json.dumps(arguments)).status_code == 200
        body = b'{"project_name":"p","artifact_id":"notes","content":' + wide_text(63 * MIB) + b"}"
        assert refused(post("/api/artifact_write", body)) == (413, "too_large")


class TestBackups:
    def pack(self, path, entries, streams=(), method=ZIP_DEFLATED, extra=b"0"):
        manifest = {"format": "stretto-backup", "formatVersion": 1, "strettoVersion": "0.1.0", "dataDir": "/"}
        manifest |= {"createdAt": "2026-01-01T00:00:00Z", "streams": list(streams), "files": {}}
        with ZipFile(path, "w", method, compresslevel=1) as zip:
            zip.writestr("manifest.json", json.dumps(manifest).encode()[:-1] + b',"extra":' + extra + b"}")
            for name, content in entries:
                zip.writestr(name, content)
        return path

    def with_event(self, path, line, head="00"):
        return self.pack(path, [("events/0.jsonl", line)], [{"name": "/j", "head": head, "blobs": [], "slots": {}}])

    def with_blob(self, path, mib):
        digest = sha256(content := bytes(mib * MIB)).hexdigest()
        stream = {"name": "/j", "head": None, "blobs": [digest], "slots": {}}
        return self.pack(path, [("events/0.jsonl", b""), (f"blobs/{digest}", content)], [stream])

    def test_past_the_limits(self, tmp_path):
        path = tmp_path / "b.zip"
        for make, cause in [
            (lambda: self.pack(path, [], extra=many(b"{}", 20_000_000)), "limit of 2,000,000 values"),
            (lambda: self.pack(path, [], method=ZIP_BZIP2), "packed again"),
            (lambda: self.pack(path, [(f"{n:01000}", b"") for n in range(33_000)]), "limit of 32 MiB"),
            (lambda: self.with_event(path, many(b"{}", 20_000_000)), "cannot be read"),
            (lambda: self.with_event(path, wide_text(65 * MIB)), "limit of 64 MiB"),
            (lambda: self.with_blob(path, 257), "limit of 256 MiB"),
            (lambda: self.pack(path, [], extra=wide_text(65 * MIB)), "limit of 64 MiB"),
        ]:
            assert cause in stretto("restore", make(), "--yes")
        assert "is sound" in stretto("restore", path, "--dry-run", "--any-size", status=0)

    def test_at_the_limits(self, tmp_path):
        path, data = tmp_path / "b.zip", wide_text(63 * MIB).decode()
        row = EventRow(1, "t", 1, 0, "", "{}", data, sha256(data.encode()).digest(), b"")
        row = row._replace(hash=row.link(bytes(32)))
        for number, make in enumerate(
            [
                lambda: self.with_event(path, json.dumps(row, default=bytes.hex), row.hash.hex()),
                lambda: self.with_blob(path, 256),
                lambda: self.pack(path, [], extra=distinct_keys(1_990_000)),
                lambda: self.pack(path, [], extra=wide_text(63 * MIB)),
                lambda: self.pack(path, [(f"{n:071}", b"") for n in range(280_000)]),
            ]
        ):
            stretto("--data-dir", tmp_path / str(number), "restore", make(), "--yes", seconds=SLOW, status=0)


class TestDocuments:
    #: The cap holds for this process and for the reader that it starts.
    SCRIPT = """
import json, sys, stretto
with stretto.Engine() as engine:
    arguments = {"project_name": "p", "tool": "documents." + sys.argv[1], "arguments": json.loads(sys.argv[2])}
    print(engine.call("tool_call", arguments, caller=stretto.Caller.person("me"), paged=False))
"""

    @pytest.fixture
    def call(self, bench, monkeypatch):
        bench.start("work")
        bench.source.mkdir(exist_ok=True)
        monkeypatch.chdir(bench.source)
        return lambda tool, seconds, **keys: run(
            [sys.executable, "-c", self.SCRIPT, tool, json.dumps(keys)], seconds, 0
        )

    def fill(self, path, part, before, filling):
        with ZipFile(path) as zip:
            parts = {name: zip.read(name) for name in zip.namelist()}
        assert before in parts[part]
        parts[part] = parts[part].replace(before, filling + before, 1)
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as zip:
            for name, content in parts.items():
                zip.writestr(name, content)

    def docx(self, filling):
        make_document("a.docx")
        self.fill("a.docx", "word/document.xml", b"</w:body>", filling)

    def xlsx(self, filling):
        from openpyxl import Workbook

        (workbook := Workbook()).active["A1"] = 1
        workbook.save("a.xlsx")
        self.fill("a.xlsx", "xl/worksheets/sheet1.xml", b"</sheetData>", filling)

    def test_a_docx_of_thousands_of_pages_and_ones_that_only_unpack(self, call):
        run = b'<w:r><w:rPr><w:b/><w:sz w:val="22"/></w:rPr><w:t>Ten words or so, as a run of text has them</w:t></w:r>'
        self.docx((b"<w:p>" + run * 4 + b"</w:p>") * 50_000)
        assert "Ten words" in call("read_document", SLOW, path="a.docx", offset=8_000_000)
        self.docx(b"<w:p/>" * 40_000_000)
        assert "limit of 640 MiB of memory" in call("read_document", QUICK, path="a.docx")
        self.docx(b" " * 256 * MIB)
        assert "unpacks to more" in call("read_document", QUICK, path="a.docx")

    def test_the_largest_analysis_and_a_row_without_end(self, call):
        row = "<row r='{0}'>" + "<c><v>{0}</v></c>" * 9 + "<c><f>SUM(A{0}:I{0})+A1</f><v>1</v></c></row>"
        self.xlsx("".join(row.format(number) for number in range(2, 50_001)).encode())
        assert "'dependants': 49999" in call("analyze_excel_formula", SLOW, path="a.xlsx", cell="A1")
        self.xlsx(b"<row>" + b"<c><v>1</v></c>" * 15_000_000 + b"</row>")
        assert "limit of 640 MiB of memory" in call("read_document", 2 * QUICK, path="a.xlsx")
        assert "limit of 640 MiB of memory" in call("analyze_excel_formula", 2 * QUICK, path="a.xlsx", cell="A1")

    def test_a_pdf_whose_page_only_unpacks(self, call):
        from pypdf import PdfWriter
        from pypdf.generic import ArrayObject, NameObject, StreamObject

        page = (writer := PdfWriter(FILES / "report.pdf")).pages[0]
        stream = StreamObject()
        stream[NameObject("/Filter")] = NameObject("/FlateDecode")
        stream.set_data(zlib.compress(b"BT (a) Tj " + b"[[][][][]] TJ " * 4_000_000 + b"ET"))
        page[NameObject("/Contents")] = ArrayObject([writer._add_object(stream)])
        writer.write("a.pdf")
        assert "more than the limit" in call("read_document", SLOW, path="a.pdf")
