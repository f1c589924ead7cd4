"""Reading catalogues of messages."""
import functools
import json
import re

from harness import ROOT, run

CATALOGUE = ROOT / "common/locale/zh_CN.po"
HAN = re.compile("[\u4e00-\u9fff]")


def entries(text):
    """Each entry but the header, as its fields (`id`, `str`, ...) and its `comments`."""
    def fields(entry):
        lines = re.findall(r'^msg(\w+)\S* (".*")$', entry.replace('"\n"', ""), re.M)
        return {"comments": "\n".join(re.findall("^#.*", entry, re.M)),
                **{name: json.loads(value) for name, value in lines}}
    return [fields(entry) for entry in text.split("\n\n")[1:]]


@functools.cache
def translations():
    return entries(CATALOGUE.read_text())


@functools.cache
def marked():
    return entries(run(ROOT / "common/locale/update", "--template").stdout)
