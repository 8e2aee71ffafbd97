from hypothesis import given
from hypothesis import strategies as st

from kbshell.language.formatter import format_text
from kbshell.language.loader import parse_model
from kbshell.language.source import pieces
from kbshell.language.tokens import TOKEN, words_of
from tests.language.awkward import EVERYTHING

UNTIDY = """

# Top


attribute  x :number -1 .. 5   # beside
\task "a  # b"
attribute y:a|b
# about r
rule r if x>- 1 and not( y=a ) then y=b,z+=min( x,2 )priority 1
      # still about r
rule s
  # first
  if x > 1   # one
    # between
  and x<3 and x!=2
  and x < 4

  then p ( ?a,_ )
hypothesis y = a prior .5
  (f,0.1,0.2)
  (g,0.1,0.2)
# end"""
TIDY = """\
# Top

attribute x: number -1..5  # beside
    ask "a  # b"
attribute y: a | b

# about r
rule r
    if x > -1 and not (y = a)
    then y = b, z += min(x, 2)
    priority 1
    # still about r

rule s
    # first
    if x > 1  # one
        # between
        and x < 3 and x != 2
        and x < 4
    then p(?a, _)

hypothesis y = a
    prior .5
    (f, 0.1, 0.2) (g, 0.1, 0.2)
# end
"""
SPACES = (" ", " ", " ", " ", "\t ", "\n  ", "\n\n\t", " # a\n ", "\n# b \n    ", "\n   #c\n\n #d\n ")
GAPS = ("\n", "\n\n\n", " # e\n", "\n  # f\n", "\n# g\n", "\n\n  # h\n \n# i\n  # j\n")


def test_the_layout():
    assert format_text(UNTIDY) == TIDY


def test_windows_line_ends_stay():
    assert format_text(UNTIDY.replace("\n", "\r\n")) == TIDY.replace("\n", "\r\n")


def test_files_without_statements():
    assert [format_text(text) for text in ("", " \n\n", "  # a\n\n\n# b")] == ["", "", "# a\n\n# b\n"]


@given(st.randoms(use_true_random=True))
def test_any_spacing_keeps_every_token_and_comment_and_settles_at_once(rng):
    statements = (words_of(piece) for piece in pieces(EVERYTHING))
    text = rng.choice(GAPS) + "".join(
        first + "".join(rng.choice(SPACES) + word for word in rest) + rng.choice(GAPS) for first, *rest in statements
    )
    formatted = format_text(text)
    assert TOKEN.findall(formatted) == [token.rstrip() for token in TOKEN.findall(text)]
    assert parse_model(formatted) == parse_model(EVERYTHING)
    assert format_text(formatted) == formatted
