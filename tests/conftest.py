import os

from hypothesis import settings

settings.register_profile("munseo", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("munseo")

# Tests keep to their own stores and servers, whatever the shell names.
for name in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL", "DVC_ROOT"):
    os.environ.pop(name, None)
os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
