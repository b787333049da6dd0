models:
  - name: int_calibration_codes
    description: One row per code of an item that is not excluded, with its score for calibration and profiles.
  - name: int_calibration_plans
    description: One row per survey and domain, with the model to fit and the number of items to calibrate.
  - name: int_calibrations
    description: One row per item of a domain that requires calibration, with its fitted parameters and misfit.
  - name: int_domain_models
    description: One row per survey and domain that has parameters, with their most general model and their source.
  - name: int_item_parameters
    description: One row per item that has parameters, supplied or calibrated.
  - name: int_supplied_fits
    description: One row per item of a domain whose parameters are all supplied, with its misfit.
