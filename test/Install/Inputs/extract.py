"""Writes each code block that follows `<!-- NAME -->` in a page to DIRECTORY/NAME."""

import re
import sys
from pathlib import Path

page, directory = map(Path, sys.argv[1:])
for name, code in re.findall(r"<!-- (\S+) -->\n```\w*\n(.*?)```", page.read_text("utf-8"), re.S):
    file = directory / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(code)
