"""`stretto receipt --check`, as CI runs it."""

import json
import re
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from stretto import StrettoError
from stretto_receipts import document
from support import STRETTO, git, task

needs_keygen = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")


def rehashed(receipt):
    """With the hash that the manual describes, as a forger would mend it."""
    content = {key: value for key, value in receipt.items() if key not in ("hash", "signature")}
    return {**receipt, "hash": sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()}


def test_a_fresh_clone_passes_with_no_data_folder_until_a_byte_of_code_changes(finished, cli, tmp_path, monkeypatch):
    cli("receipt", "p", "-o", finished.source / "run.receipt.json")
    for words in (["init"], ["add", "."], ["commit", "-m", "1"]):
        git(finished.source, *words)
    git(tmp_path, "clone", "-c", "core.autocrlf=true", "source", "clone")
    clone = tmp_path / "clone"
    assert b"\r\n" in (clone / "run.receipt.json").read_bytes()
    monkeypatch.delenv("STRETTO_DATA_DIR")
    monkeypatch.chdir(clone)
    words = ["receipt", "--check", "run.receipt.json", "--no-waivers", "--no-relayed"]
    done = subprocess.run([*STRETTO, *words], capture_output=True, text=True, check=True)
    assert f"The code in {clone} is the code" in done.stdout
    assert list((tmp_path / "home").iterdir()) == []
    (clone / "docs").mkdir()
    (clone / "docs/new.md").write_text("Not source.")
    assert "does not count as source: docs/" in cli(*words).out
    (clone / "app.py").write_bytes(b"VALUE = 2\r\n")
    assert "is not the code that the last passing checks ran on" in cli(*words, status=1).out
    outside = shutil.copy("run.receipt.json", tmp_path)
    assert re.search("not checked +The code. Give --repo", cli("receipt", "--check", outside).out)
    cli("receipt", "--check", outside, "--repo", ".", status=1)


def test_a_receipt_of_any_name_or_encoding_does_not_spoil_its_own_check(finished, cli, receipt):
    path = finished.source / "my [1] receipt.json"
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(receipt("json"), encoding=encoding)
        cli("receipt", "--check", path, "--repo", finished.source)


def test_no_changed_byte_passes(bench, receipt, tmp_path):
    bench.start(task("a"))
    bench.person("run_abort")
    content, path = receipt("json").encode(), tmp_path / "changed.json"
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        with pytest.raises((StrettoError, document.Altered)):
            document.verify(document.read(path))


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (lambda r: r["summary"]["verdicts"][0].update(by="boss"), '"verdicts" in its summary'),
        (lambda r: r["summary"].update(audited=True), '"audited" in its summary'),
        (lambda r: r["events"][0]["data"].update(request="Other."), "event 2 does not match its digest"),
        (lambda r: r["events"][3].pop("data"), "event 5, which bears on this run, was taken out"),
        (lambda r: r["events"][3].update(context="iter-9"), "event 5 does not match the hash chain"),
        (lambda r: r["events"].pop(3), "event 6 does not match the hash chain"),
        (lambda r: r["events"].pop(), "in its summary"),
        (lambda r: r.update(events=[]), "missing or malformed"),
        (lambda r: r.update(formatVersion=4), "Upgrade Stretto"),
    ],
)
def test_mending_the_hash_does_not_hide_an_edit(finished, receipt, check, forge, cause):
    forged = receipt()
    assert rehashed(forged) == forged
    forge(forged)
    assert cause in check(rehashed(forged), status=1)


@pytest.mark.parametrize("content", ["", "[]", "## Receipt", "[" * 100_000, '{"format": 1, "format": 2}'], ids=len)
def test_other_files_are_refused(cli, tmp_path, content):
    assert "cannot be read" in cli("receipt", "--check", "x.json", status=1).err
    (tmp_path / "x.json").write_text(content)
    assert "is no receipt" in cli("receipt", "--check", "x.json", status=1).err


def test_a_run_that_failed_or_checked_nothing_vouches_for_nothing(bench, receipt, check):
    bench.start(task("a"))
    bench.fail("a")
    assert "The run did not complete: iter-1 of p failed." in check(receipt(), status=1)
    bench.decide("retry")
    bench.ok("a")
    assert re.search("not checked +The code. No check passed", check(receipt()))
    assert "speaks for no code" in check(receipt(), "--repo", bench.source, status=1)


@pytest.mark.parametrize("version", [1, 2])
def test_a_receipt_of_an_earlier_format_still_passes_and_cannot_lose_an_event(check, version):
    old = json.loads(Path(__file__).with_name(f"format-{version}.json").read_bytes())
    check(old)
    old["events"][4].pop("data")
    assert "event 5, which bears on this run, was taken out" in check(rehashed(old), status=1)


@needs_keygen
def test_signing(finished, cli, check, receipt, tmp_path):
    for name in ("ana", "other"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    public = (tmp_path / "ana.pub").read_text()
    (tmp_path / "signers").write_text(f"\ufeff# The team\n\nana@example.org {public}", newline="\r\n")
    (tmp_path / "for-git").write_text(f'ana@example.org namespaces="git" {public}')
    signed, by_other = (json.loads(cli("receipt", "p", "--sign", name).out) for name in ("ana", "other"))
    assert re.search("ok +It was signed by ana@example.org", check(signed, "--signers", "signers"))
    assert re.search("not checked +Who made it. It is signed with ED25519", check(signed))
    assert "does not allow" in check(by_other, "--signers", "signers", status=1)
    assert "does not allow" in check(signed, "--signers", "for-git", status=1)
    assert "It is not signed" in check(receipt(), "--signers", "signers", status=1)
    assert "The signature was altered" in check(rehashed({**signed, "project": "q"}), status=1)
    assert "missing" in check(signed, "--signers", "missing", status=1)
    assert "cannot sign with missing" in cli("receipt", "p", "--sign", "missing", "-o", "x.json", status=1).err
    assert not (tmp_path / "x.json").exists()
    (tmp_path / "sig").write_text(signed["signature"])
    by_hand = [
        "ssh-keygen",
        "-Y",
        "verify",
        "-f",
        "signers",
        "-I",
        "ana@example.org",
        "-n",
        "stretto-receipt",
        "-s",
        "sig",
    ]
    (tmp_path / "signers").write_text(f"ana@example.org {public}")
    subprocess.run(by_hand, input=signed["hash"].encode(), check=True, capture_output=True)
