"""A wrong contest.toml names its key and the fix."""

import pytest

from hosting import Server
from tiltyard import InputError
from tiltyard.server.config import Contest

GOOD = 'name = "Spring"\n[[phases]]\nname = "first"\ntrack = "hidden.toml"\n'
SECOND = '[[phases]]\ntrack = "hidden.toml"\n'


def read(folder, text):
    (folder / "secrets.json").write_text('{"key": "k", "seed": "0x1"}')
    (folder / "contest.toml").write_bytes(text.encode())
    return Contest.read(folder).config


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("team_sise = 3\n" + GOOD, "team_sise.*Did you mean 'team_size'"),
        ("team_size = 0\n" + GOOD, "team_size.*1"),
        ('join = "closed"\n' + GOOD, "join.*invitation"),
        ('sandbox = "none"\n' + GOOD, "sandbox.*bubblewrap"),
        ('description = "gone.md"\n' + GOOD, "description.*gone.md.*Correct the path"),
        ('url = "contest.example"\n' + GOOD, "url.*https://"),
        ('name = "Spring"', r"no phase.*\[\[phases\]\]"),
        (GOOD + 'rank = "worst"', "phase 1.*rank.*best"),
        (GOOD + 'scored_per_day = "many"', "phase 1.*scored_per_day"),
        (GOOD + "closes = 2027-04-01", "closes.*add the time and zone"),
        (GOOD + "closes = 2027-04-01T00:00:00", "closes.*add its zone"),
        (GOOD + "opens = 2027-04-01T00:00:00Z\ncloses = 2027-03-01T00:00:00Z", "not after opens"),
        (GOOD + SECOND + 'name = "FIRST"', "phase 2.*an earlier phase has it"),
        (GOOD + SECOND + 'name = "a/b"', "phase 2.*name.*letters"),
        (GOOD + SECOND + 'name = "final"\nfrom = "frist"', "from.*Did you mean 'first'"),
    ],
)
def test_a_wrong_key_is_named_with_its_fix(tmp_path, text, expected):
    with pytest.raises(InputError, match=f"contest.toml.*{expected}"):
        read(tmp_path, text)


def test_a_file_as_an_editor_saves_it_reads_the_same(tmp_path):
    saved = "\ufeff" + GOOD.replace("\n", "\r\n\r\n").replace("phases", "Phases").replace(
        "name", "Name"
    )
    assert read(tmp_path, saved) == read(tmp_path, GOOD)


def test_the_commands_refuse_what_cannot_work(server, tmp_path):
    def refusal(*arguments):
        return " ".join(server.command(*arguments, status=2).stderr.split())

    assert "not empty" in refusal("contest", "init", server.folder, "--track", "builder")
    assert "is not a backup" in refusal(
        "contest", "restore", next(tmp_path.rglob("*.zip")), tmp_path / "new"
    )
    assert not (tmp_path / "new").exists()
    assert "development" in refusal("contest", "close", server.folder, "--phase", "final")
    server.edit("scored_per", 'trial_track = "tracks/gone.toml"\nscored_per')
    assert "trial_track of the phase development" in refusal("serve", server.folder)
    if server.environment["TILTYARD_DATABASE_URL"]:
        assert "holds a contest" in refusal(
            "contest", "init", tmp_path / "new", "--track", tmp_path / "rules.toml"
        )
        forgetful = Server(tmp_path, "")
        assert "TILTYARD_DATABASE_URL" in forgetful.command("serve", server.folder, status=2).stderr
