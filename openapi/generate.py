"""Writes openapi.json from the app. Run it after any change to a route or message."""

import json
from pathlib import Path

from cran_xapp.api.a1.sqlite_store import SqliteStore
from cran_xapp.api.app import create_app
from cran_xapp.api.options import Options
from cran_xapp.api.service import Service

# The app is never started, so the store is never opened.
app = create_app(Service(Options(sites=[]), SqliteStore(Path("unused"))))
Path(__file__).with_name("openapi.json").write_text(json.dumps(app.openapi(), indent=2) + "\n")
