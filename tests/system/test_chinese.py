"""The programs for a reader of Chinese, with a centre and a site that run in Chinese too."""
import json
import re
import shutil
import unicodedata

import pytest

from catalogue_support import HAN, translations
from cli_support import on_terminal, write
from compat_support import shadowed_path
from harness import User, program, run, scratch, size, until

# Under C.UTF-8, which needs no installing, libc and GLib would obey this as well.
CHINESE = {"LANGUAGE": "zh_CN"}
LOOKS_LIKE_A_MESSAGE = "it waits for its turn"


@pytest.fixture(scope="module")
def centre(module_lab):
    centre = module_lab.centre(env=CHINESE)
    centre.gateway = centre.add_site("desk", "--adapter=local", "--cpus=2", env=CHINESE)
    return centre


@pytest.fixture(scope="module")
def user(centre):
    return centre.add_user("ada", "operator")


@pytest.fixture(scope="module")
def jobs(user):
    def submit(*args):
        return user.submit("--no-stage", *args, env=CHINESE)
    failed = submit("--name", "模拟", "--", "sh", "-c", "exit 3")
    held = submit("--name", LOOKS_LIKE_A_MESSAGE, "--hold", "--", "true")
    child = submit("--name", "failed", "--dependency", f"afterok:{held}", "--", "true")
    missing = submit("--", "/no/such/program")
    user.finish(failed), user.finish(missing)
    return {"failed": failed, "held": held, "child": child, "missing": missing}


def chinese(user, *args, **options):
    done = user.grid(*args, env=CHINESE, **options)
    return done.stdout + done.stderr


def width(text):
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def english_messages(text):
    """The cells of tables, and the lines, that are as the catalogue has them in English."""
    english = {entry["id"].lstrip(">") for entry in translations()
               if entry["id"] != entry["str"] and "ctxt" not in entry}
    return english & {cell.strip() for cell in re.split(r"\n|  +", text)}


@pytest.mark.parametrize("env, is_chinese", [
    ({"LANG": "zh_CN.UTF-8"}, True), ({"LANG": "zh_CN.utf8"}, True),
    ({"LANG": "zh_SG.UTF-8"}, True), ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_CN.UTF-8"}, True),
    ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:zh:en"}, True), ({"LANGUAGE": "zh_CN"}, True),
    ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "en_GB:zh_CN"}, False),
    ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "zh_CN", "LC_ALL": "C"}, False),
    ({"LANG": "zh_CN.GBK"}, False), ({"LANG": "zh_TW.UTF-8"}, False), ({}, False)])
def test_the_language_follows_the_environment(env, is_chinese):
    unset = dict.fromkeys(["LANG", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"])
    assert run(program("grid"), "sumbit", env={**unset, **env}, status=2).stderr == (
        "错误：  未知的命令“sumbit”\n提示：  您是指“grid submit”吗？\n" if is_chinese else
        'error:  unknown command "sumbit"\nhint:   Did you mean "grid submit"?\n')


def test_a_program_finds_the_catalogue_of_its_build_and_does_without_a_damaged_one(folder):
    assert "取消作业" in run(scratch.BIN / "grid", "--help", env=CHINESE).stdout
    write(folder, {"share/locale/zh_CN/LC_MESSAGES/gridspan.mo": "damaged", "bin/grid": ""})
    shutil.copy(program("grid"), folder / "bin")
    assert "Cancel jobs" in run(folder / "bin/grid", "--help", env=CHINESE).stdout


@pytest.mark.parametrize("name", ["grid", "grid-gateway", "grid-metasched"])
def test_help_is_chinese_and_aligned(name):
    def check(*words):
        text = run(program(name), *words, "--help", env=CHINESE).stdout
        _, summary, listing = re.match(r"(用法：.*?)\n\n(.*?)\n\n((?:命令|选项)：\n.*?)\n(?:\n|$)",
                                       text, re.S).groups()
        heading, *lines = listing.splitlines()
        assert HAN.search(summary) and english_messages(text.partition("示例：")[0]) <= {
            line.split()[0] for line in lines}, text
        for line in lines:
            assert HAN.search(line) or line.endswith(" GPU"), line
        if heading == "命令：":
            assert len({re.match(r" +\S+ +", line).end() for line in lines}) == 1
            for line in lines[:size(2, len(lines))]:
                check(*words, line.split()[0])
    check()


def test_the_centres_errors_are_read_in_chinese_around_the_users_words(user):
    assert chinese(user, "submit", "--cpus=64", "--", "true", status=1).splitlines() == [
        "错误：  没有站点能运行该作业",
        "详情：  每节点需要 64 个 CPU；站点“desk”最多提供 2 个。",
        "提示：  请修改资源需求。“grid sites”可查看各站点的资源。"]
    assert "没有队列“failed”" in chinese(user, "submit", "--queue=failed", "--", "true", status=1)
    assert "无法读取“failed”：没有那个文件或目录" in chinese(user, "inspect", "failed", status=1)


def test_reasons_states_and_history_are_read_in_chinese(user, jobs):
    assert re.search("状态 +失败\n原因 +以状态 3 退出\n结束方式 +退出码 3\n",
                     chinese(user, "show", jobs["failed"]))
    assert "/no/such/program：没有那个文件或目录" in chinese(user, "show", jobs["missing"])
    assert f"正在等待作业 {jobs['held']} 成功完成" in chinese(user, "why", jobs["child"])
    assert re.search("desk +现在", chinese(user, "submit", "--dry-run", "--", "true"))


def test_tables_align_and_names_stay_as_they_are(user, jobs):
    lines = user.grid("jobs", "--all", env=CHINESE).stdout.splitlines()
    cells = [re.split("  +", line) for line in lines]
    assert cells[0][:6] == ["编号", "名称", "用户", "账户", "队列", "状态"]
    assert [(row[1], row[5]) for row in cells[1:4]] == [
        ("模拟", "失败"), (LOOKS_LIKE_A_MESSAGE, "已挂起"), ("failed", "排队中")]
    starts = {tuple(width(line[:gap.end()]) for gap in list(re.finditer("  +", line))[:6])
              for line in lines}
    assert len(starts) == 1


SHOWING = ["sites", "sites desk", "queues", "shares", "whoami", "limits", "usage", "app list",
           "admin status", "admin get", "admin user list", "admin audit"]


def test_no_table_is_left_in_english(centre, user, jobs):
    texts = [chinese(user, *words.split()) for words in (*SHOWING, f"show {jobs['failed']}")]
    texts += [centre.gateway.command("status").stdout]
    for text in texts:
        assert HAN.search(text) and english_messages(text) <= {"everyone"}, text  # a setting


def test_json_is_the_same_byte_for_byte(user, jobs):
    write(user.folder, {"job.sh": "#!/bin/sh\n#SBATCH --partition=old --time=5\ntrue\n"})
    for words in (f"show {jobs['missing']}", f"why {jobs['child']}", "jobs --all", "admin get",
                  "inspect job.sh", "show 999", "inspect missing", "jobs --wrong",
                  "submit --cpus=64 job.sh"):
        command, *rest = words.split()
        args = ["admin", "get", "--json"] if command == "admin" else [command, "--json", *rest]
        english, other = (user.grid(*args, env=env, status=None) for env in ({}, CHINESE))
        assert (other.returncode, other.stdout, other.stderr) == (
            english.returncode, english.stdout, english.stderr)
        assert json.loads(english.stdout or english.stderr.splitlines()[-1])


def test_the_slurm_front_ends_are_english_for_programs(user, jobs):
    env = {"PATH": shadowed_path(), "GRID_CONFIG": user.config}
    for line in ("squeue", "sinfo", f"sacct -j {jobs['failed']}", "scancel x", "squeue --wrong",
                 f"scontrol show job {jobs['child']}", "sbatch --clusters=x -t 0 --wrap true"):
        english, other = (run("sh", "-c", line, env={**env, **more}, status=None, cwd=user.folder)
                          for more in ({}, CHINESE))
        assert (other.stdout, other.stderr) == (english.stdout, english.stderr)
        assert english.stdout or english.stderr


def test_progress_on_a_terminal_is_chinese(user):
    array = user.submit("--array=1-2", "--", "true")
    assert "个已完成" in on_terminal(user, "wait", array, env=CHINESE)()


def test_nothing_stored_or_logged_is_chinese(centre, user, jobs):
    centre.gateway.command("window add", "--start=+1d", "--duration=1h")
    chinese(user, "reserve", "--cpus=1", "--start=+2h", "--duration=1h")
    chinese(user, "admin", "site", "drain", "desk")
    until(lambda: centre.site("desk")["reason"] == "an operator drained it")
    assert "联邦管理员已将其排空" in chinese(user, "sites")
    chinese(user, "admin", "site", "resume", "desk")
    tables = centre.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'gridspan'")
    stored = [str(centre.sql(f"SELECT t::text FROM gridspan.{name} t")) for name, in tables]
    assert "No such file or directory" in "".join(stored)
    stored += [path.read_text(errors="replace") for path in (
        centre.api.log, centre.scheduler.log, centre.gateway.log, *centre.gateway.dir.rglob("*"))
        if path.is_file() and path.stat().st_size < 100_000]
    assert set(HAN.findall("".join(stored))) == set("模拟")


def test_a_service_that_fails_to_start_logs_english(lab):
    folder = lab.folder()
    assert "no site has joined" in run(program("grid-gateway"), "run", "--dir", folder,
                                       env=CHINESE, status=1).stderr
    assert "没有已加入联邦的站点" in run(program("grid-gateway"), "status", "--dir", folder,
                               env=CHINESE, status=1).stderr
    assert "您尚未加入联邦" in chinese(User(lab, None, folder / "client.conf"), "jobs", status=1)
