"""Verdicts: on our backends (`compare`), on an answer (`audit`) and on a solver (`grade`)."""
