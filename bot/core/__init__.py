"""Rubrics, cases and grades as plain values: no network, no database."""
