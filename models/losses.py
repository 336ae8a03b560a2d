"""The losses. docs/method.md gives their formulas."""

import torch
from torch import Tensor
from torch.nn import functional as F


def _off_diagonal(square: Tensor) -> Tensor:
    others = ~torch.eye(len(square), dtype=torch.bool, device=square.device)
    return square[others].view(len(square), -1)


def similarity_kl(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KL from the teacher's distribution over each text's neighbours in the batch to the student's. Rows are unit vectors."""
    ours, theirs = (F.log_softmax(_off_diagonal(side @ side.T) / temperature, 1) for side in (student, teacher))
    return F.kl_div(ours, theirs, reduction="batchmean", log_target=True)


def vector_l2(student: Tensor, target: Tensor) -> Tensor:
    return (student - target).square().sum(1).mean()


def similarity_preservation(codes: Tensor, embeddings: Tensor, focus: float = 0.0) -> Tensor:
    """Hamming similarity should match cosine similarity. A `focus` above 0 gives close pairs more weight."""
    cosine = _off_diagonal(embeddings @ embeddings.T)
    weight = (focus * cosine).exp()
    return (weight * (_off_diagonal(codes @ codes.T) / codes.shape[1] - cosine).square()).sum() / weight.sum()


def orthogonality(planes: Tensor) -> Tensor:
    """The mean, over hyperplanes, of the summed squared cosines to all others."""
    normals = F.normalize(planes)
    return _off_diagonal(normals @ normals.T).square().sum(1).mean()


def bit_balance(codes: Tensor) -> Tensor:
    return codes.mean(0).square().mean()


def boundary_loss(margins: Tensor, types: Tensor, margin: float) -> Tensor:
    """Contrastive boundary learning. `margins[i, t]` is how far pair i lies inside the boundary of duplicate type t.

    A duplicate (type ≥ 0) is pulled inside its own type's boundary, and a distinct pair (type -1) is pushed outside all.
    """
    inside = margins.gather(1, types.clamp(min=0)[:, None]).squeeze(1)
    return torch.where(types >= 0, F.relu(margin - inside), F.relu(margin + margins).sum(1)).mean()
