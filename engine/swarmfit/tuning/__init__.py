"""One scenario, in memory: search, train the winner, and score it once on the test rows."""
