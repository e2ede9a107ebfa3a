# The default policy, except that an agent's memory too changes only with approval.
version: 1
extends: default

effects:
  memory: hold
