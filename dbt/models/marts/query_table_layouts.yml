models:
  - name: query_table_layouts
    description: How the tables that queries read are laid out. Empty without a bigquery_jobs source.
    config:
      meta: {day: usage_date, cluster_by: [table_id]}
    data_tests:
      - unique:
          description: "{{ doc('unique_grain') }}"
          arguments: {grain: [usage_date, table_id]}
      - not_null:
          description: "{{ doc('not_null_grain') }}"
          arguments: {grain: [usage_date, table_id]}
    columns:
      - {name: usage_date, data_type: date, description: When the layout was read.}
      - {name: table_id, data_type: string, description: "The table, as project.dataset.table."}
      - {name: column_types, data_type: string, description: A JSON object of names and types.}
      - {name: partition_column, data_type: string, description: Null for a table without partitions.}
      - {name: clustering_columns, data_type: string, description: "In order, separated by commas."}
      - {name: requires_partition_filter, data_type: bool, description: Whether a query must filter on the partitions.}
      - {name: partition_expiration_days, data_type: int64, description: How long partitions are kept. Null is for ever.}
      - {name: partition_count, data_type: int64, description: How many partitions it has.}
      - {name: total_bytes, data_type: int64, description: The size of the whole table.}
      - {name: recent_bytes, data_type: int64, description: In the partitions of its newest 30 days.}
