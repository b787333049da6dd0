"""Statistics under every replicate of a survey design. On a result's replicate axis, index 0 is the full sample."""
