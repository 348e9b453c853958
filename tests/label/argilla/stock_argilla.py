"""Run in the server's environment: Argilla as its makers ship it, for comparison with the built-in one."""

import json
import sys

sys.path.insert(0, sys.argv[1])
import uvicorn
from argilla_server.search_engine import OpenSearchEngine
from argilla_server.search_engine.commons import BaseElasticAndOpenSearchEngine
from main import prepare_database

# conda-forge's OpenSearch has no k-NN plug-in, and rejects the setting that turns it off.
OpenSearchEngine._configure_index_settings = BaseElasticAndOpenSearchEngine._configure_index_settings
prepare_database(json.loads(sys.argv[2]))
uvicorn.run("argilla_server._app:app", host="127.0.0.1", port=int(sys.argv[3]), log_level="warning")
