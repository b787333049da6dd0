"""Determines which results are stale, and runs dbt to compute them."""
