---
profile: production
strict: true
# Keeps it from Galaxy, from newer schemas and from its update check.
offline: true
kinds:
  - vars: "**/vars.yaml"
  - tasks: "**/{just,publish}.yaml"
  - playbook: "**/*.yaml"
mock_modules:
  - zuul_return
