"""Masters turn a brief into a source: code finds the candidates, a model chooses, and a probe checks."""
