# yaml-language-server: $schema=../docs/scenario.schema.json
extends: encounters-straight.yaml
description: Pairs in which each aircraft makes one declared turn
encounters:
  turning: true
