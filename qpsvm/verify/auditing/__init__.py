"""Judging an answer that was computed elsewhere, and finding out why it is wrong."""
