import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from testkit.birdnet import birdnet_file
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment
from wildsift.learning.species.sound import SpeciesModel
from wildsift.media.sound.decode import read_span
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.media.sound.names import cached_species
from wildsift.models.recipe import load_recipe

MONTPELLIER = Deployment(latitude=43.6, longitude=3.9)


def chirps(seconds):
    time = np.arange(round(48_000 * seconds)) / 48_000
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    return (0.1 * np.sin(6000 * np.pi * time + 300 * np.sin(20 * time)) + noise).astype(np.float32)


def whole_network(window):
    """The embedding and scores of the file as it is."""
    interpreter = Interpreter(
        str(birdnet_file()),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, window[None])
    interpreter.invoke()
    output = interpreter.get_output_details()[0]["index"]
    return interpreter.get_tensor(output - 1)[0], interpreter.get_tensor(output)[0]


def test_vectors_and_scores_are_those_of_the_whole_network(birdnet, data):
    recorded = read_span(data / "birds/audio/nips4b_birds_trainfile001.ogg", 0, 5, 48_000)
    for samples in (recorded, chirps(5)):
        vector = birdnet.run(samples)
        first, last = whole_network(samples[:144_000]), whole_network(samples[-144_000:])
        assert vector == pytest.approx(np.concatenate([first[0], last[0]]), abs=1e-3)
        scores = birdnet.prior.log_odds(vector[None], list(birdnet.species))[0]
        rows = list(birdnet.prior.rows.values())
        assert scores == pytest.approx(np.maximum(first[1], last[1])[rows], abs=1e-2)


@pytest.mark.parametrize("seconds", [0.01, 2, 5])
def test_silence_and_noise_hold_no_species(birdnet, seconds):
    noise = np.random.default_rng(0).normal(0, 0.01, round(48_000 * seconds)).astype(np.float32)
    vectors = np.array([birdnet.run(noise), birdnet.run(0 * noise)])
    assert np.isfinite(vectors).all()
    assert SpeciesModel("default", vectors[:0], [], birdnet.prior).detect(vectors) == [{}, {}]


def test_species_are_known_by_either_name(birdnet):
    assert birdnet.species["Parus major"] == "Great Tit"
    assert "Engine" not in birdnet.species
    assert {birdnet.spell(n) for n in ["great tit", "PARUS MAJOR", "Parus major_Great Tit"]} == {
        "Parus major"
    }


def use_recipe(monkeypatch, **changes):
    recipe = replace(load_recipe("birdnet-v2.4"), **changes)
    for module in ("models.cache", "media.sound.embedder"):
        monkeypatch.setattr(f"wildsift.{module}.load_recipe", lambda _: recipe)


def test_a_recipe_without_the_spectrogram_shortcut_gives_the_same(birdnet, monkeypatch):
    use_recipe(monkeypatch, sound=load_recipe("birdnet-v2.4").sound | {"spectrogram": None})
    plain = SoundEmbedder(file=birdnet_file())
    assert plain.run(chirps(5)) == pytest.approx(birdnet.run(chirps(5)), abs=1e-3)


def test_the_makers_zip_gives_model_and_names(birdnet, tmp_path, monkeypatch, capfd):
    with zipfile.ZipFile(tmp_path / "makers.zip", "w") as archive:
        archive.writestr("labels/de.txt", "Parus major_Kohlmeise")
        for member in ("audio-model.tflite", "meta-model.tflite", "labels/en_us.txt"):
            archive.write(birdnet_file().parent / member, member)
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert cached_species() == {}
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        use_recipe(monkeypatch, source=f"http://127.0.0.1:{server.server_port}/makers.zip")
        threading.Thread(target=server.handle_request, daemon=True).start()
        fetched = SoundEmbedder()
    assert fetched.id == birdnet.id
    assert fetched.absent_at(MONTPELLIER) == birdnet.absent_at(MONTPELLIER)
    assert fetched.species == cached_species() == birdnet.species
    said = capfd.readouterr().err
    assert said.index("not be used commercially") < said.index("GET /makers.zip")


def test_birds_of_other_continents_are_not_detected_until_a_label_names_them(birdnet):
    absent, cardinal = birdnet.absent_at(MONTPELLIER), "Cardinalis cardinalis"
    assert cardinal in absent
    assert not {"Parus major", "Canis lupus"} & absent  # The ranges know nothing of wolves.
    assert cardinal not in birdnet.absent_at(Deployment(latitude=42.5, longitude=-76.5))
    assert not birdnet.absent_at(Deployment(latitude=43.6))

    prior = birdnet.prior
    song = np.tile(prior.weights[prior.rows[cardinal]], (1, prior.windows))
    song *= 20 / np.square(song).sum() * prior.windows

    def detected(labels, absent):
        model = SpeciesModel("default", song[: len(labels)], labels, prior, absent=absent)
        return model.detect(song)[0]

    assert cardinal in detected([], set())
    assert cardinal not in detected([], absent)
    assert cardinal in detected([{cardinal}], absent)


def test_a_wrong_or_incomplete_model_is_named(tmp_path):
    model = shutil.copy(birdnet_file(), tmp_path / "model.tflite")
    with pytest.raises(WildsiftError, match=r"names .* are missing.*labels/en_us\.txt"):
        SoundEmbedder(file=model)
    shutil.copy(birdnet_file().parent / "labels/en_us.txt", model.with_suffix(".txt"))
    embedder = SoundEmbedder(file=model)
    with pytest.raises(WildsiftError, match=r"range model is missing.*meta-model\.tflite"):
        embedder.absent_at(MONTPELLIER)
    model.with_suffix(".range").write_bytes(b"cut off")
    with pytest.raises(WildsiftError, match="not the range model"):
        embedder.absent_at(MONTPELLIER)
    model.with_suffix(".txt").write_text("Parus major_Great Tit\n")
    with pytest.raises(WildsiftError, match="1 names, not 6522"):
        SoundEmbedder(file=model)
    with pytest.raises(WildsiftError, match="no output embedding"):
        SoundEmbedder("perch-v2", model)
    with pytest.raises(WildsiftError, match="no model of sound"):
        SoundEmbedder("inception-v3", model)
    model.write_bytes(b"")
    with pytest.raises(WildsiftError, match="not the float32 BirdNET"):
        SoundEmbedder(file=model)


def stand_in_for_perch(path):
    """A model with Perch's signature, whose embedding is the magnitude of its input."""
    tensors = [schema.TensorT(shape=[1, 160_000], name=name) for name in ("in", "out")]
    operators = [schema.OperatorT(inputs=[0], outputs=[1])]
    code = schema.BuiltinOperator.ABS
    signature = schema.SignatureDefT(
        inputs=[schema.TensorMapT("inputs", 0)],
        outputs=[schema.TensorMapT("embedding", 1)],
        signatureKey="serving_default",
    )
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[schema.SubGraphT(tensors, [0], [1], operators)],
        buffers=[schema.BufferT()],
        signatureDefs=[signature],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())
    return path


def test_the_perch_recipe_feeds_one_centred_and_scaled_window(tmp_path):
    perch = SoundEmbedder("perch-v2", stand_in_for_perch(tmp_path / "perch.tflite"))
    samples = np.linspace(2, 4, 5 * perch.rate, dtype=np.float32)
    assert np.allclose(perch.run(samples), np.abs(samples - 3) / 4, atol=1e-5)
    assert perch.species == {}
