import pytest

from skillgate.skills.globs import Glob, normal_path
from skillgate.skills.words import Keyword, Text, stems


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("*.test.ts", ["src/auth.test.ts", "SRC\\Auth.Test.TS", "./a.test.ts"], ["test/auth.spec.ts", "auth.ts"]),
        ("**/test/**/*", ["src/test/auth.ts", "test/auth.ts", "/abs/test/a"], ["src/auth.ts", "latest/a.ts"]),
        ("**\\/test\\/*", ["src/test/auth.ts"], ["src/test/deep/auth.ts"]),
        ("docs/", ["docs/a.md", "docs/x/y.md", "site/docs/a.md"], ["docs.md", "mydocs/a.md"]),
        ("src/docs/", ["src/docs/a.md"], ["lib/src/docs/a.md"]),
        ("./src/*.py", ["src/a.py"], ["lib/src/a.py", "src/deep/a.py"]),
        ("*.{ts,tsx}", ["a.ts", "b/c.tsx"], ["a.js"]),
        ("{src/*.c,*.h}", ["src/a.c", "a.h"], ["a.c"]),
        ("v?.[0-9]", ["v1.2"], ["v1.x", "v10.2"]),
        ("[[:digit:]]x", ["1x"], ["ax"]),
        ("*.yml", [".github/workflows/ci.yml", ".travis.yml"], ["a.yaml"]),
        ("app/\\[id\\]/*", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
    ],
)
def test_globs(pattern, yes, no):
    assert [path for path in yes + no if Glob(pattern).matches(normal_path(path))] == yes
    assert Glob(pattern).flaw() is None


def test_stems_leave_out_stop_words_and_short_ones():
    text = "We need to validate the documentation and check for broken links"
    assert stems(text) == {"valid", "document", "check", "broken", "link"}
    assert stems("go run") == {"run"}


@pytest.mark.parametrize(
    ("keyword", "yes", "no"),
    [
        ("testing", "run the tests", "a testament"),
        ("test", "Test it", "the latest one"),
        ("unit-tests", "add unit tests", "tests per unit"),
        ("unit tests", "one more unit-test", "the unit has tests"),
        ("go", "written in Go.", "going to google"),
        ("c++", "my C++ code", "my c code"),
        ("c", "plain C, please", "my c++ code"),
        ("c#", "a C# class", "a c class"),
        (".net", "move to .NET 8", "net income"),
        ("node.js", "use Node.js here", "node.json"),
        ("sign in", "cannot sign in", "sign the lease"),
        ("where was i", "so, where was I?", "where is it"),
        ("数据库", "帮我设计数据库结构", "数据"),
        ("テスト", "単体テストを書いて", "テキスト"),
        ("react", "用React写", "reactor"),
        ("café", "the CAFE\u0301 menu", "cafe"),
        ("परीक्षण", "एक परीक्षण लिखो", "परी"),
    ],
)
def test_keywords(keyword, yes, no):
    assert Keyword(keyword).found_in(Text(yes))
    assert not Keyword(keyword).found_in(Text(no))


def detect(repo, *args):
    return repo.run("detect", "--format", "json", *args).json["matches"]


def test_the_score_of_a_file_and_two_keywords(repo):
    repo.describe("x", "skills/unit", 'trigger_files: ["*.test.ts"]\ntrigger_keywords: unit-tests, testing\n')
    args = "--file", "src/auth.test.ts", "--text", "Add unit tests for authentication"
    [match] = detect(repo, *args)
    assert (match["score"], match["files"], match["keywords"]) == (20, ["src/auth.test.ts"], ["unit-tests", "testing"])
    assert repo.run("detect", *args).out.splitlines()[1].split()[:3] == ["unit", "20", "src/auth.test.ts"]


def test_each_file_counts_once(repo):
    repo.describe("x", "skills/unit", 'trigger_files: ["*.ts", "src/*"]\n')
    assert detect(repo, "--file", "src/a.ts", "b.ts", "--file", repo.path / "src/c")[0]["score"] == 30


def test_rank_limit_and_settings(repo):
    for name in "gfedcba":
        repo.describe(name, f"skills/{name}", "triggers: [deploy]\n")
    repo.describe("z", "skills/z", "triggers: [deploy, rollback]\n").describe("y", "skills/y")
    assert [match["name"] for match in detect(repo, "--text", "deploy or rollback")] == list("zabcd")
    assert len(detect(repo, "--text", "deploy", "--limit", "7")) == 7
    repo.configure("keyword-weight = 2\nmin-score = 3")
    assert [(match["name"], match["score"]) for match in detect(repo, "--text", "deploy or rollback")] == [("z", 4)]


def test_equal_scores_are_ranked_by_name_wherever_the_skills_lie(repo):
    repo.describe("x", "first/zebra", "triggers: [deploy]\n")
    repo.describe("y", "last/ant", "triggers: [deploy]\n")
    assert [match["name"] for match in detect(repo, "--text", "deploy")] == ["ant", "zebra"]


@pytest.mark.parametrize(
    "fields",
    [
        'trigger_files: "*.{a,b}, *.c"\ntrigger_keywords: [ship it]\n',
        'triggers:\n  files: ["*.b"]\n  keywords: [ship it]\n',
        'triggers: ["*.b", ship it]\n',
        'metadata:\n  triggers: "*.b, ship it"\n',
        'metadata:\n  triggers: {files: ["*.b"], keywords: [ship it]}\n',
    ],
)
def test_each_form_of_trigger_fields(repo, fields):
    assert detect(repo.describe("x", extra=fields), "--file", "x.b", "--text", "Ship it!")[0]["score"] == 15


def test_neither_files_nor_text_is_wrong_usage(repo):
    assert repo.skill().run("detect").code == 2
