"""A report in a real browser."""

import html
import json
import os
import re
import subprocess

from tests import tools


def shown(page, folder):
    """Its document once it has loaded. The page's policy is taken out, so that its escaping is what is tested."""
    file = folder / "page.html"
    file.write_text(re.sub("<meta http-equiv.*?>", "", page))
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", "--window-size=1280,900", *(f"--disable-{name}" for name in off)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [tools.program("chromium"), *flags, f"--user-data-dir={folder}/profile", "--dump-dom", file.as_uri()]
    environment = {"PATH": tools.PATH, "HOME": os.environ["HOME"]}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120).stdout


def evaluate(page, script, folder):
    """What the body of a function returns there."""
    probe = f"<script>document.title = JSON.stringify((() => {{{script}}})())</script></body>"
    title = re.search("<title>(.*?)</title>", shown(page.replace("</body>", probe), folder))
    return json.loads(html.unescape(title[1]))
