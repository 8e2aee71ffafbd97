"""Small DMN models from short sketches."""

from xml.sax.saxutils import escape, quoteattr

import pytest

from kbshell import KBError, import_sheet

CAMUNDA = 'namespace="http://camunda.org/schema/1.0/dmn" xmlns:camunda="http://camunda.org/schema/1.0/dmn"'


def text(tag, words, more=""):
    return f"<{tag} {more}><text>{escape(words)}</text></{tag}>"


def boxed(logic):
    return logic if logic.startswith("<") else text("literalExpression", logic)


def variable(name, kind=None, tag="variable"):
    return f"<{tag} name={quoteattr(name)} {f'typeRef={quoteattr(kind)}' if kind else ''}/>"


def inputs(**kinds):
    return "".join(asked(name, kind) for name, kind in kinds.items())


def asked(name, kind):
    return f"<inputData name={quoteattr(name)}>{variable(name, kind)}</inputData>"


def item(name, kind=None, allowed=None, parts="", tag="itemDefinition", more=""):
    inside = (f"<typeRef>{kind}</typeRef>" if kind else "") + (text("allowedValues", allowed) if allowed else "")
    return f"<{tag} name={quoteattr(name)} {more}>{inside}{parts}</{tag}>"


def structure(name, **kinds):
    return item(name, parts="".join(item(key, kind, tag="itemComponent") for key, kind in kinds.items()))


def decision(name, logic, *required, kind=None, id=None):
    links = "".join(
        f'<informationRequirement><requiredDecision href="#{each}"/></informationRequirement>' for each in required
    )
    head = f"<decision id={quoteattr(id or name)} name={quoteattr(name)}>"
    return f"{head}{'' if id else variable(name, kind)}{links}{boxed(logic)}</decision>"


def knowledge(name, logic, **parameters):
    listed = "".join(variable(key, kind, "formalParameter") for key, kind in parameters.items())
    body = f"<encapsulatedLogic>{listed}{boxed(logic)}</encapsulatedLogic>"
    return f"<businessKnowledgeModel name={quoteattr(name)}>{body}</businessKnowledgeModel>"


def context(result=None, **entries):
    named = [variable(name) + boxed(logic) for name, logic in entries.items()] + ([boxed(result)] if result else [])
    return "<context>" + "".join(f"<contextEntry>{each}</contextEntry>" for each in named) + "</context>"


def invocation(name, **arguments):
    pairs = (variable(key, tag="parameter") + boxed(logic) for key, logic in arguments.items())
    return f"<invocation>{boxed(name)}{''.join(f'<binding>{each}</binding>' for each in pairs)}</invocation>"


def table(policy, heading, *rows, default=None, ranked=None, allowed=None):
    """`age: number | member => fee`, and rows in the same form. Allowed values belong to the first columns."""

    def cells(line):
        return [[cell.strip() for cell in half.split("|")] for half in line.split("=>")]

    hit_policy, _, aggregation = policy.partition(":")
    xml = f'<decisionTable hitPolicy="{hit_policy}" {f"aggregation={quoteattr(aggregation)}" * bool(aggregation)}>'
    for at, (expression, _, kind) in enumerate(each.partition(": ") for each in cells(heading)[0]):
        values = text("inputValues", allowed) if allowed and not at else ""
        xml += (
            f"<input>{text('inputExpression', expression, f'typeRef={quoteattr(kind)}' * bool(kind))}{values}</input>"
        )
    for at, name in enumerate(cells(heading)[1]):
        values = text("outputValues", ranked) if ranked and not at else ""
        xml += f'<output name="{name}">{values}{text("defaultOutputEntry", default) if default else ""}</output>'
    for tests, values in map(cells, rows):
        entries = [text("inputEntry", each) for each in tests] + [text("outputEntry", each) for each in values]
        xml += f"<rule>{''.join(entries)}</rule>"
    return f"{xml}</decisionTable>"


def saved(folder, *elements, head="", version="https://www.omg.org/spec/DMN/20191111/MODEL/"):
    path = folder / "model.dmn"
    path.write_text(f'<definitions xmlns="{version}" {head}>{"".join(elements)}</definitions>', encoding="utf-8")
    return path


def imported(folder, *elements, **options):
    return import_sheet(saved(folder, *elements, **options))


def refusal(folder, *elements, **options):
    with pytest.raises(KBError) as caught:
        imported(folder, *elements, **options)
    return str(caught.value)
