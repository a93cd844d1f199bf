---
- job:
    name: slatebridge-just
    abstract: true
    description: |
      Runs one recipe of the Justfile, and publishes what it writes under ``out/``.

      ``slatebridge_recipe`` names the recipe, and ``slatebridge_recipe_arguments`` lists
      its arguments. ``slatebridge_rounds`` shortens a recipe that runs in rounds. Unless
      ``slatebridge_pod`` is false, the job first builds or loads the images and starts
      the pod, and takes the pod down at the end.
    nodeset: debian-trixie
    timeout: 5400
    pre-run: ci/playbooks/pre.yaml
    run: ci/playbooks/run.yaml
    post-run: ci/playbooks/post.yaml
    vars:
      slatebridge_pod: true

- job:
    name: slatebridge-images
    parent: slatebridge-just
    description: |
      Builds the images and the released commit, shows that the pod starts, and publishes
      them as one artifact. ``slatebridge_recipe_arguments`` lists further images.
    run:
      - ci/playbooks/run.yaml
      - ci/playbooks/hand-over.yaml
    vars:
      slatebridge_recipe: images-save

- job:
    name: slatebridge-with-images
    parent: slatebridge-just
    abstract: true
    description: |
      Loads what ``slatebridge-images`` built. In a pipeline without that job, it builds
      its own. ``slatebridge_image`` names a further image that the recipe needs.
    dependencies:
      - name: slatebridge-images
        soft: true

- job:
    name: slatebridge-lint
    parent: slatebridge-just
    description: Every formatter and linter.
    vars:
      slatebridge_recipe: lint
      slatebridge_pod: false

- job:
    name: slatebridge-test
    parent: slatebridge-just
    description: Every test that needs no container.
    vars:
      slatebridge_recipe: test
      slatebridge_pod: false

- job:
    name: slatebridge-e2e
    parent: slatebridge-with-images
    description: The C, DuckDB and .NET suites in the composed images.
    vars:
      slatebridge_recipe: e2e

- job:
    name: slatebridge-spike
    parent: slatebridge-with-images
    description: The C++ spike, on files and on MinIO.
    vars:
      slatebridge_recipe: spike

- job:
    name: slatebridge-asan
    parent: slatebridge-with-images
    description: The spike and the example table engine under AddressSanitizer.
    vars:
      slatebridge_recipe: asan
      slatebridge_image: engine-asan

- job:
    name: slatebridge-fencing
    parent: slatebridge-with-images
    description: Takeovers of a writer under load.
    vars:
      slatebridge_recipe: fencing

- job:
    name: slatebridge-durability
    parent: slatebridge-with-images
    description: Kills of writers and of MinIO.
    vars:
      slatebridge_recipe: durability

- job:
    name: slatebridge-faults
    parent: slatebridge-with-images
    description: Stalls, errors and outages of the store.
    vars:
      slatebridge_recipe: faults

- job:
    name: slatebridge-damage
    parent: slatebridge-with-images
    description: Damaged, restored and half-copied stores.
    vars:
      slatebridge_recipe: damage

- job:
    name: slatebridge-drills
    parent: slatebridge-with-images
    description: Backups, restores, rollbacks and repairs, by the command.
    vars:
      slatebridge_recipe: drills

- job:
    name: slatebridge-stores
    parent: slatebridge-with-images
    description: SeaweedFS, Azurite, and stand-ins for GCS, R2 and S3 Express.
    vars:
      slatebridge_recipe: stores
      slatebridge_image: stores-tests
      slatebridge_pod: false

- job:
    name: slatebridge-fuzz
    parent: slatebridge-just
    description: Ten minutes of fuzzing for each target.
    vars:
      slatebridge_recipe: fuzz
      slatebridge_pod: false

- job:
    name: slatebridge-asan-whole
    parent: slatebridge-just
    description: The SQL tests and the example engine, with all Rust and C++ under AddressSanitizer.
    vars:
      slatebridge_recipe: asan-whole
      slatebridge_pod: false

- job:
    name: slatebridge-tsan
    parent: slatebridge-just
    description: The tests of the bridge under ThreadSanitizer.
    vars:
      slatebridge_recipe: tsan
      slatebridge_pod: false

- job:
    name: slatebridge-duckdb-versions
    parent: slatebridge-just
    description: The extension, the wheel and the extension repository under every pinned DuckDB.
    vars:
      slatebridge_recipe: test-duckdb-versions
      slatebridge_pod: false

- job:
    name: slatebridge-tools
    parent: slatebridge-just
    description: The projects for dbt, dlt, SQLMesh and Ibis.
    vars:
      slatebridge_recipe: tools
      slatebridge_pod: false

- job:
    name: slatebridge-licenses
    parent: slatebridge-just
    description: The licence policy, with notices and SBOMs.
    vars:
      slatebridge_recipe: licenses
      slatebridge_pod: false

- job:
    name: slatebridge-simulate
    parent: slatebridge-just
    description: The deterministic simulator, over all its seeds.
    vars:
      slatebridge_recipe: simulate
      slatebridge_pod: false

- job:
    name: slatebridge-reproducible
    parent: slatebridge-just
    description: Two builds in different folders, which must be byte for byte the same.
    timeout: 10800
    vars:
      slatebridge_recipe: reproducible
      slatebridge_pod: false

- job:
    name: slatebridge-dist
    parent: slatebridge-just
    description: The libraries, the packages and the command, built on the host.
    vars:
      slatebridge_recipe: dist
      slatebridge_pod: false

- job:
    name: slatebridge-release-reproducible
    parent: slatebridge-just
    description: The same as slatebridge-reproducible, for all that a release holds.
    timeout: 10800
    vars:
      slatebridge_recipe: release-reproducible
      slatebridge_pod: false

- job:
    name: slatebridge-power-cut
    parent: slatebridge-just
    description: The states that a power cut could leave in a folder.
    vars:
      slatebridge_recipe: power-cut
      slatebridge_pod: false
