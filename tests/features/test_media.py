import base64
import io
import os
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from blogroll.features.fitting import add_networks, fit_space
from blogroll.features.media import Media
from blogroll.features.networks import missing_extra
from blogroll.features.space import Encoder
from blogroll.settings import Settings
from blogroll.storage.contents import blog_contents
from blogroll.storage.encodings import EncodingCache
from blogroll.storage.entities import Content, Post
from blogroll.storage.fields import PostFields
from blogroll.storage.pictures import digest_of
from blogroll.storage.records import delete_record, put_record
from blogroll.storage.snapshot_reader import read_snapshot

TEXTS = ["<p>Casting on a wool scarf</p>", "Frogs spawn in the pond", "A faster compiler"]


def need(block):
    if message := missing_extra(block):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


@pytest.fixture(autouse=True)
def _default_text_model(monkeypatch):
    monkeypatch.delenv("BLOGROLL_TEXT_MODEL")


def picture(shape, colour, size=(120, 120)):
    image, file = Image.new("RGB", size, "white"), io.BytesIO()
    for left in range(0, 120, 30):
        if shape == "stripes":
            ImageDraw.Draw(image).rectangle((left, 0, left + 10, 120), colour)
        else:
            ImageDraw.Draw(image).ellipse((left, left, left + 25, left + 25), colour)
    image.save(file, "PNG")
    return file.getvalue()


def post(database, number, text=None, file=None, private=False):
    images = [base64.b64encode(file).decode()] if file else None
    fields = PostFields(blog=str(number), text=text, images=images, private=private)
    put_record(database, "posts", str(number), fields)


def fit(database, **overrides):
    """Return a worker's encoder, the features of the blogs as training saw them, and training's notes."""
    settings, snapshot = Settings(**overrides), read_snapshot(database, shared_ids=True)
    media = Media.of(settings, database, live=False)
    space, notes = add_networks(fit_space(snapshot), snapshot, media, settings, 0, lambda step: None)
    blogs = Encoder(space, media).encode(blog_contents(snapshot), "blog")
    return Encoder(space, Media.of(settings, database)), blogs.dense, notes


def cached(settings):
    return EncodingCache(settings.home / "encodings.db").stored_keys()


def test_pictures_without_their_extra_are_named(database, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    post(database, 0, file=picture("dots", "red"))
    _, blogs, notes = fit(database, picture_model="unused", picture_class_model="unused")
    assert blogs == {}
    assert len(notes) == 1
    assert "`images` extra" in notes[0]


def test_a_model_that_cannot_be_loaded_is_named(database, tmp_path):
    need("sentences")
    post(database, 0, "hello")
    _, blogs, notes = fit(database, text_model=str(tmp_path))
    assert blogs == {}
    assert f"{tmp_path} could not be loaded" in notes[0]


def test_sentences_match_a_draft_by_meaning_and_it_leaves_no_trace(database, settings):
    need("sentences")
    for number, text in enumerate(TEXTS):
        post(database, number, text)
    encoder, blogs, _ = fit(database)
    before = cached(settings)
    drafts = [Content(posts=(Post(text=text),)) for text in ("knitting mittens", "tadpoles", TEXTS[2], "")]
    rows = encoder.encode(drafts, "draft").dense["sentences"]
    assert (rows[:3] @ blogs["sentences"].T).argmax(axis=1).tolist() == [0, 1, 2]
    assert np.allclose(rows[2], blogs["sentences"][2], atol=1e-5)
    assert not rows[3].any()
    assert cached(settings) == before


def test_training_is_bounded_resumes_and_forgets_what_was_erased(database, settings):
    need("sentences")
    for number, text in enumerate(TEXTS):
        post(database, number, text)
    post(database, 3, "a secret", private=True)
    _, blogs, notes = fit(database, texts_per_training=2)
    assert blogs["sentences"].any(axis=1).tolist() == [True, True, False, False]
    assert "next training: 1." in notes[0]
    _, blogs, notes = fit(database, texts_per_training=2)
    assert (blogs["sentences"].any(axis=1).tolist(), notes) == ([True, True, True, False], [])

    before = cached(settings)
    delete_record(database, "posts", "0")
    fit(database)
    (erased,) = before - cached(settings)
    assert not any(erased.encode() in file.read_bytes() for file in settings.home.glob("encodings.db*"))


def test_pictures_alone_match_an_upload(database):
    need("pictures")
    post(database, 0, file=picture("stripes", "navy"))
    post(database, 1, file=picture("dots", "red"))
    encoder, blogs, _ = fit(database)
    files = [picture("stripes", "blue"), picture("dots", "darkred"), picture("dots", "red", size=(60_000, 1))]
    drafts = [Content(posts=(Post(pictures=(digest_of(file),)),)) for file in files]
    uploads = {digest_of(file): file for file in files}
    assert "picture_classes" not in encoder.encode(drafts, "draft", uploads).dense
    found = encoder.encode(drafts, "user", uploads).dense
    for block in ("pictures", "picture_classes"):
        assert (found[block][:2] @ blogs[block].T).argmax(axis=1).tolist() == [0, 1]
        assert np.allclose(np.linalg.norm(found[block], axis=1), 1)


def test_an_encoder_from_memory_runs_no_network_but_sees_what_was_encoded(database):
    need("sentences")
    for number, text in enumerate(TEXTS):
        post(database, number, text)
    encoder, _, _ = fit(database)
    quick, new = encoder.from_memory(), [Content(posts=(Post(text="Newts in the reeds"),))]
    assert not quick.encode(new, "blog").dense["sentences"].any()
    encoded = encoder.encode(new, "blog").dense["sentences"]
    assert encoded.any()
    assert np.array_equal(quick.encode(new, "blog").dense["sentences"], encoded)
