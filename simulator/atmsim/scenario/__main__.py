"""Print the JSON Schema of a scenario file."""

import json

from atmsim.scenario.schema import json_schema

print(json.dumps(json_schema(), separators=(",", ":")))
