{{ select_calibrations('n_to_calibrate > 0') }}
