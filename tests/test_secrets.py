"""The one reading of what is secret."""

import json

import pytest

from stretto_hookspecs import find_secrets, is_secret_name, known_secrets, mask_secrets

BODY = "a1B2c3D4e5" * 4
PEM = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY}\nAb==\n-----END OPENSSH PRIVATE KEY-----"
SECRET_NAMES = """GITHUB_PAT SSH_PASSPHRASE STRIPE_KEY PGPASSWORD MYSQL_PWD DB_PASS SECRET_KEY_BASE API_KEY_2 NPM_AUTH
    TOKEN_STAGING apiKey X-Api-Key accessToken client_secret Authorization --token --key"""
ORDINARY_NAMES = """PATH PWD OLDPWD MONKEY MAX_TOKENS SSH_AUTH_SOCK GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 TOKEN_FILE
    PUBLIC_KEY JIRA_PROJECT_KEY key issueKey pass signature nextPageToken keyEnv --password-stdin 密"""


def test_names():
    assert [name for name in SECRET_NAMES.split() if not is_secret_name(name)] == []
    assert [name for name in ORDINARY_NAMES.split() if is_secret_name(name)] == []
    assert is_secret_name("stripeKey", setting=True) and not is_secret_name("monkey", setting=True)


def test_the_environments_secrets_are_masked_in_each_form():
    environment = {"STRIPE_KEY": 'hush"1/hush', "DB": "pg://me:hush%40two2@db/x", "B": "pg://db?password=hush-three"}
    text = 'hush"1/hush hush\\"1/hush hush%221%2Fhush pg://me:hush%40two2@db/x hush@two2 hush-three'
    assert mask_secrets(text, environment) == (
        "[STRIPE_KEY redacted] " * 3 + "pg://me:[redacted]@db/x [redacted] [redacted]"
    )
    assert {'hush"1/hush', "hush@two2", "hush-three"} <= set(known_secrets(environment))


def test_a_value_that_is_plainly_no_secret_is_left():
    environment = {"A_KEY": "/etc/ssl/a.pem", "USE_AUTH": "true", "PGPASSWORD": "postgres", "B": "pg://me:postgres@db"}
    text = "It is true that postgres reads /etc/ssl/a.pem."
    assert mask_secrets(text, environment) == text
    assert mask_secrets("pg://me:postgres@db", environment) == "pg://me:[redacted]@db"
    assert "postgres" not in mask_secrets(text, environment, words=True)


def test_a_change_of_the_environment_is_noticed(monkeypatch):
    for value, masked in (
        ("first-value", "[A_PAT redacted] later-value"),
        ("later-value", "first-value [A_PAT redacted]"),
    ):
        monkeypatch.setenv("A_PAT", value)
        assert mask_secrets("first-value later-value") == masked


@pytest.mark.parametrize(
    "token", [f"ghp_{BODY}", f"sk-ant-api03-{BODY}", "AKIA" + "A1" * 8, f"eyJ{BODY}.{BODY}.{BODY}", PEM, PEM[:76]]
)
def test_a_token_of_unmistakable_shape_is_masked(token):
    text = f"Use:\n{token}\nand go on."
    assert mask_secrets(text, {}) == json.loads(mask_secrets(json.dumps(text), {})) == "Use:\n[redacted]\nand go on."


@pytest.mark.parametrize(
    "text",
    [
        "password = get_password()",
        'login(token="example-1234", url="pg://user:password@host")',
        "task-0123456789abcdef0123456789 sk-learn-pipeline-version-2 npm_config_registry hf_hub_download",
        'if line == "-----BEGIN PRIVATE KEY-----": read_until("-----END PRIVATE KEY-----")',
    ],
)
def test_prose_and_code_are_left(text):
    assert mask_secrets(text, {}) == text


def test_a_long_word_is_not_read_again_from_each_likely_start():
    text = "_eyJ" * 500_000
    assert mask_secrets(text, {}) == text


@pytest.mark.parametrize(
    ("text", "setting", "found"),
    [
        ("GITHUB_PAT=a x --passphrase b https://me:c@host/?key=d&v=2", False, ["a", "b", "c", "d"]),
        ('{"password": "a b"} Authorization: Bearer abcdefghijklmnop', False, ["a b", "abcdefghijklmnop"]),
        ("The token: expired. sorted(key=len) TOKEN=$TOKEN KEY=[redacted]", False, []),
        ("X-Key: Bearer abc", True, ["abc"]),
        ("${API_KEY:-abc} ${API_KEY:-}", True, ["abc"]),
    ],
)
def test_what_looks_like_a_secret_is_found(text, setting, found):
    assert [text[start:end] for start, end in find_secrets(text, setting=setting)] == found
