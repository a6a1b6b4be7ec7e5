"""From an encoder's name to the encoder and its vectors."""

from functools import lru_cache
from pathlib import Path

from linking.dense.adapter import Adapter
from linking.dense.blink import BlinkEncoder, blink_settings
from linking.dense.encoder import Encoder
from linking.dense.state import DEFAULT, chosen_encoder, vector_folder
from linking.dense.store import VectorStore
from linking.dense.transformer import AdaptedEncoder, Backbone, PlainEncoder

SHIPPED = Path(__file__).resolve().parents[1] / "data"
ADAPTER_FILE = "adapter.safetensors"


def adapter_path(name: str) -> Path:
    return (SHIPPED if name == DEFAULT else Path(name)) / ADAPTER_FILE


def has_adapter(name: str) -> bool:
    return name == DEFAULT or adapter_path(name).is_file()


def load_parts(name: str) -> tuple[Backbone, Adapter]:
    """A fine-tuned transformer lies in the adapter's folder, under the name that it gives."""
    path = adapter_path(name)
    adapter = Adapter.load(path)
    beside = path.parent / adapter.backbone
    return Backbone(str(beside) if beside.is_dir() else adapter.backbone, adapter.layers), adapter


@lru_cache(maxsize=1)
def load_encoder(name: str) -> Encoder:
    """The default, a folder from `train_encoder`, a BLINK checkpoint or any transformer."""
    if has_adapter(name):
        return AdaptedEncoder(*load_parts(name))
    if settings := blink_settings(Path(name)):
        return BlinkEncoder(Path(name), settings)
    return PlainEncoder(Backbone(name))


def open_vectors(kb_dir: Path, setting: str) -> tuple[Encoder, VectorStore]:
    name = chosen_encoder(kb_dir, setting)
    encoder = load_encoder(name)
    folder = vector_folder(kb_dir, name, encoder.space, encoder.identity)
    return encoder, VectorStore(folder, encoder.dimension)
