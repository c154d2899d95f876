"""WebP and AVIF, which Outlook cannot show, are embedded in formats that it can."""

import asyncio
import base64
import io
import random

import pytest
from PIL import Image

from gateway.compose import pictures, rasters
from gateway.refresh import limits, sandbox
from gateway.refresh.converters import Converters
from tests.support.program import embedded, text_of
from tests.support.site import post, rss


def saved(picture, kind, **options):
    picture.save(output := io.BytesIO(), kind, **options)
    return output.getvalue()


def plain(mode="RGB", colour="red", size=(60, 40)):
    return Image.new(mode, size, colour)


def noise(mode, size):
    return Image.frombytes(mode, size, random.Random(1).randbytes(size[0] * size[1] * len(mode)))


def shown(feedpost):
    [message] = feedpost.messages()
    return [Image.open(io.BytesIO(each)) for each in embedded(message)]


def test_each_kind_gets_the_format_that_suits_it(feedpost, site):
    files = {
        "photo.webp": saved(plain(), "WEBP"),
        "photo.avif": saved(plain(), "AVIF"),
        "lossless.webp": saved(plain(), "WEBP", lossless=True),
        "transparent.webp": saved(plain("RGBA", "#ff000080"), "WEBP"),
        "transparent.avif": saved(plain("RGBA", "#ff000080"), "AVIF"),
        "moving.webp": saved(plain(), "WEBP", save_all=True, append_images=[plain(colour="blue")], duration=70),
        "wide.webp": saved(plain(size=(3200, 400)), "WEBP"),
    }
    html = "".join(f'<img src="{site.put(f"/{name}", data)}">' for name, data in files.items())
    inline = base64.b64encode(saved(plain(size=(30, 30)), "WEBP")).decode()
    feedpost("add", site.put("/feed", rss(post(1, text=f'{html}<img src="data:image/webp;base64,{inline}">'))))
    found = shown(feedpost)
    assert [each.format for each in found] == ["JPEG", "JPEG", "PNG", "PNG", "PNG", "GIF", "JPEG", "JPEG"]
    assert [each.size for each in found] == [(60, 40)] * 6 + [(1600, 200), (30, 30)]
    assert found[0].getpixel((9, 9))[0] > 240 and found[3].getpixel((9, 9))[3] == 128
    assert (found[5].n_frames, found[5].info["duration"]) == (2, 70)
    assert not any("webp" in each.headers["Accept"] for each in site.requests)


def test_one_that_would_be_too_large_as_png_becomes_a_jpeg(feedpost, site):
    webp = saved(noise("RGBA", (1500, 1100)), "WEBP", quality=5, alpha_quality=1, method=0)
    feedpost("add", site.put("/feed", rss(post(1, text=f'<img src="{site.put("/p.webp", webp)}">'))))
    assert [(each.format, each.size) for each in shown(feedpost)] == [("JPEG", (1500, 1100))]


def test_an_earlier_message_keeps_its_webp_and_an_edit_withdraws_nothing(feedpost, site, monkeypatch):
    picture = f'<img src="{site.put("/p.webp", saved(plain(), "WEBP"))}">'
    with monkeypatch.context() as before:
        before.setattr(rasters, "_NOT_IN_OUTLOOK", ())
        feedpost("add", site.put("/feed", rss(post(1, text=f"It opens on Monday. {picture}"))))
    files = feedpost.files()
    site.put("/feed", rss(post(1, text=f"It opens on Monday. {picture}"), extra="<!-- again -->"))
    feedpost("fetch", "--all")
    assert feedpost.files() == files and [each.format for each in shown(feedpost)] == ["WEBP"]
    site.put("/feed", rss(post(1, text=f"It opens on Friday. {picture}")))
    feedpost("fetch", "--all")
    assert [each.format for each in shown(feedpost)] == ["JPEG"] and "What changed" in text_of(feedpost.messages()[0])


@pytest.mark.posix
@pytest.mark.parametrize("fault", [None, "time.sleep(600)", "os.abort()"])
def test_processes_are_shared_and_one_that_fails_costs_one_picture(tmp_path, monkeypatch, fault):
    async def convert(converters, job):
        async with converters.turn() as converter:
            return await converter.convert(job, saved(plain(), "WEBP"))

    async def convert_all():
        converters = Converters()
        together = await asyncio.gather(*(convert(converters, job) for job in ["draw", *["convert"] * 20]))
        after_a_gap = await convert(converters, "convert")
        await converters.close()
        return *together, after_a_gap

    async def start(*arguments, **options):
        started.append(await really_start(*arguments, **options))
        return started[-1]

    started, really_start = [], sandbox.start
    monkeypatch.setattr(sandbox, "start", start)
    monkeypatch.setattr(limits, "SECONDS_OF_USE", 600)
    if fault:
        script = tmp_path / "faulty.py"
        script.write_text(
            f"import os, time\nfrom gateway.compose import rasters\nrasters._draw = lambda _: {fault}\nrasters._work()"
        )
        monkeypatch.setattr(rasters, "__file__", str(script))
        monkeypatch.setattr(limits, "SECONDS", 5)
    first, *others = asyncio.run(convert_all())
    assert first == b"" and {pictures.subtype(each) for each in others} == {"jpeg"}
    assert len(started) <= 3 and all(each.returncode is not None for each in started)


def test_a_process_ends_when_no_picture_has_come_for_a_while(monkeypatch):
    async def start(*arguments, **options):
        started.append(await really_start(*arguments, **options))
        return started[-1]

    async def convert_and_wait():
        converters = Converters()
        async with converters.turn() as converter:
            await converter.convert("convert", saved(plain(), "WEBP"))
        await asyncio.wait_for(started[0].wait(), 30)
        async with converters.turn() as converter:
            converted = await converter.convert("convert", saved(plain(), "WEBP"))
        await converters.close()
        return converted

    started, really_start = [], sandbox.start
    monkeypatch.setattr(sandbox, "start", start)
    monkeypatch.setattr("gateway.refresh.converters._IDLE_SECONDS", 0.01)
    assert pictures.subtype(asyncio.run(convert_and_wait())) == "jpeg" and len(started) == 2


def test_a_drawing_is_a_valid_png_of_double_density():
    drawn = rasters._draw(b'<svg viewBox="0 0 30 20"><circle cx="9" cy="9" r="8"/></svg>')
    Image.open(io.BytesIO(drawn)).verify()
    picture = Image.open(io.BytesIO(drawn))
    assert picture.size == (60, 40) and round(picture.info["dpi"][0]) == 144
