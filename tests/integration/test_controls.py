"""`pause`, `resume`, `skip`, `seek`, and reloading the configuration."""

import json
import signal

import pytest

from harness.compare import assert_equal
from support import EXTERNAL_BODY, JSON_LOG, NOTES, add_notes, messages, mirror


def until_state(process, relog, state):
    process.until(lambda: relog.subscription_status()["state"] == state, f"the subscription to be {state}")


def test_pause_and_resume(source, postgres, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3))
    mirror(source, postgres, relog)
    relog.subscribe("other", sqlite.url)
    process = relog.start("run")
    relog.wait()
    relog.run("pause", "replica")
    assert relog.subscription_status()["state"] == "paused"
    sessions = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    process.until(lambda: not postgres.rows(sessions), "relog to disconnect")

    source.sql(add_notes(4, 6))
    relog.wait("other")
    assert "is paused" in relog.run("wait", "replica", "--timeout", "300ms", expect=1).stderr
    assert postgres.count("notes") == 3
    relog.run("resume", "replica")
    relog.wait()
    assert assert_equal(source, postgres) == 6


def test_pause_outlasts_the_process(source, sqlite, relog):
    source.sql(NOTES)
    mirror(source, sqlite, relog)
    relog.run("pause", "replica")
    assert relog.subscription_status()["state"] == "paused"
    source.sql(add_notes(1, 3))
    assert "relog resume replica" in relog.once(expect=1).stderr
    assert sqlite.count("notes") == 0
    relog.run("resume", "replica")
    relog.once()
    assert assert_equal(source, sqlite) == 3


def write_a_clash(source, target):
    target.sql("INSERT INTO notes VALUES (5, 0, 'mine')")
    source.sql(add_notes(1, 2), add_notes(3, 5), add_notes(6, 7))


def test_resume_retries_after_a_failure(source, target, relog):
    source.sql(NOTES)
    mirror(source, target, relog)
    write_a_clash(source, target)
    process = relog.start("run")
    until_state(process, relog, "failed")
    target.sql("DELETE FROM notes WHERE id = 5")
    relog.run("resume", "replica")
    relog.wait()
    assert assert_equal(source, target) == 7


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_skip_passes_over_one_transaction_and_records_it(running, source, target, relog):
    source.sql(NOTES)
    mirror(source, target, relog)
    assert "none to skip" in relog.run("skip", "replica", expect=1).stderr
    write_a_clash(source, target)
    if running:
        process = relog.start("run")
        until_state(process, relog, "failed")
        relog.run("skip", "replica")
        relog.wait()
    else:
        relog.once(expect=1)
        relog.run("skip", "replica")
        relog.run("skip", "replica")
        process = relog.once()
    assert target.column("SELECT id FROM notes ORDER BY id") == [1, 2, 5, 6, 7]
    assert process.stderr.count("skipped transaction") == 1
    (record,) = (relog.data_dir / "skipped" / "replica").iterdir()
    assert [json.loads(line)["after"]["id"] for line in record.read_text().splitlines()] == [3, 4, 5]
    relog.run("skip", "replica", expect=1)


def test_seek_forward_leaves_changes_out(source, target, relog):
    source.sql(NOTES)
    mirror(source, target, relog)
    source.sql(add_notes(1, 2), add_notes(3, 4), add_notes(5, 6))
    relog.once("--only", "source")
    relog.run("seek", "replica", relog.row_changes()[2]["token"])
    relog.once()
    assert target.column("SELECT id FROM notes ORDER BY id") == [4, 5, 6]


def test_seek_back_repeats_changes_and_ends_equal(source, target, relog):
    source.sql(NOTES, "CREATE TABLE readings (celsius int)")
    mirror(source, target, relog, keyless="full")
    process = relog.start("run")
    source.sql(add_notes(1, 2), add_notes(3, 6), "INSERT INTO readings VALUES (1), (1)")
    source.sql(
        "UPDATE notes SET id = 9 WHERE id = 4", "DELETE FROM notes WHERE id = 5", add_notes(4, 4, "'again'")
    )
    source.sql("ALTER TABLE notes RENAME views TO seen", "UPDATE notes SET seen = 1 WHERE id = 6")
    relog.wait()
    target.sql("DELETE FROM notes WHERE id IN (1, 3)")

    relog.run("seek", "replica", relog.row_changes()[2]["commit_time"])
    relog.wait()
    assert target.column("SELECT id FROM notes ORDER BY id") == [2, 3, 4, 6, 9]
    assert target.count("readings") == 2

    # Once the repeat is over, a missing row is a fault again.
    source.sql("UPDATE notes SET seen = 2")
    until_state(process, relog, "failed")


def test_seek_refuses_a_place_that_is_not_there(source, sqlite, relog):
    source.sql(NOTES)
    relog.configure(source.url, sqlite.url)
    assert "no change log" in relog.run("seek", "replica", "now", expect=1).stderr
    relog.once()
    assert "a token, or a time" in relog.run("seek", "replica", "yesterday", expect=2).stderr
    relog.run("seek", "replica", "00000000000000ff-0123456789abcdef", expect=1)
    relog.once()


def reload(process):
    """Sends SIGHUP, and returns the messages up to relog's answer."""
    before = len(messages(process))
    process.send(signal.SIGHUP)
    process.until(lambda: any(each["event"] == "reload" for each in messages(process)[before:]), "the reload")
    return messages(process)[before:]


def stopped(new_messages):
    return {each["who"] for each in new_messages if each["event"] == "stop"}


def test_reload_restarts_only_what_changed(source, postgres, sqlite, relog):
    source.sql(NOTES, add_notes(1, 3), "CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1)")
    relog.configure(source.url, postgres.url, tables=["public.notes"])
    process = relog.start("run", *JSON_LOG)
    relog.wait()

    relog.subscribe("other", sqlite.url)
    assert stopped(reload(process)) == set()
    relog.wait("other")
    assert assert_equal(source, sqlite, "notes") == 3

    relog.amend("sources", "source", tables=["public.*"])
    relog.amend("subscriptions", "other", exclude_tables=["tags"])
    assert stopped(reload(process)) == {"source source", "subscription other"}
    relog.wait()
    assert assert_equal(source, postgres) == 4

    del relog.config["subscriptions"]["other"]
    relog.amend("subscriptions", "replica")
    assert stopped(reload(process)) == {"subscription other"}
    source.sql(add_notes(4, 4))
    relog.wait()
    assert (postgres.count("notes"), sqlite.count("notes"), sqlite.has_table("tags")) == (4, 3, False)
    process.stop()


def test_reload_keeps_the_old_configuration_if_the_new_is_wrong(source, postgres, relog):
    source.sql(NOTES)
    relog.configure(source.url, postgres.url)
    process = relog.start("run", *JSON_LOG)
    relog.wait()
    good = relog.config_file.read_text()
    for wrong, cause in (
        (good + "  oops: [", "relog.yaml:"),
        (good + "    tabels: [notes]\n", 'unknown key "tabels"'),
        (good + "    mappings: [{table: notes, where: veiws > 0}]\n", "veiws"),
        (good.replace(postgres.url, postgres.url_as("postgres", "wrong")), "password"),
        (good.replace(source.url, source.url + "_gone"), "does not exist"),
        (good.replace("relog-data", "elsewhere"), "data_dir"),
    ):
        relog.config_file.write_text(wrong)
        (answer,) = (each for each in reload(process) if each["event"] == "reload")
        assert answer["level"] == "error"
        assert cause in answer["message"]
    relog.config_file.write_text(good)
    source.sql(add_notes(1, 3))
    relog.wait()
    assert assert_equal(source, postgres) == 3
    assert stopped(messages(process)) == set()


def test_seek_back_over_an_update_without_its_large_value(source, target, relog):
    source.sql(NOTES, EXTERNAL_BODY, add_notes(1, 1, "repeat('x', 3000)"))
    mirror(source, target, relog)
    source.sql(add_notes(7, 7), "UPDATE notes SET id = 9 WHERE id = 1", add_notes(1, 1, "'successor'"))
    relog.once()
    relog.run("seek", "replica", relog.row_changes()[0]["token"])
    relog.once()
    assert assert_equal(source, target) == 3
