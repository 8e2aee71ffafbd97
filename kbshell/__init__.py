"""A rule-based expert system shell. Each name is imported on first use, so that a program pays only for its own."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbshell.api.consultation import Consultation
    from kbshell.api.documents import Document
    from kbshell.api.estimator import RuleClassifier as RuleClassifier
    from kbshell.api.estimator import RuleRegressor as RuleRegressor
    from kbshell.api.importing import import_sheet
    from kbshell.api.knowledge_base import KnowledgeBase, load, parse
    from kbshell.api.learning import learn
    from kbshell.api.scoring import score
    from kbshell.authoring.exporting import export
    from kbshell.diagnostics import KBError
    from kbshell.engine.answers import Answer
    from kbshell.engine.result import Result

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = [
    "Answer",
    "Consultation",
    "Document",
    "KBError",
    "KnowledgeBase",
    "Result",
    "export",
    "import_sheet",
    "learn",
    "load",
    "parse",
    "score",
]

_HOMES = {
    "Answer": "engine.answers",
    "Consultation": "api.consultation",
    "Document": "api.documents",
    "KBError": "diagnostics",
    "KnowledgeBase": "api.knowledge_base",
    "Result": "engine.result",
    "RuleClassifier": "api.estimator",
    "RuleRegressor": "api.estimator",
    "export": "authoring.exporting",
    "import_sheet": "api.importing",
    "learn": "api.learning",
    "load": "api.knowledge_base",
    "parse": "api.knowledge_base",
    "score": "api.scoring",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kbshell' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"kbshell.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(_HOMES)
