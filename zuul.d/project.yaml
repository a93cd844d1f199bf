---
- project:
    check:
      jobs:
        - slatebridge-lint
    vouched:
      jobs:
        - slatebridge-test:
            voting: false
        - slatebridge-licenses:
            voting: false
        - slatebridge-images:
            voting: false
            vars:
              slatebridge_recipe_arguments: [engine-asan]
        - slatebridge-e2e:
            voting: false
        - slatebridge-spike:
            voting: false
        - slatebridge-asan:
            voting: false
        - slatebridge-fencing: &short
            voting: false
            vars:
              slatebridge_rounds: 8
        - slatebridge-durability: *short
        - slatebridge-faults: *short
        - slatebridge-damage: *short
        - slatebridge-drills: *short
        - slatebridge-power-cut: *short
    periodic:
      jobs:
        - slatebridge-images:
            vars:
              slatebridge_recipe_arguments: [stores-tests]
        - slatebridge-fencing
        - slatebridge-durability
        - slatebridge-faults
        - slatebridge-damage
        - slatebridge-drills
        - slatebridge-stores
        - slatebridge-power-cut:
            vars:
              slatebridge_rounds: 20
        - slatebridge-simulate
        - slatebridge-fuzz
        - slatebridge-asan-whole
        - slatebridge-tsan
        - slatebridge-duckdb-versions
        - slatebridge-tools
        - slatebridge-reproducible
        - slatebridge-release-reproducible
        - slatebridge-dist
