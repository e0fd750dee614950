"""Running a solver over problems whose optimum is known."""
