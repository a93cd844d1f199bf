import os
from random import Random

import pytest
from record import build_recorder


@pytest.fixture
def chance(request):
    return Random(f"{os.environ.get('SLATEBRIDGE_JOB_SEED', '1')} {request.node.name}")


@pytest.fixture(scope="session")
def recorder(tmp_path_factory):
    return build_recorder(tmp_path_factory.mktemp("recorder"))
