import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillgate.reports.diffs import marked
from skillgate.skills import frontmatter
from skillgate.skills.phrases import Kind, difference, in_phrases, with_undone
from skillgate.skills.rewording import reworded
from skillgate.skills.skill import load, reflow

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


def changed(pieces):
    return [place for place, piece in enumerate(pieces) if piece.kind is not Kind.KEPT]


@given(texts, texts)
def test_undoing_nothing_gives_the_new_text_and_undoing_everything_the_old(old, new):
    pieces = in_phrases(difference(old, new))
    assert (with_undone(pieces, ()), with_undone(pieces, changed(pieces))) == (new, old)


@pytest.mark.parametrize(
    ("old", "new", "each_undone"),
    [
        ("Fill, flatten and sign forms.", "Fill forms.", ["Fill, flatten forms.", "Fill and sign forms."]),
        ("Sign it. Mail it. Fill forms.", "Fill forms.", ["Sign it. Fill forms.", "Mail it. Fill forms."]),
        ("Fill .pdf forms.", "Fill .docx forms.", ["Fill .pdf .docx forms.", "Fill forms."]),
        ("Fill forms.", "Fill forms, scans, photos.", ["Fill forms, photos.", "Fill forms, scans."]),
        ("Fill. Sign it.", "Fill. Works fast.", ["Fill. Sign it. Works fast.", "Fill."]),
        ("Fill forms, leases.", "Fill forms, photos.", ["Fill forms, leases, photos.", "Fill forms."]),
        ("Sign it. Fill.", "Works fast. Fill.", ["Sign it. Works fast. Fill.", "Fill."]),
        ("Can sign, mail, fax.", "Can.", ["Can sign.", "Can mail.", "Can fax."]),
        ("填写表格，签署合同，寄信。", "填写表格。", ["填写表格，签署合同。", "填写表格，寄信。"]),
    ],
)
def test_a_phrase_goes_and_comes_with_its_mark(old, new, each_undone):
    pieces = in_phrases(difference(old, new))
    assert [with_undone(pieces, [place]) for place in changed(pieces)] == each_undone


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


def test_a_text_that_other_fields_refer_to_is_not_replaced():
    assert reworded(b"---\ndescription: &a Fill.\nwhen_to_use: *a\n---\n", "description", "Sign.") is None
