# A hotspot section that turns on everything the release had.
collection_interval: 500ms
probe_budget: 0
span_links: true
profile_layout: timed
profiles:
  cpu: {frequency: 999}
  wall: {enabled: true, frequency: 50}
  heap: {enabled: true, interval: 2s}
  holders: {enabled: true, interval: 2s}
  exceptions: {enabled: true}
  native: {enabled: true}
metrics:
  jvm.thread.allocated: {enabled: true}
  jvm.gc.duration: {attributes: [jvm.gc.name, jvm.gc.action, jvm.gc.cause]}
events:
  class_init: {enabled: true, threshold: 0s, stack: true}
  class_load: {enabled: true, threshold: 0s, stack: true}
  compile: {enabled: true, threshold: 0s, stack: true}
  compiled_method: {enabled: true, threshold: 0s, stack: true}
  deoptimization: {enabled: true, threshold: 0s, stack: true}
  gc: {enabled: true, threshold: 0s, stack: true}
  monitor: {enabled: true, threshold: 0s, stack: true}
  notify: {enabled: true, threshold: 0s, stack: true}
  out_of_memory: {enabled: true, threshold: 0s, stack: true}
  park: {enabled: true, threshold: 0s, stack: true}
  pinned: {enabled: true, threshold: 0s, stack: true}
  safepoint: {enabled: true, threshold: 0s, stack: true}
  sleep: {enabled: true, threshold: 0s, stack: true}
  thread: {enabled: true, threshold: 0s, stack: true}
  unpark: {enabled: true, threshold: 0s, stack: true}
  vm_operation: {enabled: true, threshold: 0s, stack: true}
  wait: {enabled: true, threshold: 0s, stack: true}
  yield: {enabled: true, threshold: 0s, stack: true}
