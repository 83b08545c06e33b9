import atexit
import os
import shutil
import tempfile

from backend.config.data_dir import prepare_data_dir

os.environ["LUNGLINE_DATA_DIR"] = tempfile.mkdtemp(prefix="lungline-tests-")
os.environ["LUNGLINE_LEASE_SECONDS"] = "3600"  # A renewal would wait on the test's transaction.
atexit.register(shutil.rmtree, os.environ["LUNGLINE_DATA_DIR"], ignore_errors=True)
prepare_data_dir()

from backend.config.settings import *  # noqa: E402, F403
from backend.config.settings import DATABASES, MIDDLEWARE  # noqa: E402

for database in DATABASES.values():  # On disk, so that threads contend as they do in use.
    if "sqlite" in database["ENGINE"]:
        database["TEST"] = {"NAME": database["NAME"]}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# It would start a thread for each request. The served tests fetch the static files.
MIDDLEWARE = [name for name in MIDDLEWARE if "servestatic" not in name]
REQUIRE_TOTP = False
REQUESTS_PER_MINUTE = 10**6
