import json
import subprocess

import numpy as np
import pytest
import soundfile

from tools.corpus import build, index
from tools.corpus.screening import purity
from tools.signals import basics, rooms
from tools.signals.basics import RATE
from tools.signals.talkers import synthetic_talker


@pytest.fixture(scope="module")
def speech():
    return 0.05 * basics.normalized(synthetic_talker(np.random.default_rng(1), 40))[: 10 * RATE]


def in_noise(speech, snr_db):
    return speech + basics.at_snr(basics.white(np.random.default_rng(2), len(speech)), speech, snr_db)


def test_screening_sees_a_talkers_own_noise_room_and_channel(speech):
    clean = purity(in_noise(speech, 55))
    assert purity(in_noise(speech, 20)).span_db == pytest.approx(clean.span_db - 35, abs=3)
    room = rooms.random_room(np.random.default_rng(3), 1.0).response
    room[0] *= 0.1
    assert purity(basics.convolved(speech, room)).fall_db < clean.fall_db - 10
    narrow = basics.resample(basics.resample(speech, RATE, 8000), 8000, RATE)
    assert purity(narrow).top_hz < 5000 < clean.top_hz


def test_a_repository_is_split_joined_screened_and_read_back(speech, tmp_path):
    copy, corpus = tmp_path / "owner+voices", tmp_path / "corpus"
    clips = {"a/1": 60, "a/2": 60, "a/3": 15, "noisy/1": 15, "held out é/1": 15, "banned/1": 60}
    for name, snr_db in clips.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(copy / f"{name}.flac", basics.resample(in_noise(speech, snr_db), RATE, 48_000), 48_000)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in [["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]]:
        subprocess.run([*git, *command], check=True)
    origin = {
        "github": "owner/voices",
        "commit": subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip(),
        "without": "banned",
        "sets": [
            {"use": "test", "kind": "speech", "match": "(held.*)/.*"},
            {"use": "train", "kind": "speech", "match": "(.*)/.*"},
        ],
    }
    rows = build.build("voices", origin, corpus, tmp_path, tmp_path)
    (corpus / index.LISTS).mkdir()
    (corpus / index.LISTS / "voices.json").write_text(json.dumps(rows))

    [train], [test] = (index.recordings(corpus, use, "speech") for use in ["train", "test"])
    assert (train.path.stem, test.path.stem) == ("a", "held-out-é")
    assert len(train.samples) == pytest.approx(20 * RATE, abs=20)
    assert soundfile.info(test.path).samplerate == 48_000
    with pytest.raises(SystemExit, match="no noise to train on"):
        index.recordings(corpus, "train", "noise")
