seeds:
  - name: cycles
    description: >
      How each study is analysed, by years; a row without years is for a survey whose name has none. jackknife is the
      method where the files have zones. An adaptive domain is profiled only with its paths, and a cycle of unknown design not at all.
  - name: variance_factors
    description: What the sum of the replicates' squared deviations is multiplied by.
  - name: main_domains
    description: The domains that are no part of another. They are the default of typologies and level patterns.
  - name: level_cuts
    description: The lower bounds of the competency levels. lower_cuts are those of PISA's levels 1c and 1b.
  - name: path_variables
    description: >
      PISA's variables of a path through an adaptive test. Those of a stage together name its testlet. Stage 0 is the
      design: its adaptive_codes route by the score, and under swapped_code the last two stages change places.
  - name: link_errors
    description: The OECD's link errors between two cycles of PISA, with where each was read or what it was derived from.
  - name: country_codes
    description: >
      ISO 3166's codes and the studies' own. iso3 is the country that a participant lies in, and oecd_from the first year
      whose results count it as a member. A benchmarking participant is left out of the study's international averages.
      Codes of one name are one participant, and have a trend within a grade.
  - name: tested_grades
    description: >
      The participants of TIMSS and PIRLS that tested another grade than the study's target_grade, or number it differently.
      grade applies where the files have no IDGRADE. An IDGRADE equal to national_grade stands for grade, as England's year 5
      does for grade 4. name and is_benchmarking override country_codes, for a sample that the study reported apart.
