# The projects for dbt, dlt, SQLMesh and Ibis. docs/guides/tools.md describes them.

# Run each tool's project in examples/ twice, beside a MinIO on the host
[group('test')]
tools *args: checked-duckdb dist-licenses
    {{ with_checked }} container/with-minio.sh python3 -m pytest --s3 --junitxml out/tools.xml tests/tools "$@"
