"""Bases that between them have every type of question, and text in several languages."""

EVERY_TYPE = f"""
title "Every type"
attribute colour: red | green
    ask "Which colour?"
    label red "Bright red"
attribute signs: many of smoke | leak
    ask "Which signs?"
attribute volts: number 0..16
    ask "How many volts, for {{colour}}?"
    help "Measure with the engine off."
attribute count: integer
    ask "How many?"
attribute born: date
    ask "Born when?"
attribute remark: text
    ask "Any remark?"
attribute floor: {" | ".join(f"f{number}" for number in range(20))}
    ask "Which floor?"
attribute sure: boolean
    ask "Is that so?"
attribute verdict: text
goal verdict

rule all
    if colour = red and signs has leak and volts > 1 and count < 0 and born < 2020-01-01 and remark != "no"
        and floor = f17 and sure
    then verdict = "{{remark}} at {{volts}}"
    because "Everything fits."
"""

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
MARKED_UP = f"""
title "{MARKUP}"
attribute `__proto__`: one | two
    ask "{MARKUP}?"
    help "{MARKUP}"
    label one "{MARKUP}"
attribute `1`: text
    ask "Say something"
attribute echo: text
rule repeat
    if `__proto__` = one
    then echo = "{{1}}"
    because "{MARKUP}"
"""

RUSSIAN = """
title "Что случилось с комнатным растением?"
attribute желтеют: boolean
    ask "Желтеют ли нижние листья, даже когда земля в горшке ещё влажная?"
    help "Проверьте землю пальцем на глубине двух сантиметров."
attribute паутина: boolean
    ask "Есть ли на листьях тонкая паутина?"
attribute причина: перелив | клещ
    label перелив "Избыточный полив"
    label клещ "Паутинный клещ"
hypothesis причина = перелив
    prior 0.4
    (желтеют, 0.9, 0.2) (паутина, 0.05, 0.4)
hypothesis причина = клещ
    prior 0.2
    (желтеют, 0.4, 0.5) (паутина, 0.9, 0.02)
"""

VIETNAMESE = """
title "Bạn nên làm gì khi bị ốm?"
attribute triệu_chứng: many of sốt | ho | khó_thở
    ask "Bạn có những triệu chứng nào dưới đây?"
    label khó_thở "Khó thở, kể cả khi nghỉ ngơi"
attribute lời_khuyên: text
    default "Nghỉ ngơi ở nhà"
rule cấp_cứu
    if triệu_chứng has khó_thở
    then lời_khuyên = "Đến bệnh viện ngay"
    because "Khó thở là dấu hiệu nguy hiểm."
"""

HELD_UP = """
attribute heated: boolean
    ask "Is it heated?"
attribute gas: boolean
    ask "With gas?" if heated
attribute large: boolean
    ask "Is it large?"
attribute fee: number
    places 2
    unit "€"
attribute safe: boolean
goal fee, safe
rule flat
    then fee += 5
rule large
    if large
    then fee += 2.5
rule safe
    if not gas
    then safe
"""

PRESCRIPTION = """
title "Is this prescription safe?"

attribute age: integer 0..120
    ask "How old is the patient?"
attribute pregnant: boolean
    ask "Is the patient pregnant?" if age in 12..55 else no

list drugs of drug
    ask "How many medicines are prescribed?"
attribute drug.name: warfarin | aspirin | ibuprofen | paracetamol
    ask "Which is {drug}?"
attribute drug.dose: number 0..
    ask "What is the daily dose of {drug}?"
    unit "mg"

relation clash(one, another, severity: integer)
fact clash(warfarin, aspirin, 3)
fact clash(aspirin, ibuprofen, 1)
relation most(name, dose: number)
fact most(paracetamol, 4000)
fact most(ibuprofen, 2400)

attribute drug.worst: integer
    called "worst interaction"
    default 0
attribute drug.too_much: boolean
    default no
attribute drug.verdict: fine | review | stop
    default fine
attribute decision: dispense | call_prescriber
    default dispense
goal decision, drug.verdict

rule worst_clash
    then drug.worst = max(?s where clash(drug.name, other.name, ?s)
        or clash(other.name, drug.name, ?s) for other in drugs)
rule overdose
    if most(drug.name, ?limit) and drug.dose > ?limit
    then drug.too_much
rule grave
    if drug.worst >= 3 or drug.too_much or pregnant and drug.name = warfarin
    then drug.verdict = stop
    priority 1
    because "{drug} could do serious harm here."
rule mild
    if drug.worst in 1..2
    then drug.verdict = review
rule hold
    if any(drug.verdict = stop)
    then decision = call_prescriber
"""
