shop:
  target: lake
  outputs:
    lake:
      type: duckdb
      path: ":memory:"
      database: lake
      plugins:
        - module: slatebridge.dbt
      attach:
        - path: "ducklake:slatedb:rw:{{ env_var('LAKE') }}/catalog"
          alias: lake
          options:
            data_path: "{{ env_var('LAKE') }}/data/"
    plain:
      type: duckdb
      path: ":memory:"
      database: shop
      plugins:
        - module: slatebridge.dbt
      attach:
        - path: "slatedb:rw:{{ env_var('LAKE') }}/tables"
          alias: shop
