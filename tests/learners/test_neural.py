import re

import numpy as np
import pandas as pd

import kbshell


def test_rules_imitate_the_network_and_say_how_well():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": random.choice(["red", "blue", "green"], 200), "size": random.random(200)})
    frame["y"] = np.where((frame["colour"] == "red") & (frame["size"] > 0.4), "yes", "no")
    kb = kbshell.learn(frame, "y", "neural")
    on_rows, on_new_cases = map(float, re.findall(r"([\d.]+)%", kb.notes[-1])[1:])
    assert min(on_rows, on_new_cases) > 95
    assert kbshell.score(kb, frame)["y"].accuracy > 0.95
    assert len(kb.model.rules) < 8
