---
slatebridge_src: "{{ zuul.project.src_dir }}"
# Zuul lists the artifacts of the jobs that this one depends on.
slatebridge_handed: >-
  {{ zuul.artifacts | default([]) | selectattr('metadata.type', 'defined')
     | selectattr('metadata.type', 'eq', 'slatebridge_images') | list }}
slatebridge_recipes: >-
  {{ (['images-load'] if slatebridge_handed else ['images'] if slatebridge_pod else [])
     + (['up'] if slatebridge_pod else [])
     + [slatebridge_recipe] + slatebridge_recipe_arguments | default([]) }}
slatebridge_environment: >-
  {{ ({'SLATEBRIDGE_IMAGES_LOADED': '1'} if slatebridge_handed else {})
     | combine({'SLATEBRIDGE_JOB_ROUNDS': slatebridge_rounds | string} if slatebridge_rounds is defined else {}) }}
# Relative to the checkout: the job's own logs, a file as old as the job, and the archive of just/zuul.just.
slatebridge_logs: out/console
slatebridge_stamp: out/.job-started
slatebridge_archive: out/.images.tar.gz
