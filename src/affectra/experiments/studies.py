"""The five published studies: each is its paper's table, and a permissive way to split."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Published(NamedTuple):
    title: str
    recipe: str
    """As `compare` takes it."""
    accuracy: float | None
    """None where the paper gives it only in a figure."""
    large: bool = False
    """Whether it runs only under `--preset best`."""


class Paper(NamedTuple):
    data: str
    rows: tuple[Published, ...]
    tested_tenths: int = 2
    augmenting: Mapping[str, Any] = {}
    """Done before the permissive split, and inside the folds of the fair one."""


def _encoder(
    title: str, name: str, plain: float | None, cnn: float | None
) -> tuple[Published, ...]:
    recipe = f"transformer-cnn:encoder={name}"
    return (
        Published(title, f"{recipe}:convolutions=false", plain, large=True),
        Published(f"{title} + CNN", recipe, cnn, large=True),
    )


PAPERS = {
    "bert-six-emotions": Paper("six emotions", (Published("BERT", "bert", 0.93),), tested_tenths=3),
    "isear-transformer-cnn": Paper(
        "ISEAR",
        (
            *_encoder("XLNet", "xlnet/xlnet-base-cased", 0.933, 0.934),
            *_encoder("RoBERTa", "FacebookAI/roberta-base", None, 0.928),
            *_encoder("ELECTRA", "google/electra-base-discriminator", 0.933, None),
            *_encoder("DeBERTa", "microsoft/deberta-v3-base", None, None),
            *_encoder("T5", "google-t5/t5-base", 0.69, None),
            Published("MiniLM + CNN", "transformer-cnn:preset=fast", None),
            Published("TF-IDF", "tfidf", None),
        ),
        augmenting={"augment": "synonym", "copies": 2},
    ),
    "eeg-fuzzy-svm": Paper(
        "Muse features of two people",
        (
            Published("FCM + linear SVM", "fcm-svm:kernel=linear", 0.9766),
            Published("FCM + polynomial SVM", "fcm-svm:kernel=poly", 0.9087),
            Published("FCM + RBF SVM", "fcm-svm:kernel=rbf", 0.9578),
            Published("FCM + sigmoid SVM", "fcm-svm:kernel=sigmoid", 0.8899),
            Published("CNN-LSTM", "cnn-lstm:form=features", 0.80),
            Published("CNN-LSTM + forest", "cnn-lstm-forest:form=features", 0.78),
            Published("FCM + CNN-LSTM", "fcm-cnn-lstm", 0.76),
            Published("LSTM", "lstm:form=features", 0.64),
        ),
    ),
    "audio-text-fusion": Paper(
        "IEMOCAP and MELD",
        (
            Published("audio CNN", "audio-cnn", 0.653),
            Published("text alone", "transformer", 0.698),
            Published("CNN + LSTM", "early-fusion", 0.736),
            Published("attention fusion", "attention-fusion", 0.751),
            Published("cross-modal Transformer", "cross-modal:blend=false", 0.789),
        ),
    ),
    "eeg-text-fusion": Paper(
        "SEED",
        (
            Published("EmotionFusion", "emotion-fusion", 0.9455),
            Published("less multi-resolution", "emotion-fusion:multi_resolution=false", 0.8845),
            Published("less hierarchy", "emotion-fusion:hierarchical=false", None),
            Published("less context windows", "emotion-fusion:context_windows=false", None),
            *(
                Published(title, title.lower().replace("transformer", "eeg-transformer"), None)
                for title in ("ResNet", "VGG", "LSTM", "BiLSTM", "Transformer", "CNN-GRU")
            ),
        ),
    ),
}
