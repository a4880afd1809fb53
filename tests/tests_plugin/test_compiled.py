"""Go, Cargo, Maven and Gradle."""

from pathlib import Path

import pytest
from packaging.version import Version

from tests_plugin.suites import by_id, installed, on_path, outcomes

pytestmark = pytest.mark.slow
GO = 'package p\nimport ("os"; "testing"; "time")\nvar _, _ = os.Exit, time.Sleep\n'
JAVA = """package shop;
import org.junit.*;
public class CartTest {
  @Test public void adds() { %s }
  @Test public void fails() { Assert.assertEquals(1, 2); }
  @Ignore @Test public void later() {}
}"""
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>{}</plugins></build></project>"""
DEBIAN = Path("/usr/share/maven-repo")
JAVA_FILE = "src/test/java/shop/CartTest.java"


@pytest.fixture
def go(sample, tmp_path_factory):
    sample.put_on_path(installed("conda/bin/go").parent)
    sample.env |= {"GOCACHE": str(tmp_path_factory.getbasetemp() / "go"), "GOPROXY": "off", "CGO_ENABLED": "0"}
    sample.write({"go.mod": "module shop\ngo 1.20\n"})
    return sample


def test_go_behind_make(go):
    tests = 'func TestBad(t *testing.T) { t.Run("a b", func(t *testing.T) { t.Error("1 is not 2") }) }\n'
    tests += "func TestOk(t *testing.T) {}\nfunc TestLater(t *testing.T) { t.Skip() }\n"
    go.write({"cart/a_test.go": GO + tests, "broken/a_test.go": GO + "var x = absent", "bare/a.go": "package p"})
    go.write({"Makefile": "test:\n\tgo env GOPROXY\n\tgo test -failfast ./...\n"})
    result = go.run(on_path("make"), "test")
    assert outcomes(result) == {
        "shop/cart::TestBad/a_b": "failed",
        "shop/cart::TestBad": "failed",
        "shop/cart::TestOk": "passed",
        "shop/cart::TestLater": "skipped",
    }
    test = by_id(result)["shop/cart::TestBad/a_b"]
    assert (test.file, test.group) == ("cart/a_test.go", "shop/cart::TestBad") and "1 is not 2" in test.message
    (failure,) = result.load_failures
    assert failure.file == "broken" and "undefined: absent" in failure.message
    assert "\noff\n" in result.log and '"Action"' not in result.log and not result.stopped


def test_go_names_a_package_that_fails_after_its_tests(go):
    leak = 'func TestMain(m *testing.M) { m.Run(); println("a leak"); os.Exit(1) }\nfunc TestA(t *testing.T) {}'
    two = "func TestA(t *testing.T) { t.Fail() }\nfunc TestB(t *testing.T) {}"
    go.write({"a/a_test.go": GO + leak, "b/a_test.go": GO + two})
    result = go.run("go", "test", "./...", GOFLAGS="-failfast")
    expected = {"a::TestA": "passed", "a": "failed", "b::TestA": "failed", "b::TestB": "passed"}
    assert outcomes(result) == {f"shop/{name}": outcome for name, outcome in expected.items()}
    assert "a leak" in by_id(result)["shop/a"].message and not result.stopped


def test_go_vet_still_fails(go):
    go.write({"a.go": "package p\nfunc f() { x := 1; x = x }"})
    result = go.run("go", "vet")
    assert result.exit_code == 1 and not result.has_results


@pytest.mark.parametrize(
    "code", ["func TestMain(m *testing.M) { os.Exit(0) }", 'func TestPanic(t *testing.T) { panic("no") }']
)
def test_go_stops_half_way(go, code):
    go.write({"a_test.go": f"{GO}{code}\nfunc TestOk(t *testing.T) {{}}"})
    assert go.run("go", "test").stopped


def test_go_names_the_test_that_hangs(go):
    go.write({"a_test.go": GO + "func TestHangs(t *testing.T) { time.Sleep(time.Hour) }"})
    assert go.run("go", "test", "-run", "None").exit_code == 0
    assert go.run("go", "test", "./...", timeout=8).running == ["shop::TestHangs"]


@pytest.fixture
def cargo(sample, original_environment):
    on_path("cargo")
    home = Path(original_environment["HOME"], ".rustup")
    sample.env |= {"RUSTUP_HOME": original_environment.get("RUSTUP_HOME", str(home)), "CARGO_NET_OFFLINE": "true"}
    sample.write({"Cargo.toml": '[package]\nname = "my-shop"\nversion = "1.0.0"\nedition = "2021"\n'})
    return sample


def test_cargo_runs_every_crate_of_a_workspace(cargo):
    library = """/// ```
/// assert!(true);
/// ```
pub fn f() {}
#[test] fn bad() { println!("test fake ... ok"); assert_eq!(1, 2); }
#[test] fn noisy() { std::process::Command::new("printf").arg("a\\nb").status().unwrap(); }
#[test] #[ignore = "slow"] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }
"""
    manifest = (cargo.root / "Cargo.toml").read_text()
    cargo.write({"Cargo.toml": manifest + '[workspace]\nmembers = ["b"]', "b/Cargo.toml": manifest.replace("my-", "")})
    cargo.write({"src/lib.rs": library, "b/src/lib.rs": "#[test] fn bad() {}", "b/tests/api.rs": "#[test] fn a() {}"})
    for threads in ("1", "2"):
        result = cargo.run("sh", "-c", "cargo test -q --workspace", RUST_TEST_THREADS=threads)
        assert outcomes(result) == {
            "src/lib.rs::bad": "failed",
            "src/lib.rs::noisy": "passed",
            "src/lib.rs::later": "skipped",
            "src/lib.rs::panics": "passed",
            "src/lib.rs::src/lib.rs - f": "passed",
            "b/src/lib.rs::bad": "passed",
            "b/tests/api.rs::a": "passed",
        }
        assert "left: 1" in by_id(result)["src/lib.rs::bad"].message
        assert result.exit_code == 101 and not result.stopped and '"reason"' not in result.log


def test_cargo_takes_no_line_that_a_test_prints_for_a_test(cargo):
    cargo.write({"src/lib.rs": '#[test] fn ui() { println!("\\ntest ui/a.rs ... ok\\ntest ui/b.rs ... mismatch"); }'})
    result = cargo.run("cargo", "test", "--lib", "--", "--nocapture", RUST_TEST_THREADS="1")
    assert (outcomes(result), result.stopped) == ({"src/lib.rs::ui": "passed"}, False)


def test_cargo_names_what_does_not_compile(cargo):
    cargo.write({"src/lib.rs": "#[test] fn a() { absent() }"})
    result = cargo.run("cargo", "test", "--no-fail-fast")
    (failure,) = result.load_failures
    assert failure.file == "src/lib.rs" and "absent" in failure.message and "cannot find function" in result.log


def test_cargo_stops_half_way(cargo):
    cargo.write({"src/lib.rs": "#[test] fn a() { std::process::exit(0) }"})
    result = cargo.run("cargo", "test", "--lib", RUST_TEST_THREADS="1")
    assert (result.exit_code, result.stopped, result.running) == (0, True, ["src/lib.rs::a"])


@pytest.fixture(params=["maven", pytest.param("gradle", marks=pytest.mark.exhaustive)])
def build(request, sample):
    folders = [
        DEBIAN / f"org/apache/maven/plugins/maven-{name}-plugin" for name in ("resources", "compiler", "surefire")
    ]
    if not all(folder.exists() for folder in folders):
        pytest.skip("Debian's Maven plugins are absent: .ci/run installs them")
    plugins = [max(folder.glob("*/"), key=lambda path: Version(path.name)) for folder in folders]
    if request.param == "maven":
        pin = "<plugin><artifactId>{0.parent.name}</artifactId><version>{0.name}</version></plugin>"
        sample.write({"pom.xml": POM.format("".join(map(pin.format, plugins)))})
        return [on_path("mvn"), "--offline", f"-Dmaven.repo.local={DEBIAN}", "test"]
    jars = ["/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar"]
    script = f"plugins {{ id 'java' }}\ndependencies {{ testImplementation files({jars}) }}"
    sample.write({"build.gradle": script, "settings.gradle": ""})
    sample.env |= {"JAVA_HOME": str(installed("conda/lib/jvm")), "GRADLE_USER_HOME": str(sample.root.parent / "gradle")}
    return [installed("conda/bin/gradle"), "--offline", "--no-daemon", "test"]


@pytest.mark.timeout(300)
def test_a_java_build(sample, build):
    sample.write({JAVA_FILE: JAVA % ""})
    result = sample.run(*build)
    expected = {"adds": "passed", "fails": "failed", "later": "skipped"}
    assert outcomes(result) == {f"shop.CartTest::{name}": outcome for name, outcome in expected.items()}
    test = by_id(result)["shop.CartTest::fails"]
    assert test.file == JAVA_FILE and "expected:<1>" in test.message and not result.stopped

    sample.write({JAVA_FILE: JAVA % "absent();"})
    result = sample.run(*build)
    assert [failure.file for failure in result.load_failures] == [JAVA_FILE] and not result.tests

    sample.write({JAVA_FILE: JAVA % "System.exit(0);"})
    assert sample.run(*build).stopped


def test_go_runs_only_the_named_tests(go):
    go.write({"a_test.go": GO + "func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\n"})
    assert outcomes(go.run("go", "test", "./...", only=["TestB"])) == {"shop::TestB": "passed"}


def test_cargo_runs_only_the_named_tests(cargo):
    cargo.write({"src/lib.rs": "#[test] fn one() {}\n#[test] fn two() {}\n"})
    assert outcomes(cargo.run("cargo", "test", only=["two"])) == {"src/lib.rs::two": "passed"}
