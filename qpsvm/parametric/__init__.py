"""How the optimum moves when the problem does: along C, and as one row is left out."""
