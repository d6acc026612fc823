"""`ontopin test`: a model's own examples and competency questions, run in memory."""
