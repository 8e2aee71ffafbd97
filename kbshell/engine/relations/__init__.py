"""Rules with variables: stratified Datalog that shares the attributes' dependency order and three-valued logic.

`matching` is the meaning: it finds the matches of a condition one by one, each with its certainty and its faults.
`joins` adds speed and no meaning: it turns a condition into nested loops over hash indexes, and hands back to
`matching` whenever something is unknown or faults.
"""
