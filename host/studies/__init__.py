"""Sweeps, assessments, the papers' reproductions, and the estimators."""
