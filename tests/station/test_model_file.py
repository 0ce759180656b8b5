import shutil

import pytest

from tests.station.rig import Rig
from wildsift.core.errors import ModelFileError
from wildsift.media.picture.embedder import InceptionEmbedder
from wildsift.models.runtime import unload_models


def test_a_model_file_that_goes_while_a_station_rests_is_not_blamed_on_a_frame(
    tmp_path, model_file
):
    copy = shutil.copy(model_file, tmp_path / "model.tflite")
    rig = Rig(tmp_path, InceptionEmbedder(copy))
    unload_models()
    copy.unlink()
    rig.put_burst(98_765, animal=False)
    with pytest.raises(ModelFileError, match="is gone"):
        rig.catch_up()
    assert rig.status()["frames"] == 0
