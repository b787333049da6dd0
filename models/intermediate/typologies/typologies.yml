models:
  - name: int_cluster_agreement
    description: One row per method, rule for k and reference, with the indices of agreement.
  - name: int_cluster_backgrounds
    description: >
      One row per partition, cluster and value of a variable in describe_by. A continuous variable has one row, with its
      mean.
  - name: int_cluster_members
    description: One row per partition and student, with the cluster of each draw.
  - name: int_cluster_profiles
    description: One row per partition, cluster and domain, with the mean, standard deviation and percentiles.
  - name: int_cluster_sizes
    description: One row per partition and cluster, with its share of the population.
  - name: int_partition_rules
    description: One row per partition and rule for k that selects it.
  - name: int_partitions
    description: One row per partition (typology, method and number of clusters), with its quality indices.
  - name: int_typologies
    description: One row per typology, with its structure, selection criteria and warnings, without the per-student lists.
  - name: int_typology_fits
    description: One row per typology, with the complete result of its fit in list columns.
  - name: int_typology_students
    description: One row per typology and student, with the draws by domain, which are null if the student lacks a domain.
  - name: int_typology_variables
    description: One row per typology, student and variable that describes the clusters or is compared with them.
