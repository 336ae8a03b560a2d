"""What the DataModules share: lazily built splits, and loaders over them."""

from collections.abc import Sequence
from typing import Any

import lightning as L
from torch.utils.data import DataLoader


class Splits(L.LightningDataModule):
    """A subclass builds a split's examples, and collates a list of them into a batch."""

    def __init__(self, batch_size: int) -> None:
        super().__init__()
        self.batch_size = batch_size
        self.built: dict[str, Any] = {}

    def build(self, split: str) -> Sequence[Any]:
        raise NotImplementedError

    def collate(self, examples: list[Any]) -> Any:
        raise NotImplementedError

    def examples(self, split: str) -> Any:
        if split not in self.built:
            self.built[split] = self.build(split)
        return self.built[split]

    def prepare_splits(self) -> None:
        for split in ("train", "dev"):
            self.examples(split)

    def loader(self, split: str) -> DataLoader[Any]:
        examples, training = self.examples(split), split == "train"
        drop_last = training and len(examples) > self.batch_size
        return DataLoader(examples, self.batch_size, shuffle=training, collate_fn=self.collate, drop_last=drop_last)

    def train_dataloader(self) -> DataLoader[Any]:
        return self.loader("train")

    def val_dataloader(self) -> DataLoader[Any]:
        return self.loader("dev")

    def test_dataloader(self) -> DataLoader[Any]:
        return self.loader("test")
