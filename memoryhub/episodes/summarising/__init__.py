"""Episodes: the goal, decisions, open questions and to-dos of a finished task."""
