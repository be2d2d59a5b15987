import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from filterd import Endpoint, FileError, FilterdError, load_config, parse_yaml
from filterd.settings.users import Users


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "config.yaml")

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load("rules: mine.yaml\nmilter: {listen: 'unix:run/milter'}")
    assert config.state == tmp_path / "var/state"
    assert config.rules == (tmp_path / "mine.yaml",)
    assert config.milter.listen == Endpoint(path=str(tmp_path / "run/milter"))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfworkers: 3\r\n\r\nobserve: yes\r\nhistory:\r\n  keep: 2 Days\r\n",
        "---\nworkers: 3\nobserve: true\nhistory: {keep: 48h}\n---\n".encode("utf-16"),
        b"Workers: '3'\nOBSERVE: On\nHistory: {Keep: 172800}\nactions:\n",
    ],
)
def test_a_file_as_users_save_it_reads_the_same(load, saved):
    assert load(saved) == load("workers: 3\nobserve: true\nhistory: {keep: 2d}")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("smtp:\n  listne: 25", 2, "unknown key 'listne'; did you mean 'listen'?"),
        ("\nworkers: many", 2, "write a whole number"),
        ("workers: 0", 1, ">= 1"),
        ("workers: 1\nworkers: 2", 2, "already set on line 1"),
        ("smtp:\n\tlisten: 25", 2, "not tabs"),
        ("smtp: {listen: 'localhost:99999'}", 1, "host:port"),
        ('\nhostname: "a\\b"', 2, "single quotes"),
        ('hostname: "\\P{L}"', 1, "single quotes"),
        ("actions: {reject: 2}", 1, "a score of 5 or more"),
        ("workers:\xa02\nobserve: true", 2, "no-break spaces"),
        ("log_format: jsn", 1, "did you mean 'json'?"),
        ("history: {max_size: 5 parsecs}", 1, "such as 500 KB"),
        ("trusted_relays: [10.0.0.1/8]", 1, "host bits"),
        ("rules: " + "[" * 100, 1, "levels deep"),
        (b"\nhostname: caf\xe9\n", 2, "UTF-8"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            14,
            "aliases",
        ),
    ],
)
def test_a_fault_names_its_file_line_and_cause(load, text, line, cause):
    with pytest.raises(FileError) as caught:
        load(text)
    assert f"config.yaml:{line}: " in str(caught.value)
    assert cause in str(caught.value)


def test_all_faults_are_reported_at_once(load):
    with pytest.raises(FileError) as caught:
        load("workrs: 2\nhttp:\n  tokn: x\n")
    assert [fault.line for fault in caught.value.faults] == [1, 3]


def test_a_tilde_that_names_no_user_is_a_plain_path(load, tmp_path):
    assert load("state: ~no-such-user/x").state == tmp_path / "~no-such-user/x"


def test_a_duration_may_be_in_milliseconds(load):
    assert load("plugin_deadline: 200ms").plugin_deadline == 0.2


def test_a_door_may_be_switched_off(load):
    assert load("http: {listen: Off}\nmilter: {listen: false}").listeners().keys() == {"smtp"}


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(FilterdError, match="No such file"):
        load_config(tmp_path / "absent.yaml")


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(value) for key, value in node.value.items()}
    return [plain(item) for item in node.value] if isinstance(node.value, list) else node.value


words = st.text(st.characters(categories=["L", "N", "P", "Zs"])).filter(lambda word: word != "<<")


@given(st.recursive(words, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=8))
def test_yaml_text_survives(data):
    assert plain(parse_yaml(yaml.safe_dump(data).encode(), "f")) == data


@given(st.text("ab:-[]{},&*!?|>'\"\\#%\n\t ", max_size=30))
def test_any_yaml_is_read_or_refused_with_a_line(text):
    try:
        assert parse_yaml(text.encode(), "f").file == "f"
    except FileError as error:
        assert all(fault.line >= 1 for fault in error.faults)


@pytest.mark.parametrize(
    "spelling",
    ["Kim", "<KIM@example.org>", "kim+lists@example.org", "sales+x@example.org", "kim@old.example"],
)
def test_every_spelling_is_one_user(spelling):
    users = Users(domain="example.org", aliases={"Sales": "kim", "@old.example": "@example.org"})
    assert users.identify(spelling) == "kim@example.org"
