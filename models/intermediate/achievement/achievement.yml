models:
  - name: int_achievement
    description: One row per scale and country, with the mean and standard deviation.
  - name: int_competency_levels
    description: One row per official scale, country and level, with the percentages at the level and at or above it.
  - name: int_level_patterns
    description: One row per country and combination of levels in the main domains, with its share.
  - name: int_percentiles
    description: One row per scale, country and default percentile.
  - name: int_plausible_values
    description: One row per scale and student, with the list of draws, official or from a scaling.
  - name: int_scales
    description: One row per scale (survey, scaling and domain) that has plausible values.
