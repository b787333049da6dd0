ilsa_warehouse:
  target: warehouse
  outputs:
    warehouse:
      type: duckdb
      path: "{{ env_var('ILSA_DB', 'ilsa.duckdb') }}"
      threads: 1  # DuckDB and the fits already use all cores
      config_options:
        storage_compatibility_version: v1.2.0  # so that DuckDB 1.4 opens the file
        autoinstall_known_extensions: false
        memory_limit: "{{ env_var('ILSA_MEMORY_LIMIT', '50%') }}"  # the fits allocate memory outside DuckDB
        preserve_insertion_order: false
        write_buffer_row_group_count: 1  # a row group of a background table takes 0.6 GB
        checkpoint_threshold: 1GB
      settings:
        enable_progress_bar: false
      plugins:
        - module: warehouse.build_system.dbt_plugin
