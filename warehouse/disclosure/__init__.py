"""Disclosure control: excludes student-level rows and small cells from exports and reports."""
