---
- job:
    name: slatebridge-just
    abstract: true
    description: |
      Runs one recipe of the Justfile, and publishes what it writes under ``out/``.

      ``slatebridge_recipe`` names the recipe. Unless ``slatebridge_pod`` is false, the
      job first builds the images and starts the pod, and takes the pod down at the end.
    nodeset: debian-trixie
    timeout: 5400
    pre-run: ci/playbooks/pre.yaml
    run: ci/playbooks/run.yaml
    post-run: ci/playbooks/post.yaml
    vars:
      slatebridge_pod: true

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
    parent: slatebridge-just
    description: The C, DuckDB and .NET suites in the composed images.
    vars:
      slatebridge_recipe: e2e

- job:
    name: slatebridge-spike
    parent: slatebridge-just
    description: The C++ spike, on files and on MinIO.
    vars:
      slatebridge_recipe: spike

- job:
    name: slatebridge-asan
    parent: slatebridge-just
    description: The spike and the example table engine under AddressSanitizer.
    vars:
      slatebridge_recipe: asan

- job:
    name: slatebridge-fencing
    parent: slatebridge-just
    description: Takeovers of a writer under load.
    vars:
      slatebridge_recipe: fencing

- job:
    name: slatebridge-durability
    parent: slatebridge-just
    description: Kills of writers and of MinIO.
    vars:
      slatebridge_recipe: durability

- job:
    name: slatebridge-faults
    parent: slatebridge-just
    description: Stalls, errors and outages of the store.
    vars:
      slatebridge_recipe: faults

- job:
    name: slatebridge-damage
    parent: slatebridge-just
    description: Damaged, restored and half-copied stores.
    vars:
      slatebridge_recipe: damage

- job:
    name: slatebridge-drills
    parent: slatebridge-just
    description: Backups, restores, rollbacks and repairs, by the command.
    vars:
      slatebridge_recipe: drills

- job:
    name: slatebridge-stores
    parent: slatebridge-just
    description: SeaweedFS, Azurite, and stand-ins for GCS, R2 and S3 Express.
    vars:
      slatebridge_recipe: stores
      slatebridge_pod: false

- job:
    name: slatebridge-fuzz
    parent: slatebridge-just
    description: Ten minutes of fuzzing for each target.
    vars:
      slatebridge_recipe: fuzz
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
