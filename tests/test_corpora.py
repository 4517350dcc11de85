"""Importers, on empty files laid out as each corpus is."""

import csv

import pytest


@pytest.fixture
def imported(cli, tmp_path):
    """Lay out files, import them, and give the table's rows."""

    def run(corpus, files):
        for name in files:
            path = tmp_path / "corpus" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name] if isinstance(files, dict) else "")
        table = tmp_path / "tables" / "table.csv"
        done = cli("import", corpus, tmp_path / "corpus", "-o", table)
        assert done.code == 0, done.err
        with table.open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert all((table.parent / row.get("audio", "")).exists() for row in rows)
        return rows

    return run


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_ravdess_takes_each_take_once_and_prefers_its_audio(imported):
    names = ["03-01-05-02-01-01-12.wav", "01-01-05-02-01-01-12.mp4", "02-01-03-01-01-01-12.mp4"]
    files = [f"Actor_12/{name}" for name in [*names, "01-01-02-01-01-01-12.mp4"]]
    rows = imported("RAVDESS", [*files, "again/03-01-05-02-01-01-12.wav"])
    assert cells(rows, "label", "subject") == [("calm", "actor12"), ("anger", "actor12")]
    assert rows[1]["audio"] == "../corpus/Actor_12/03-01-05-02-01-01-12.wav"


def test_crema_d_and_emodb(imported):
    files = ["AudioMP3/1002_DFA_HAP_XX.mp3", "AudioWAV/1002_DFA_HAP_XX.wav", "wav/03a01Ab.wav"]
    (row,) = imported("cremad", [*files, "AudioWAV/._1002_DFA_HAP_XX.wav"])
    assert (row["label"], row["subject"], row["audio"][-3:]) == ("joy", "actor1002", "wav")
    assert cells(imported("emodb", []), "label", "subject") == [("fear", "actor03")]


def test_iemocap_finds_the_speaker_the_order_and_the_four_classes(imported):
    dialog = "Ses02F_script03_1b"
    ratings = (
        f"% header\n\n[9.5 - 11.0]\t{dialog}_F000\texc\t[4.0, 3.5, 3.0]\nC-E1:\tExcited;\t()\n"
        f"[2.0 - 4.0]\t{dialog}_M000\tfru\t[2.0, 3.0, 2.5]\n"
    )
    words = f"{dialog}_M000 [002.0-004.0]: Well.\nM: aside\n{dialog}_F000 [009.5-011.0]: Yes!\n"
    rows = imported(
        "iemocap",
        {
            f"Session2/dialog/EmoEvaluation/{dialog}.txt": ratings,
            f"Session2/dialog/transcriptions/{dialog}.txt": words,
            **{f"Session2/sentences/wav/{dialog}/{dialog}_{x}000.wav": "" for x in "FM"},
        },
    )
    assert cells(rows, "text", "label", "subject", "turn", "fold", "valence") == [
        ("Well.", "", "Ses02M", "0", "2", "2.0"),
        ("Yes!", "joy", "Ses02F", "1", "2", "4.0"),
    ]


def test_meld_keeps_its_splits_apart_and_a_turn_with_no_clip(imported):
    header = "Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"
    rows = imported(
        "meld",
        {
            "train_sent_emo.csv": header + "1,Hi,Ross,joy,positive,0,0\n",
            "dev_sent_emo.csv": header + "1,No,Joey,anger,negative,0,0\n2,Oh,Ross,fear,x,0,1\n",
            "train_splits/dia0_utt0.mp4": "",
            "dev_splits_complete/dia0_utt0.mp4": "",
        },
    )
    assert cells(rows, "audio", "dialogue", "split") == [
        ("../corpus/dev_splits_complete/dia0_utt0.mp4", "dev-0", "dev"),
        ("", "dev-0", "dev"),
        ("../corpus/train_splits/dia0_utt0.mp4", "train-0", "train"),
    ]


def test_folders_are_classes_under_any_splits(imported):
    rows = imported("folders", ["test/sad/a.wav", "train/glad/x/b.MP3", "train/glad/notes.txt"])
    assert cells(rows, "label", "split") == [("sad", "test"), ("glad", "train")]


@pytest.mark.parametrize(
    ("corpus", "cause"), [("tess", "no importer 'tess'"), ("emodb", "named like 03a01Fa.wav")]
)
def test_a_wrong_corpus_or_folder_is_explained(corpus, cause, cli, tmp_path):
    run = cli("import", corpus, tmp_path, "-o", tmp_path / "table.csv")
    assert (run.code, cause in run.err, list(tmp_path.iterdir())) == (2, True, [])
