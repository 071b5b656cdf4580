"""Runs in metaperceptron's own environment: splits in as JSON, CPU seconds and test R^2 for each out."""

import json
import sys
import time

import numpy as np
from metaperceptron import MhaMlpRegressor
from sklearn.metrics import r2_score

found = []
for seed, split in enumerate(json.load(sys.stdin)):
    train, test, answers, truth = map(np.array, split)
    swarm = {"optim": "OriginalPSO", "optim_params": {"epoch": 100, "pop_size": 30}}
    net = MhaMlpRegressor((8,), act_names="Tanh", dropout_rates=None, seed=seed, verbose=False, **swarm)
    start = time.process_time()
    net.fit(train, answers)
    found.append((time.process_time() - start, r2_score(truth, net.predict(test))))
print(json.dumps(found))
