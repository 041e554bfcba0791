import pytest
from hypothesis import given
from hypothesis import strategies as st

from blogroll.features.text import visible, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Knitting, socks & 2 needles!", "knitting socks 2 needles"),
        ('<p class="a">Caf&eacute;<br>time</p><script>x < 1</script><!-- note -->', "café time"),
        ("1 < 2 and I <3 wool", "1 2 and i 3 wool"),
        ("ＳＴＲＡＳＳＥ Straße cafe\u0301", "strasse strasse café"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("編み物が好き", "編み み物 物が が好 好き"),
        ("用Python写。猫", "用 python 写 猫"),
        ("แมวดำ", "แม มว วด ดํ ํา"),
        ("frogs🐸", "frogs 🐸"),
    ],
)
def test_words(text, expected):
    assert words(visible(text)) == expected.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_the_shortcut_for_ascii_gives_the_same_words(text):
    assert [*words(text), "é"] == words(f"{text} é")


@pytest.mark.parametrize("unit", ["<a", "<script", "<!--", "&#", "e\u0301", "<a "])
def test_broken_markup_at_the_size_limit_is_handled(unit):
    text = unit * (500_000 // len(unit))
    assert len(words(visible(text))) <= len(text)
