with_zuul := fetch + " run just zuul --"

# ci/playbooks/vars.yaml names it too. Hidden, so that it is not published with a job's reports.
images_archive := "out/.images.tar.gz"

# Pack the pod's images, any further ones and the released build into one archive, for another host
[group('build')]
images-save *further: images released
    container/images.sh "$@"
    container/handover.sh save {{ images_archive }} engine-builder duckdb-builder dotnet-builder engine-tests "$@"

# Load that archive, in place of `images` and `released`
[group('build')]
images-load:
    container/handover.sh load {{ images_archive }}

# Validate zuul.d/ with Zuul's scheduler, and check that its pipelines, playbooks and recipes exist
[group('lint')]
zuul-check: lint-playbooks
    {{ with_zuul }} ci/zuul/check.py

# Run a Zuul job's pre, run and post playbooks on this machine
[group('pod')]
zuul-run job:
    {{ with_zuul }} ci/zuul/run.py {{ quote(job) }}

# Run e2e and a fault job, or the named jobs, under a real Zuul scheduler and executor, beside a planted failure
[group('test')]
zuul-live *jobs:
    {{ with_zuul }} ci/zuul/live.py "$@"

# Show that Zuul's scheduler rejects broken jobs
[group('test')]
zuul-selftest:
    {{ with_zuul }} pytest -q -p no:cacheprovider --junitxml=out/zuul-selftest.xml ci/zuul/test_scheduler.py

# Test our own rules for zuul.d/, and the playbooks
[group('test')]
test-zuul:
    {{ with_zuul }} pytest -q -p no:cacheprovider --junitxml=out/test-zuul.xml ci/zuul --ignore ci/zuul/test_scheduler.py

# Lint the Zuul playbooks
[group('lint')]
lint-playbooks:
    {{ with_zuul }} ci/zuul/lint.sh
