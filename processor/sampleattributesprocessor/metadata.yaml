type: sample_attributes
display_name: Sample Attributes Processor
description: Repeats resource attributes on each sample of a profile.

status:
  class: processor
  stability:
    alpha: [profiles]
  disable_codecov_badge: true
