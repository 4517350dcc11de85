"""The HTTP API, in process."""

import asyncio
import io
import threading
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from audio import RATE, quiet, voice
from starlette.testclient import TestClient

from affectra.server.app import create_app
from affectra.server.limits import Limits
from affectra.server.queues import Batcher

HOME = "http://127.0.0.1:8000"
SMALL = Limits(
    json_bytes=2000, upload_bytes=900_000, texts=50, rows=20, seconds=20, waiting_texts=8
)


def wav(samples):
    soundfile.write(saved := io.BytesIO(), samples, RATE, format="WAV")
    return saved.getvalue()


@pytest.fixture(scope="module")
def client(text_model, speech_model, eeg_model):
    with TestClient(
        create_app([text_model, speech_model, eeg_model], limits=SMALL), HOME
    ) as client:
        yield client


@pytest.mark.parametrize("count", [0, 3, 40])
def test_texts_get_the_rows_of_predict(client, text_model, count):
    texts = (["What a day!", "", "/etc/hostname"] * 14)[:count]
    assert client.post("/v1/predict", json={"texts": texts}).json() == {
        "predictions": text_model.predict(texts)
    }


def test_recordings_go_to_the_model_that_fits_under_their_own_names(client, eeg_rows):
    call = wav(np.r_[voice(), quiet(2), voice(seed=1)])
    rows = client.post(
        "/v1/predict?timeline=true", files={"files": ("../my call.wav", call)}
    ).json()
    assert [(row["audio"], row["status"]) for row in rows["predictions"]] == [
        ("my call.wav", "ok")
    ] * 2
    files = {"file": ("muse.csv", Path(eeg_rows[0]["eeg"]).read_bytes())}
    assert client.post("/v1/predict", files=files).json()["predictions"][0]["prediction"] == "calm"
    assert client.post("/v1/explain", files=files).json()["explanations"][0]["input"] == "muse.csv"


def test_a_table_comes_back_labelled_and_inert(client):
    files = {"files": ("a.csv", "id;Opinion\n1;=wonderful!\n")}
    answer = client.post("/v1/predict", files=files, data={"format": "csv", "column": "Opinion"})
    assert answer.text.splitlines()[1].startswith("1,'=wonderful!,joy,")


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": b"{oops"}, 400, "JSON"),
        ({"content": b'{"texts": ["\xff"]}'}, 400, "JSON"),
        ({"json": {"text": "a"}}, 422, "texts"),
        ({"json": {"texts": "a"}}, 422, "Expected `array`"),
        ({"json": {"texts": ["a"], "min_confidence": 7}}, 422, "from 0 to 1"),
        ({"json": {"texts": ["a"], "rate": -1}}, 422, "rate"),
        ({"json": {"texts": ["a"], "model": "/tmp"}}, 404, "no model"),
        ({"json": {"texts": ["a"], "model": "speech"}}, 422, "reads audio"),
        ({"json": {"texts": ["a"] * 51}}, 413, "50 texts"),
        ({"json": {"texts": ["a" * 3000]}}, 413, "bytes"),
        ({"content": iter([b" " * 1500] * 2)}, 413, "bytes"),
        ({"files": {"files": ("a.wav", wav(quiet(21)))}}, 413, "seconds"),
        ({"files": {"files": ("a.txt", "hello\n" * 21)}}, 413, "20 rows"),
        ({"files": {"files": ("a.vhdr", "DataFile=elsewhere")}}, 415, "a.vhdr"),
        ({"files": {"files": ("mine.csv", "a,b\nx,y\n")}}, 422, "mine.csv has no text"),
        (
            {"files": {"files": ("a.csv", "audio\nb.wav\n")}, "data": {"model": "speech"}},
            422,
            "can't name files",
        ),
        ({"json": {"texts": ["a"]}, "headers": {"Host": "example.org"}}, 403, "Host"),
        (
            {"json": {"texts": ["a"]}, "headers": {"Origin": "http://example.org"}},
            403,
            "other sites",
        ),
    ],
)
def test_bad_input_gets_its_status_and_its_cause(client, request_, status, cause):
    answer = client.post("/v1/predict", **request_)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_it_describes_itself(client):
    assert client.get("/v1/models").json()["models"][1]["modalities"] == ["audio"]
    assert client.get("/healthz").json() == {"status": "ok"}
    assert (
        'affectra_requests_total{path="/v1/models",status="200"} 1' in client.get("/metrics").text
    )
    body = client.get("/openapi.json").json()["paths"]["/v1/predict"]["post"]["requestBody"]
    assert "texts" in body["content"]["application/json"]["schema"]["properties"]


def test_another_address_needs_a_token_and_then_so_does_every_request(cli, text_model, monkeypatch):
    monkeypatch.delenv("AFFECTRA_TOKEN", raising=False)
    assert "AFFECTRA_TOKEN" in cli("serve", "--host", "example.invalid", "--model", "text").err
    client = TestClient(create_app([text_model], "open sesame"), "http://my-server")
    given = (None, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer open sesame"})
    assert [client.get("/v1/models", headers=own).status_code for own in given] == [401, 401, 200]


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses_at_once(text_model, monkeypatch):
    release, sizes, rows_of = threading.Event(), [], Batcher._rows

    def held(self, texts):
        sizes.append(len(texts))
        release.wait(10)
        return rows_of(self, texts)

    async def flood():
        transport = httpx.ASGITransport(create_app([text_model], limits=SMALL))
        async with httpx.AsyncClient(transport=transport, base_url=HOME) as client:

            def ask(number):
                return asyncio.create_task(
                    client.post("/v1/predict", json={"texts": [str(number)]})
                )

            tasks = [ask(0)]
            while not sizes:
                await asyncio.sleep(0.01)
            tasks += map(ask, range(1, 12))
            await asyncio.wait(tasks[-3:])
            release.set()
            return [*await asyncio.gather(*tasks), await ask(12)]

    monkeypatch.setattr(Batcher, "_rows", held)
    answers = asyncio.run(flood())
    assert [answer.status_code for answer in answers] == [200] * 9 + [429] * 3 + [200]
    assert [answer.json()["predictions"][0]["text"] for answer in answers[:9]] == list("012345678")
    assert sizes == [1, 8, 1]
