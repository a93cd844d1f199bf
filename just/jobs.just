# Jobs that try to break a guarantee. docs/internals/jobs.md describes them.

export SLATEBRIDGE_JOB_SEED := env("SLATEBRIDGE_JOB_SEED", "1")
job := "tests/jobs/run.sh"

# Run the spike, the callback ABI and the example engine under ASan, on the shipped and on an instrumented library
[group('jobs')]
asan:
    container/images.sh engine-asan
    {{ in_pod }} --env=PATH=/opt/pytest/bin:/usr/local/bin:/usr/bin:/bin engine-asan \
        {{ job }} asan --noconftest -v -o junit_logging=system-out tests/jobs/test_asan.py

# Kill writers and MinIO with kill -9, and lose nothing
[group('jobs')]
durability:
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-100} {{ in_pod }} \
        --volume="$({{ fetch }} path minio)/bin/minio:/usr/local/bin/minio:ro" duckdb-builder \
        {{ job }} durability --s3 tests/jobs/test_durability_*.py

# Take over from busy, stopped and blocked writers; and share tables among processes that fail
[group('jobs')]
fencing: released
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-20} {{ in_pod }} duckdb-builder \
        {{ job }} fencing --s3 tests/jobs/test_fencing*.py

# Delete, empty, truncate and flip each kind of object, and find whole data or named damage
[group('jobs')]
damage: released
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-20} {{ in_pod }} duckdb-builder \
        {{ job }} damage -n auto --s3 tests/jobs/test_damage.py

# Back up under load, roll back, mend damage, and kill each command that writes
[group('jobs')]
drills: released
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-20} {{ in_pod }} duckdb-builder \
        {{ job }} drills --s3 tests/jobs/test_drills_*.py

# These mostly wait, so they run on more workers than there are cores. A file's tests stay on one, as those of the disk
# share a small one.

# Put the store, the disk and the process through faults, and be told the truth
[group('jobs')]
faults: released
    SLATEBRIDGE_JOB_ROUNDS=${SLATEBRIDGE_JOB_ROUNDS:-20} {{ in_pod }} --cap-drop=DAC_OVERRIDE \
        --tmpfs=/small:size=16m --env=SLATEBRIDGE_SMALL_DISK=/small duckdb-builder \
        {{ job }} faults -n 4 --dist loadfile --s3 tests/jobs/test_faults_*.py
