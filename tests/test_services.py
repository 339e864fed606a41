"""`service`. The managers' programs are stand-ins, so no real service or crontab is touched."""

import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.box import cli

SYSTEMD_ANALYZE = shutil.which("systemd-analyze")

# Each logs its arguments. The file `running` is the service, which starts unless `broken` exists.
PRELUDE = """#!/bin/sh
cd "${0%/*}"; PATH=/usr/bin:/bin; printf '%s\\n' "$*" >> calls
start() { [ -e broken ] || touch running; }
"""
STAND_INS = {
    "systemctl": """case $2 in
        restart) start;; disable) rm -f running;; is-active) [ -e running ];; esac""",
    "launchctl": """case $1 in
        load) start;; unload) rm -f running;; list) [ -e running ] && echo '"PID" = 7;';; esac""",
    "powershell": """case $* in
        *Unregister-*) rm -f running;; *Register-*) start;;
        *.State) [ -e running ] && echo Running || true;; esac""",
    "crontab": """[ -e broken ] && { echo 'permission denied' >&2; exit 1; }
        if [ $1 = - ]; then cat > table; elif [ -e table ]; then cat table
        else echo 'no crontab for me' >&2; exit 1; fi""",
}


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name, script in STAND_INS.items():
        (folder / name).write_text(PRELUDE + script)
        (folder / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr("imapspam.services.START_SECONDS", 0)
    return folder


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "100% mine's" / "c.toml"
    path.parent.mkdir()
    path.write_text('[[accounts]]\nusername = "me"\nhost = "127.0.0.1"')
    return path


def installed_files(tmp_path):
    return [*tmp_path.rglob("*.service"), *tmp_path.rglob("*.plist")]


def test_the_texts_quote_an_awkward_path(path, tmp_path):
    texts = {
        kind: cli("--config", path, "service", kind).out
        for kind in ("systemd", "launchd", "cron", "windows")
    }
    arguments = plistlib.loads(texts["launchd"].encode())["ProgramArguments"]
    assert arguments == [sys.executable, "-P", "-m", "imapspam", "--config", str(path), "run"]
    assert f'''--config "{tmp_path}/100%% mine's/c.toml" run\n''' in texts["systemd"]
    assert "100\\% mine'\"'\"'s/c.toml' run --once" in texts["cron"]
    assert "100% mine''s/c.toml\" run'" in texts["windows"]


@pytest.mark.skipif(not SYSTEMD_ANALYZE, reason="systemd-analyze is not installed")
@pytest.mark.parametrize("folder", ["it's", "$HOME", "100% 我的", 'a"b\\c'])
def test_systemd_accepts_a_python_in_an_odd_folder(path, tmp_path, monkeypatch, folder):
    python = tmp_path / folder / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    unit = tmp_path / "imapspam.service"
    unit.write_text(cli("--config", path, "service", "systemd").out, "utf-8")
    done = subprocess.run([SYSTEMD_ANALYZE, "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "imapspam" not in done.stderr, done.stderr


@pytest.mark.parametrize("kind", ["systemd", "launchd", "windows"])
def test_install_checks_the_start_and_uninstall_stops_it(path, system, tmp_path, kind):
    service = "--config", path, "service", kind
    (system / "broken").touch()
    status, _, err = cli(*service, "--install")
    assert status == 1 and "did not start" in err
    (system / "broken").unlink()
    assert "has started" in cli(*service, "--install").out and (system / "running").exists()
    if kind == "windows":
        assert cli(*service).out.strip().replace("\n", "; ") in (system / "calls").read_text()
    else:
        assert [file.read_text() for file in installed_files(tmp_path)] == [cli(*service).out]
        assert "another config or account" in cli("--account", "me", *service, "--install").err
    path.unlink()
    assert "Removed" in cli(*service, "--uninstall").out
    assert not (system / "running").exists() and not installed_files(tmp_path)
    assert "nothing was removed" in cli(*service, "--uninstall").out


def test_cron_gets_one_line_and_keeps_the_others(new_box, system):
    box, table = new_box("pymap"), system / "table"
    line = box.cli("service", "cron").out.encode()
    assert box.cli("service", "cron", "--install").status == 0 and table.read_bytes() == line
    assert box.status()["last_success"]
    others = b"# caf\xe9\n\n0 1 * * * backup\n" + line.replace(b"config.toml", b"other.toml")
    table.write_bytes(line.replace(os.fsencode(sys.executable), b"/old/python") + others)
    assert box.cli("service", "cron", "--install").status == 0
    assert table.read_bytes() == others + line
    assert "Removed" in box.cli("service", "--uninstall").out and table.read_bytes() == others


def test_cron_is_left_alone_if_the_pass_or_crontab_fails(new_box, system, monkeypatch):
    box = new_box("pymap")
    monkeypatch.setenv("MAIL_PASSWORD", Path(box.account["password_file"]).read_text())
    box.configure(password_file=None, password_env="MAIL_PASSWORD")
    assert "nothing was installed" in box.cli("service", "cron", "--install").err
    (system / "broken").touch()
    assert "permission denied" in box.cli("service", "cron", "--install").err
    assert set((system / "calls").read_text().split()) == {"-l"}


def test_a_line_that_the_user_wrote_is_named_and_neither_doubled_nor_removed(path, system):
    theirs = "*/5 * * * * /home/me/.venv/app/bin/imapspam run --once"
    harmless = f"# {theirs}\n0 9 * * * imapspam status --check || run something\n"
    (system / "table").write_text(table := f"{harmless}{theirs}\n")
    status, _, err = cli("--config", path, "service", "cron", "--install")
    assert status == 2 and f": {theirs};" in err
    out = cli("--config", path, "service", "cron", "--uninstall").out
    assert out.count(theirs) == 1 and "Removed" not in out and "status" not in out
    assert (system / "table").read_text() == table


def test_the_service_runs_no_file_of_the_home_folder(new_box):
    box = new_box("pymap")
    for module in ("email", "types", "imapspam"):
        (box.folder / f"{module}.py").write_text("raise SystemExit(9)")
    command = box.cli("service", "cron").out.removeprefix("*/5 * * * * ")
    subprocess.run(command, shell=True, cwd=box.folder, check=True)
    assert box.status()["last_success"]


def test_workers_that_are_not_forked_run_no_file_of_the_working_folder(tmp_path):
    (tmp_path / "pickle.py").write_text("raise SystemExit(9)")
    (script := tmp_path / "bin" / "program.py").write_text(
        "import multiprocessing, os\n"
        "from imapspam.loading import spreading\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    os.cpu_count = lambda: 2\n"
        "    with spreading(1000) as spread:\n"
        "        assert list(spread(sorted, [2, 1])) == [1, 2]\n"
        "        assert multiprocessing.active_children()"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)


def test_the_windows_task_is_started_again_after_it_has_exited(path):
    script = cli("--config", path, "service", "windows").out
    [repeating] = re.findall(r"(\$\w+) = New-ScheduledTaskTrigger .*-RepetitionInterval", script)
    assert repeating in re.search(r"-Trigger (\S+)", script)[1].split(",")
    assert "-MultipleInstances IgnoreNew" in script


def test_a_service_from_an_earlier_release_is_replaced(path, tmp_path):
    for kind in ("systemd", "launchd"):
        cli("--config", path, "service", kind, "--install")
    for file in installed_files(tmp_path):
        file.write_text(re.sub(" -P|<string>-P</string>", "", file.read_text()))
    for kind in ("systemd", "launchd"):
        assert cli("--config", path, "service", kind, "--install").status == 0
    assert ["-P" in file.read_text() for file in installed_files(tmp_path)] == [True, True]


def test_a_missing_manager_is_named(path, system):
    (system / "launchctl").unlink()
    status, _, err = cli("--config", path, "service", "launchd", "--install")
    assert status == 2 and "has no launchctl" in err


def test_a_service_keeps_the_users_language(path, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN.UTF-8")
    assert cli("--config", path, "service", "cron").out.startswith("*/5 * * * * LANGUAGE=zh_CN /")
    assert "\nEnvironment=LANGUAGE=zh_CN\n" in cli("--config", path, "service", "systemd").out
