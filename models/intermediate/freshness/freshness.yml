models:
  - name: int_current_fingerprints
    description: One row per area and key, with a digest of the raw data and settings that its results depend on.
  - name: int_fingerprints
    description: One row per area and key, with its fingerprint at the start of the build and whether the plan requests it.
