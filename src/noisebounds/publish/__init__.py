"""Running notebooks with papermill and building the book from them."""

import sys

# If JupyterLab has installed this, jsonschema spends a second on a grammar that no notebook needs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
