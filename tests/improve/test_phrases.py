import random
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillgate.improve.phrases import sentences
from skillgate.improve.phrases.edit import Revision
from skillgate.reports.diffs import marked
from skillgate.skills import frontmatter
from skillgate.skills.rewording import reworded
from skillgate.skills.skill import load, reflow
from tests.caps import capped

WORDS = [
    "fill",
    "sign,",
    "and",
    "the",
    "forms.",
    ".pdf",
    "v1.2",
    "it's",
    '"so"',
    "a:",
    "#1",
    "---",
    "表格，",
    "\\",
    ",",
    "?!",
]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=25).map(" ".join)


def each_undone(old, new):
    revision = Revision(old, new)
    return [revision.with_undone([number]) for number in range(len(revision.phrases))]


@given(texts, texts)
def test_undoing_nothing_gives_the_new_text_and_undoing_everything_the_old(old, new):
    revision = Revision(old, new)
    assert (revision.with_undone(()), revision.with_undone(range(len(revision.phrases)))) == (new, old)


@given(texts)
def test_no_character_is_lost_between_a_text_and_its_sentences(text):
    assert "".join((found.space or "") + found.text + found.stop for found in sentences.split(text)) == text


@pytest.mark.parametrize(
    ("old", "new", "proposal"),
    [
        # Sentences.
        ("Reads forms. Use to sign.", "Reads tables.", "Reads tables. Use to sign."),
        ("Reads forms. Use to sign.", "Reads tables.", "Reads forms. Reads tables."),
        ("Sign it. Mail it. Fill forms.", "Fill forms.", "Mail it. Fill forms."),
        ("Fill. Sign it.", "Fill. Works fast.", "Fill. Sign it. Works fast."),
        ("Fill. Sign it. Mail it.", "Sign it. Fill. Fax it.", "Fill. Sign it. Fax it."),
        # No final stop, or no capital.
        ("Makes charts. Pick numbers", "Makes pivot tables", "Makes pivot tables. Pick numbers"),
        ("Fill forms. Sign leases", "Fill forms. Works fast.", "Fill forms. Sign leases. Works fast."),
        ("Fill forms. Sign it. Mail it", "Fill forms.", "Fill forms. Mail it."),
        ("sign leases", "Fill forms. Works fast.", "Sign leases. Fill forms. Works fast."),
        ("fill forms. sign it. mail it.", "fill forms.", "fill forms. mail it."),
        ("iOS apps:", "Fill forms. Works fast.", "iOS apps. Fill forms. Works fast."),
        # Semicolons.
        ("Fill forms; sign it; mail it.", "Fill forms; mail it; bake.", "Fill forms; sign it; mail it; bake."),
        ("Fill forms; sign it; mail it.", "Fill forms; mail it; bake.", "Fill forms; mail it."),
        ("Fill forms; sign it.", "Fill forms. Works fast.", "Fill forms. Sign it. Works fast."),
        ("填写表格；签署合同；寄信。", "填写表格；处理照片。", "填写表格；签署合同；处理照片。"),
        # Changes some words apart.
        ("Sign old deeds by hand for Ann.", "Sign deeds by hand for Bob.", "Sign old deeds by hand for Bob."),
        # Stops that end no sentence.
        ("Fill. Sign deeds, e.g. Dr. Li's v1.2 one.", "Fill. Fax.", "Fill. Sign deeds, e.g. Dr. Li's v1.2 one. Fax."),
        ("Fill. Steps: 1. Sign 2. Mail.", "Fill. Fax.", "Fill. Steps: 1. Sign 2. Mail. Fax."),
        ('Fill. Say "Go. Sign it!" Then mail.', "Fill.", 'Fill. Say "Go. Sign it!"'),
        ("Fill. Sign deeds etc. Mail it.", "Fill.", "Fill. Sign deeds etc."),
        # Lists.
        ("Fill, flatten and sign forms.", "Fill forms.", "Fill and flatten forms."),
        ("Fill, flatten and sign forms.", "Sign forms.", "Flatten and sign forms."),
        ("Fill forms, leases and deeds.", "Fill deeds.", "Fill leases and deeds."),
        ("Fill forms.", "Fill forms, scans, and photos.", "Fill forms and scans."),
        ("Fill forms, leases.", "Fill forms, photos.", "Fill forms, leases, photos."),
        ("Fill forms and leases.", "Fill forms and photos.", "Fill forms, leases and photos."),
        ("Fill forms, scans or deeds.", "Fill photos, scans or deeds.", "Fill forms, photos, scans or deeds."),
        ("Fill forms, and deeds.", "Fill forms, deeds, maps, and photos.", "Fill forms, deeds, and maps."),
        ("Fill.", "Fill. Use for bread, maps, or photos.", "Fill. Use for bread or photos."),
        ("Use for: - forms - deeds - maps - scans", "Use for: - forms - scans", "Use for: - forms - maps - scans"),
        ("填写表格，签署合同，寄信。", "填写表格。", "填写表格，寄信。"),
        ("填写表格。签署合同", "填写表格。处理照片。", "填写表格。签署合同。处理照片。"),
        ("署名する。", "Fill forms. Works fast", "署名する。Fill forms. Works fast"),
        ("Читает формы. Ставит подпись", "Строит таблицы", "Строит таблицы. Ставит подпись"),
    ],
)
def test_a_phrase_goes_and_comes_with_its_marks(old, new, proposal):
    assert proposal in each_undone(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Fill .pdf forms.", "Fill .docx forms."),
        ("Fill forms (scans, deeds).", "Fill forms."),
        ("Fill forms, but not scans, deeds or maps.", "Fill forms."),
        ("Fill forms, write and run tests.", "Fill forms."),
        ("Write very long cover letters.", "Write a very long cover letter."),
        ("Assess and rate old forms.", "Assesses and rates old forms."),
        ("When forms are long, sign them.", "When forms are long, mail it."),
    ],
)
def test_words_that_make_no_sense_apart_are_one_phrase(old, new):
    assert each_undone(old, new) == [old]


VERBS = ["Reads", "Signs", "Mails", "Sorts", "Prints", "Checks"]
THINGS = ["forms", "old leases", "maps (big, small)", '"go. now"', "v1.2 files", "scans", "pivot tables", "deeds"]
THING = "|".join(map(re.escape, THINGS))
SENTENCE = rf"({'|'.join(VERBS)}) ({THING})(, ({THING}))*(,? (and|or) ({THING}))*"


def written(lists, joint, stop):
    found = [f"{verb} {', '.join(things[:-1])}{joint * (len(things) > 1)}{things[-1]}" for verb, things in lists]
    return ". ".join(found) + stop


def edited(lists, generator):
    result = []
    for verb, things in lists:
        others = [thing for thing in THINGS if thing not in things]
        things = [thing for thing in things if generator.random() < 0.7] or others[-1:]
        if generator.random() < 0.4:
            things.insert(generator.randint(0, len(things)), others[0])
        if generator.random() < 0.8:
            result.append((verb, things))
    result.insert(generator.randint(0, len(result)), (VERBS[-1], generator.sample(THINGS, 2)))
    return result


def test_whatever_is_undone_leaves_whole_sentences_with_well_formed_lists():
    generator = random.Random(1)
    for _ in range(500):
        lists = [(verb, generator.sample(THINGS, generator.randint(1, 5))) for verb in generator.sample(VERBS[:-1], 3)]
        joint = generator.choice([", ", " and ", ", or "])
        old, new = (written(side, joint, generator.choice([".", ""])) for side in (lists, edited(lists, generator)))
        revision = Revision(old, new)
        for _ in range(4):
            undone = [number for number in range(len(revision.phrases)) if generator.random() < 0.5]
            proposal = revision.with_undone(undone)
            assert re.fullmatch(rf"({SENTENCE}(\. |\.?$))*", proposal), (old, new, undone)


COMMON = "the of and to a in is it for on use when with as at by or".split()  # noqa: SIM905
LARGE = {
    "common words": lambda pick: " ".join(pick(COMMON, k=18_000)),
    "short sentences": lambda pick: " ".join(pick(["Go.", "Do.", "Fill it.", "Sign, go."], k=9000)),
    "one list": lambda pick: ", ".join(pick(["fill", "sign it", "go and do", "mail"], k=7000)),
    "by turns": lambda pick: " ".join(f"a {word}" for word in pick("bc", k=14_000)),
    "Chinese": lambda pick: "".join(pick("的一是不了，", k=19_000)),
    "marks": lambda pick: "a" + "".join(pick(",.;!", k=59_000)) + "a",
    "openers": lambda pick: "".join(pick("([{“「 a", k=40_000)).replace("  ", "a").strip(),
}


@pytest.mark.parametrize("kind", LARGE)
def test_the_largest_texts_are_compared_and_rewritten_quickly(kind):
    old, new = (reflow(LARGE[kind](random.Random(seed).choices)) for seed in (1, 2))
    with capped(10, 200):
        assert "{+" in marked(old, new)
        revision = Revision(old, new)
        assert revision.with_undone(range(0, len(revision.phrases), 2))
        assert reworded(file(frontmatter.quote(old)), "description", new)


def test_a_few_changes_in_a_very_long_text_are_still_found_one_by_one():
    words = random.Random(1).choices(COMMON, k=18_000)
    changed = [f"new{place}" if place % 3000 == 5 else word for place, word in enumerate(words)]
    assert re.findall(r"\{\+ (.*?)\+\}", marked(" ".join(words), " ".join(changed))) == changed[5::3000]


ODD = [*"ab AB.,;:!?()[]\"'`-&*#“”「」。，、表1", " and ", " or ", " - ", "e.g. ", "1. ", " not ", "fill ", "sign "]


def test_no_text_crashes_the_cutting_or_gains_a_word():
    generator = random.Random(1)
    with capped(20, 200):
        for _ in range(1500):
            fuzz(generator)


def fuzz(generator):
    pieces = generator.choices(ODD, k=generator.randint(0, 30))
    changed = [generator.choice([piece, piece, piece, "", generator.choice(ODD)]) for piece in pieces]
    old, new = reflow("".join(pieces)), reflow("".join(changed))
    marked(old, new)
    revision = Revision(old, new)
    proposal = revision.with_undone([number for number in range(len(revision.phrases)) if generator.random() < 0.5])
    assert proposal == reflow(proposal), (old, new)
    assert set(re.findall("[a-z]{2,}", proposal.lower())) <= set(re.findall("[a-z]+", f"{old} {new}".lower())), (
        old,
        new,
    )


def test_the_marks_are_gits_with_a_little_context():
    assert marked("Fill, flatten and sign forms.", "Fill forms.") == "Fill[-, flatten and sign-] forms."
    assert marked("Fill forms.", "Sign forms.") == "[-Fill-]{+Sign+} forms."
    words = [f"w{number}" for number in range(200)]
    assert marked(" ".join(words), " ".join(words[:100] + words[101:])) == (
        "... w92 w93 w94 w95 w96 w97 w98 w99[- w100-] w101 w102 w103 w104 w105 w106 w107 w108 ..."
    )


FORMS = [
    "Fill forms. Mail them on.",
    "'Fill forms. Mail them on.'  # kept",
    '"Fill forms.\n  Mail them on."',
    "Fill forms.\n  Mail them on.",
    "\n  Fill forms. Mail them on.",
    ">-  # kept\n    Fill forms.\n    Mail them on.\n",
    "&a  # kept\n  Fill forms. Mail them on.",
    "!!str\n  >  # kept\n  Fill forms. Mail them on.",
    "|\n  Fill forms.\n\n  Mail them on.",
]


def file(form, ending="\n"):
    return f"---\nname: pdf\ndescription: {form}\nlicense: MIT\n---\nFill forms.\n".replace("\n", ending).encode()


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=repr)
@pytest.mark.parametrize("form", FORMS)
def test_a_reworded_field_keeps_its_form(form, ending):
    mended = reworded(file(form, ending), "description", "Fill forms. Fax them on.")
    assert mended == file(form.replace("Mail", "Fax"), ending)


def test_a_wrapped_field_stays_as_narrow():
    mended = reworded(
        file(">\n  Fill the forms.\n  Mail them on."), "description", "Fill and sign the forms. Mail them on."
    )
    assert mended == file(">\n  Fill and sign\n  the forms.\n  Mail them on.")


@given(st.sampled_from(FORMS), texts, st.sampled_from(["description", "when_to_use"]))
def test_any_text_is_read_back_by_yaml_and_by_claude_code(form, text, key):
    mended = reworded(file(form), key, text)
    data = yaml.safe_load(frontmatter.parse(mended).text)
    assert (reflow(data[key]), data["license"]) == (text, "MIT")
    assert getattr(load("pdf/SKILL.md", mended).entry, key) == text
    assert mended.endswith(b"\n---\nFill forms.\n")
    assert (b"  # kept\n" in mended) == ("# kept" in form)


def test_an_empty_field_gets_its_text_and_keeps_its_comment():
    assert reworded(file("# kept"), "description", "Sign.") == file('"Sign." # kept')


def test_a_list_with_a_comment_inside_is_not_replaced():
    assert reworded(file("[Fill,  # kept\n  Mail]"), "description", "Sign.") is None


def test_a_text_that_other_fields_refer_to_is_not_replaced():
    assert reworded(b"---\ndescription: &a Fill.\nwhen_to_use: *a\n---\n", "description", "Sign.") is None
