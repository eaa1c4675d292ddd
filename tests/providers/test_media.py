import base64
import random

import pytest

from ctx_sidecar.core.prompt.content import Image
from ctx_sidecar.providers.media import cut_images_short, image_from_base64, image_from_bytes, image_from_url
from tests.providers.pictures import encoded, extended_webp, gif, jpeg, lossless_webp, lossy_webp, png

FORMATS = [png, gif, jpeg, lossy_webp, lossless_webp, extended_webp]


@pytest.mark.parametrize("write", FORMATS)
def test_dimensions_come_from_the_header(write):
    data = write(1023, 769)
    assert image_from_bytes(data) == Image(1023, 769)
    assert image_from_base64(encoded(data)) == Image(1023, 769)
    assert image_from_base64(base64.urlsafe_b64encode(data).decode().rstrip("=")) == Image(1023, 769)
    assert image_from_url(f"data:image/x;base64,{encoded(data)}", "low") == Image(1023, 769, "low")


def test_a_photo_is_sized_past_its_metadata_and_thumbnail():
    wrapped_lines = base64.encodebytes(jpeg(4000, 3000, metadata_segments=3)).decode()
    assert image_from_base64(wrapped_lines) == Image(4000, 3000)


@pytest.mark.parametrize("url", ["https://example.com/a.png", "data:image/png;base64,é!", "data:,a", ""])
def test_what_cannot_be_read_has_no_dimensions(url):
    assert image_from_url(url) == image_from_base64(url) == Image()


def test_a_cut_file_gives_the_true_size_or_none():
    chance = random.Random(3)
    for _ in range(300):
        text = encoded(chance.choice(FORMATS)(300, 200))[: chance.randrange(60)]
        assert image_from_base64(text) in (Image(), Image(300, 200))


@pytest.mark.parametrize("header", [png(800, 600), jpeg(800, 600, metadata_segments=3)], ids=["png", "jpeg"])
def test_an_image_that_is_cut_short_keeps_its_dimensions(header):
    image = encoded(header + bytes(2_000_000))
    parts = [{"source": {"data": image}}, {"image_url": f"data:image/x;base64,{image}"}]
    row = {"content": parts, "input": {"data": image}, "data": "text " * 10_000}
    assert cut_images_short(row, len(image))
    for short in (parts[0]["source"]["data"], parts[1]["image_url"]):
        assert len(short) < len(image) / 2
        assert image_from_base64(short) == Image(800, 600)
    assert (row["input"], row["data"]) == ({"data": image}, "text " * 10_000)
