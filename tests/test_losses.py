import math

import pytest
import torch

from models import losses
from semhash_llm.networks.student import HashHead


def test_kl_compares_each_rows_distribution_over_the_others():
    teacher = torch.tensor([[1.0, 0, 0], [1, 0, 0], [0, 1, 0]])
    student = torch.eye(3)
    # The student is even everywhere. The teacher's first two rows are softmax(1 / 0.5, 0), and its third is even.
    p = math.exp(2) / (math.exp(2) + 1)
    expected = 2 / 3 * (p * math.log(2 * p) + (1 - p) * math.log(2 * (1 - p)))
    assert losses.similarity_kl(student, teacher, 0.5).item() == pytest.approx(expected)


def test_l2_is_the_mean_squared_distance():
    assert losses.vector_l2(torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([[0.0, 1], [0, 1]])).item() == 1


def test_similarity_preservation():
    codes = torch.tensor([[1.0, 1, 1, 1], [1, 1, 1, -1], [1, 1, 1, 1]])  # Similarities 0.5, 1 and 0.5.
    embeddings = torch.tensor([[1.0, 0], [0, 1], [1, 0]])  # Cosines 0, 1 and 0.
    assert losses.similarity_preservation(codes, embeddings).item() == pytest.approx(0.5 / 3)
    assert losses.similarity_preservation(codes, embeddings, math.log(2)).item() == pytest.approx(0.5 / 4)


def test_orthogonality_ignores_the_planes_lengths():
    assert losses.orthogonality(torch.tensor([[2.0, 0], [3, 3]])).item() == pytest.approx(0.5)
    assert losses.orthogonality(5 * torch.eye(3)).item() == 0


def test_bit_balance():
    assert losses.bit_balance(torch.tensor([[1.0, 1], [1, -1]])).item() == 0.5


def test_boundary_loss_pulls_into_one_boundary_and_pushes_out_of_all():
    margins = torch.tensor([[9.0, 0.25], [0.5, -0.25], [2.0, -5.0]])
    expected = ((1 - 0.25) + (1.5 + 0.75) + 0) / 3
    assert losses.boundary_loss(margins, torch.tensor([1, -1, 0]), 1.0).item() == pytest.approx(expected)


def test_gradients_pass_the_sign():
    torch.manual_seed(0)
    head, embeddings = HashHead(8, 64), torch.randn(5, 8)
    codes = head(embeddings)
    assert set(codes.flatten().tolist()) == {-1, 1}
    codes.sum().backward()
    slope = 1 - head.planes(embeddings).tanh() ** 2
    torch.testing.assert_close(head.planes.weight.grad, slope.T @ embeddings)
