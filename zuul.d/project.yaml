---
- project:
    check:
      jobs:
        - slatebridge-lint
    vouched:
      jobs:
        - slatebridge-test:
            voting: false
        - slatebridge-e2e:
            voting: false
        - slatebridge-spike:
            voting: false
        - slatebridge-asan:
            voting: false
        - slatebridge-fencing:
            voting: false
        - slatebridge-durability:
            voting: false
        - slatebridge-faults:
            voting: false
        - slatebridge-damage:
            voting: false
        - slatebridge-drills:
            voting: false
        - slatebridge-stores:
            voting: false
        - slatebridge-fuzz:
            voting: false
        - slatebridge-duckdb-versions:
            voting: false
        - slatebridge-tools:
            voting: false
        - slatebridge-licenses:
            voting: false
