"""Save a scikit-learn model without pickle."""

from pathlib import Path
from typing import Any

_FILE = "model.skops"
_TRUSTED = ("sklearn.", "numpy.", "scipy.")


class StoredModel:
    """Gives `save` and `load` to a plug-in that keeps all it has learned in `model`."""

    model: Any = None

    @property
    def trained(self) -> bool:
        return self.model is not None

    def save(self, folder: Path) -> None:
        import skops.io

        skops.io.dump(self.model, folder / _FILE)

    def load(self, folder: Path) -> None:
        import skops.io

        # skops refuses whatever is not listed, which is any type from another package.
        types = skops.io.get_untrusted_types(file=folder / _FILE)
        self.model = skops.io.load(
            folder / _FILE, [name for name in types if name.startswith(_TRUSTED)]
        )
