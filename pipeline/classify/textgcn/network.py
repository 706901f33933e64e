"""TextGCN's two layers, Z = Â ReLU(Â W0) W1 (Yao et al. 2019, equation 7), on the rows that are needed.

A document is joined only to words and to itself. So its output takes the first layer's states of the
words and its own, and of no other document; and W1 goes before the second Â, which is then as narrow
as the number of classes.

The inductive network has only words for nodes. It reads a training document exactly as it will a new one.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor


class Sparse:
    """A constant CSR matrix on a device, to multiply dense matrices by. It passes no gradient."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        matrix.sort_indices()
        self.shape: tuple[int, int] = matrix.shape
        parts = [
            *(part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices)),
            matrix.data,
        ]
        self.starts, self.columns, self.values = (torch.from_numpy(part).to(device) for part in parts)

    def __matmul__(self, dense: Tensor) -> Tensor:
        dense = dense.detach().contiguous()
        if not len(self.values):
            return dense.new_zeros(self.shape[0], dense.shape[1])
        return self.by_bags(dense) if dense.is_cpu else self.by_csr(dense)

    def by_bags(self, dense: Tensor, mask: Tensor | None = None) -> Tensor:
        """A row of the product is a weighted bag of rows. On a CPU this kernel is several times the faster.

        Unlike `@`, it passes a gradient to `dense`. `mask` [stored values] scales the values.
        """
        return torch.nn.functional.embedding_bag(
            self.columns,
            dense,
            self.starts,
            mode="sum",
            per_sample_weights=self.values if mask is None else self.values * mask,
            include_last_offset=True,
        )

    def by_csr(self, dense: Tensor) -> Tensor:
        """cuSPARSE shares a long row among its threads, and a common word's row is very long."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            matrix = torch.sparse_csr_tensor(
                self.starts,
                self.columns,
                self.values,
                self.shape,
                device=dense.device,
                check_invariants=False,
            )
        return matrix @ dense


class _Product(torch.autograd.Function):
    """matrix @ dense. torch's own backward pass would transpose the matrix at every step."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: Sparse, transposed: Sparse) -> Tensor:
        ctx.transposed = transposed
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transposed @ gradient, None, None


class Rows:
    """Some rows of Â, with their transpose for the backward pass. The whole of Â is its own transpose."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device, symmetric: bool = False) -> None:
        self.matrix = Sparse(matrix, device)
        self.transposed = self.matrix if symmetric else Sparse(matrix.T.tocsr(), device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(dense, self.matrix, self.transposed)


@dataclass(frozen=True)
class Readout:
    """Documents outside the loss: nodes of the graph, or new ones that are folded in."""

    inputs: Sparse
    """[documents, rows of W0], their rows of Â."""
    words: Sparse
    """[documents, words], the first columns of the same."""
    loops: Tensor
    """[documents, 1], the weights of their self-loops."""

    @classmethod
    def of(cls, rows: sparse.csr_array, loops: np.ndarray, words: int, device: torch.device) -> "Readout":
        """From the documents' rows of Â and the weights of their self-loops."""
        inputs = Sparse(rows, device)
        to_words = inputs if rows.shape[1] == words else Sparse(rows[:, :words], device)
        return cls(inputs, to_words, torch.from_numpy(loops[:, None]).to(device))

    def states(self, first: Tensor) -> Tensor:
        """The first layer's states, [documents, hidden]."""
        return (self.inputs @ first[: self.inputs.shape[1]]).relu_()

    def logits(self, first: Tensor, second: Tensor, votes: Tensor) -> Tensor:
        """The logits, [documents, classes]. `votes` [words, classes] is the words' states times W1."""
        return self.words @ votes + self.loops * (self.states(first) @ second)


class Network(torch.nn.Module):
    """The weights, and the first layer. Words are the first nodes."""

    def __init__(self, gather: Rows, words: int, sizes: tuple[int, int], seed: int) -> None:
        super().__init__()
        hidden, classes = sizes
        self.gather, self.words = gather, words
        random, device = torch.Generator().manual_seed(seed), gather.matrix.values.device
        self.first, self.second = (
            torch.nn.Parameter(torch.nn.init.xavier_uniform_(torch.empty(shape), generator=random).to(device))
            for shape in ((gather.matrix.shape[1], hidden), (hidden, classes))
        )

    def states(self, kept_features: Tensor | None = None) -> Tensor:
        """ReLU(Â X W0) [rows of `gather`, hidden]. X is I, or `kept_features` [nodes, 1] × I."""
        return (self.gather @ (self.first if kept_features is None else self.first * kept_features)).relu_()

    def votes(self, states: Tensor) -> Tensor:
        """[words, classes], what each word passes to its documents."""
        return states[: self.words] @ self.second


class TransductiveNetwork(Network):
    """`nodes` [examples] are the nodes in the loss; one may occur twice."""

    def __init__(
        self,
        adjacency: sparse.csr_array,
        words: int,
        nodes: np.ndarray,
        sizes: tuple[int, int],
        seed: int,
        device: torch.device,
    ) -> None:
        needed = np.union1d(np.arange(words), nodes)
        whole = len(needed) == adjacency.shape[0]
        gather = Rows(adjacency if whole else adjacency[needed], device, symmetric=whole)
        super().__init__(gather, words, sizes, seed)
        self.spread = Rows(adjacency[nodes][:, needed], device)

    def forward(self, states: Tensor) -> Tensor:
        """The logits of the nodes in the loss, [examples, classes]."""
        return self.spread @ (states @ self.second)


class InductiveNetwork(Network):
    """`adjacency` is [words, words], and `examples` [examples, words] are the documents in the loss."""

    def __init__(
        self,
        adjacency: sparse.csr_array,
        examples: sparse.csr_array,
        sizes: tuple[int, int],
        seed: int,
        device: torch.device,
    ) -> None:
        super().__init__(Rows(adjacency, device, symmetric=True), adjacency.shape[0], sizes, seed)
        self.examples = Sparse(examples, device)

    def forward(self, states: Tensor, kept_edges: Tensor | None = None) -> Tensor:
        """The logits of the documents in the loss, [examples, classes]."""
        return self.examples.by_bags(self.votes(states), kept_edges)
