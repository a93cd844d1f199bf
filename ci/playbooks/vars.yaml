---
slatebridge_src: "{{ zuul.project.src_dir }}"
slatebridge_recipes: "{{ (['images', 'up'] if slatebridge_pod else []) + [slatebridge_recipe] }}"
# Relative to the checkout: the job's own logs, and a file as old as the job.
slatebridge_logs: out/console
slatebridge_stamp: out/.job-started
