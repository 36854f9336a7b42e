"""Write the generated pages, and name whatever has no description in the code."""

import sys

from tools.references import pages
from tools.references.markdown import undescribed

missing = []
for path, text in pages().items():
    path.write_text(text, encoding="utf-8")
    missing += [f"{path.name}: {name}" for name in undescribed(text)]
if missing:
    sys.exit("Describe these in the code:\n" + "\n".join(missing))
