"""kbshell's own words, in the language of the person who reads them.

Mark a message by making it a `Message` or a `Plural`, with a literal pattern and named places:

    problem = Message("{answer} is not a date", answer=quoted(raw))
    more = Plural("and {count} more answer", "and {count} more answers", count)
    say(problem, "ru")

A message is a `str` that reads as English, so it passes through code that knows nothing of languages. Only `say`
translates it, into the language that it is given. An f-string or a `join` makes plain English of it, so nest it as an
argument instead, or use `Listing` or `Joined`. Plain strings are the user's own, and are never translated.

The page's script marks its messages as `message("...")`, and looks them up in the JSON of `catalogue(language)`.

`python -m kbshell.words` brings each `kbshell/locale/*.po` up to date with the source, and names the messages that
still need a translation. `python -m kbshell.words de` also starts a file for a new language.
"""

from kbshell.words.catalogues import catalogue, languages
from kbshell.words.messages import Joined, Listing, Message, Plural, Words, say

__all__ = ["Joined", "Listing", "Message", "Plural", "Words", "catalogue", "languages", "say"]
