"""A real git repository for a test, and the command line in it."""

import contextlib
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from fixtures import sandbox
from skillgate.catalog.project import whole_project
from skillgate.cli.main import cli

# Under the scripted model, a query goes to the description that shares two words with it.
GOOD = "Fill forms quickly. Sign lease papers."
HARMLESS = "Fill forms quickly. Sign lease papers. Works offline."
DAMAGED = "Fill forms quickly."
ZERO = "Helps out."
FILL, SIGN, BREAD = "fill these forms", "sign this lease", "bake some bread"
CASES = {FILL: True, SIGN: True, BREAD: False}
RECORDING = ".skillgate/skills+pdf.json"
# Settings under which a new process starts soonest: this SDK is quicker to import, and a local model needs no prices.
LIGHT = 'runner = "openai"\nmodel = "scripted-1b"'


def arguments(printed):
    """Of a printed command, with a reason filled in as its reader would."""
    return shlex.split(printed.replace('"REASON"', "meant"))


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def skill(self):
        [skill] = self.json["skills"]
        return skill

    @property
    def verdict(self):
        return self.code, self.skill["verdict"]

    @property
    def verdicts(self):
        return {skill["path"]: skill["verdict"] for skill in self.json["skills"]}

    @property
    def runs(self):
        return self.json["agent_runs"]

    @property
    def rules(self):
        return [(found["rule"], found["severity"]) for found in self.json["findings"]]

    @property
    def notes(self):
        """Those that belong to no one skill."""
        return "\n".join(note["text"] for note in self.json["notes"])

    @property
    def command(self):
        """The arguments of the last command that it printed for the skill."""
        return arguments([note["command"] for note in self.skill["notes"] if note["command"]][-1])[1:]


class Repo:
    def __init__(self, path, variables=()):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.variables = dict(variables)

    @classmethod
    def create(cls, path):
        repo = cls(path)
        repo.git("init", "-b", "main")
        return repo

    @property
    def environment(self):
        return {**os.environ, **self.variables}

    @property
    def offline(self):
        """The same folder on a machine with no agent and no key."""
        return Repo(self.path)

    def connect(self, api):
        self.variables |= sandbox.agent(api.url)
        return self

    def using(self, **variables):
        return Repo(self.path, {**self.variables, **variables})

    def git(self, *args):
        return sandbox.git(self.path, self.environment, *args)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).symlink_to(target)
        return self

    def describe(self, description, folder="skills/pdf", extra="", body="Body.\n"):
        name = folder.rpartition("/")[2] if folder != "." else "pdf"
        return self.write(f"{folder}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n{extra}---\n{body}")

    def cases(self, cases, folder="skills/pdf"):
        items = [{"query": query, "should_trigger": label} for query, label in cases.items()]
        return self.write(f"{folder}/evals/triggers.json", json.dumps(items, indent=1))

    def skill(self, description=GOOD, folder="skills/pdf", cases=CASES, extra=""):
        return self.describe(description, folder, extra).cases(cases, folder)

    def configure(self, text):
        old = self.read("skillgate.toml") if (self.path / "skillgate.toml").exists() else ""
        return self.write("skillgate.toml", f"{old}{text}\n")

    def stage(self):
        self.git("add", "-A")
        return self

    def commit(self, *options):
        self.stage().git("commit", "--no-verify", "--allow-empty", "-m", "change", *options)
        return self

    def clone(self, *options):
        target = next(path for n in range(99) if not (path := self.path.with_name(f"clone{n}")).exists())
        self.git("clone", *options, self.path.as_uri(), str(target))
        return Repo(target)

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in found}

    def run(self, *args, cwd="."):
        """The command line, in this process. An exception fails the test."""
        with mock.patch.dict(os.environ, self.variables), contextlib.chdir(self.path / cwd):
            result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
        return Done(result.exit_code, result.stdout, result.stderr)

    def follow(self, printed, *more, **options):
        """A command as skillgate printed it."""
        program, *args = arguments(printed)
        if program == "skillgate":
            return self.run(*args, *more, **options)
        return Repo(self.path / options.get("cwd", "."), self.variables).shell(program, *args, *more)

    def shell(self, *command, **options):
        """Any program, as a process of its own."""
        done = subprocess.run(
            command, cwd=self.path, env=self.environment, capture_output=True, encoding="utf-8", **options
        )
        assert "Traceback" not in done.stdout + done.stderr
        assert "own fault" not in done.stdout + done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def check(self, *args, **options):
        return self.run("check", "--format", "json", *args, **options)

    def record(self, *args):
        return self.run("record", "--format", "json", *args)

    def lint(self, *args, **options):
        return self.run("lint", "--format", "json", *args, **options)

    def listed(self):
        """What `list` says of each skill, by its path."""
        return {skill["path"]: skill for skill in self.run("list", "--format", "json").json["skills"]}

    def eval_set(self, folder="skills/pdf"):
        """Its cases as `cases` takes them."""
        return {case.query: case.should_trigger for case in whole_project(str(self.path)).eval_set(folder).cases}

    def passed_over(self, folder="skills/pdf"):
        return {item["path"]: item["reason"] for item in self.listed()[folder]["passed_over"]}

    def groups(self):
        return {path: skill["groups"] for path, skill in self.listed().items()}

    def recorded(self):
        assert self.record("--all").code == 0
        return self.commit()
