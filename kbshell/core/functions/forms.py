"""What an entry of the function table holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from kbshell.core.types import ANY, APPROXIMATE, INTEGER, NUMBER, Type


class Algebra(Protocol):
    """What columns of cases and the solver's terms both offer, beside Python's own + - * and comparisons."""

    def constant(self, value: Any) -> Any: ...
    def fault(self, where: Any) -> None: ...
    def choose(self, condition: Any, then: Any, otherwise: Any) -> Any: ...
    def among(self, subject: Any, members: frozenset[Any]) -> Any: ...
    def divide(self, a: Any, b: Any) -> Any: ...
    def floor(self, number: Any) -> Any: ...

    def overflow(self, where: Any) -> None:
        """A fault that proofs leave out."""

    def day_number(self, day: Any) -> Any:
        """Counted from 1970-01-01."""

    def date_digits(self, day: Any) -> Any:
        """The number YYYYMMDD."""

    def microseconds(self, moment: Any) -> Any:
        """Of a time since midnight, and of a datetime since 1970."""

    def day_numbered(self, number: Any) -> Any: ...
    def date_of_digits(self, digits: Any) -> Any: ...
    def moment_at(self, microseconds: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Form:
    """One signature. Only `scalar` is needed: without the others it is slower or undecided, and never wrong.

    `gives` is None for the widest of the arguments. `inline` is Python source, in which `{f}` is `scalar`.
    `formula` takes an `Algebra` first, and serves for whichever of `vector` and `solver` is left out.
    A form that is `monotone`, in each argument on each side of zero, has its extremes at the ends or at zero.
    One that goes `by_digits` is easier to prove things about when dates are held as their digits.
    """

    takes: tuple[Type, ...]
    gives: Type | None
    scalar: Callable[..., Any]
    inline: str | None = None
    formula: Callable[..., Any] | None = None
    vector: Callable[..., Any] | None = None
    solver: Callable[..., Any] | None = None
    can_fault: bool = False
    monotone: bool = False
    by_digits: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Function:
    """`usage` and `meaning` are its line in the manual; an operator has none.

    One that `folds` takes two or more arguments. Of another, so many last parameters as it `repeats` may come again.
    """

    name: str
    forms: tuple[Form, ...]
    usage: str = ""
    meaning: str = ""
    feel: str | None = None
    folds: bool = False
    repeats: int = 0

    def forms_taking(self, count: int) -> list[Form]:
        """Those that a call with this many arguments may have."""
        step, found = 1 if self.folds else self.repeats, []
        for form in self.forms:
            more = count - len(form.takes)
            if not more:
                found.append(form)
            elif step and more > 0 and not more % step:
                found.append(replace(form, takes=form.takes + form.takes[-step:] * (more // step)))
        return found

    def form_for(self, arguments: Sequence[Type]) -> Form:
        """The first that takes them as they are; else as approximations; else as exact numbers; else as whole ones."""

        def takes(given: Type, wanted: Type, converted: tuple[Type, ...]) -> bool:
            if given is ANY:
                return not wanted.serves_as(INTEGER) or wanted in converted
            return given.serves_as(wanted) or (given.is_numeric and wanted in converted)

        forms = self.forms_taking(len(arguments))
        ways = (), (APPROXIMATE,), (NUMBER,), (NUMBER, INTEGER)
        return next(
            form
            for way in ways
            for form in forms
            if all(takes(given, wanted, way) for given, wanted in zip(arguments, form.takes, strict=True))
        )


def entry(name: str, *forms: Form, **manual: Any) -> tuple[str, Function]:
    return name, Function(name, tuple(replace(form, name=name) for form in forms), **manual)


def everywhere(operate: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *arguments: operate(*arguments)


def selection(count: int, scalar: Callable[..., Any], formula: Callable[..., Any]) -> tuple[Form, Form]:
    """The forms of a function that only picks or turns its arguments, and so makes no error of its own."""
    exact = Form((NUMBER,) * count, None, scalar, formula=formula, monotone=True)
    return exact, replace(exact, takes=(APPROXIMATE,) * count)


def whole_quotient(k: Algebra, number: Any, divisor: int) -> Any:
    return k.floor(k.divide(number, k.constant(divisor)))


def remainder(k: Algebra, number: Any, divisor: int) -> Any:
    return number - whole_quotient(k, number, divisor) * divisor


def lesser(k: Algebra, a: Any, b: Any) -> Any:
    return k.choose(a <= b, a, b)


def greater(k: Algebra, a: Any, b: Any) -> Any:
    return k.choose(a >= b, a, b)
