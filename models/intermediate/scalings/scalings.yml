models:
  - name: int_scaled_values
    description: One row per scale of a scaling and student, with the list of draws.
  - name: int_scaling_fits
    description: One row per scaling, with the complete result of its fit in list columns.
  - name: int_scaling_items
    description: One row per scaling and item, with its dimension and, if it is anchored, its parameters.
  - name: int_scaling_variables
    description: One row per scaling and conditioning variable.
  - name: int_scalings
    description: One row per scaling, with its fit statistics and warnings, without the per-student lists.
