---
- tenant:
    name: slatebridge
    use-nodepool: false
    source:
      local:
        config-projects: [tenant]
        untrusted-projects: [slatebridge]
