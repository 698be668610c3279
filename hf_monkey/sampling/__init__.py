"""Drawing texts from a generator and scoring them: the engine, wishes and novelty."""
