-- A domain whose parameters are all supplied is fitted only to compute item misfit. No profile model depends on this one.
{{ select_calibrations('n_to_calibrate = 0') }}
