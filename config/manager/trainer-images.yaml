# Lets an overlay's `images` rename the trainer's images too, which the operator gets through its environment.
images:
  - kind: Deployment
    path: spec/template/spec/containers/env/value
