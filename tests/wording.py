"""What must not reach a reader who is no programmer, or who reads no English."""

import re

PROGRAMMERS_MARKS = re.compile(r"[_=<>*^{}]|\?\w|\brule \w+:| row \d|\bNone\b")


def unmarked_english(text, source):
    """Words in Latin letters that the base itself did not supply."""
    return {word for word in re.findall(r"[a-z]{2,}", text.lower()) if word not in source}
