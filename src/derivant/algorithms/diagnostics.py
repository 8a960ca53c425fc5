"""Whether chains have mixed: the rank-normalised split R-hat and bulk effective sample size of Vehtari et al. (2021).

Draws have the shape (chain, draw, ...).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import fft, special


def _split(draws: Any) -> Any:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Any) -> Any:
    pooled = draws.reshape(-1, *draws.shape[2:])
    ranks = np.apply_along_axis(_ranks, 0, pooled)
    return special.ndtri((ranks - 3 / 8) / (len(pooled) + 1 / 4)).reshape(draws.shape)


def _variances(chains: Any) -> tuple[Any, Any]:
    """The mean variance within a chain, and the estimate of the posterior's that counts the chains' differences."""
    within, length = chains.var(axis=1, ddof=1).mean(axis=0), chains.shape[1]
    return within, within * (length - 1) / length + chains.mean(axis=1).var(axis=0, ddof=1)


def r_hat(draws: Any) -> Any:
    """The larger of those for the bulk and for the tails. It is NaN for a constant."""
    halves = _split(draws)
    forms = halves, abs(halves - np.median(halves, axis=(0, 1)))
    with np.errstate(all="ignore"):
        return np.fmax(*(np.sqrt(total / within) for within, total in map(_variances, map(_normal_scores, forms))))


def effective_size(draws: Any) -> Any:
    """Autocorrelations are summed in pairs, for as long as the pairs are positive, and made to fall (Geyer)."""
    chains = _normal_scores(_split(draws))
    count, length = chains.shape[:2]
    spectrum = abs(fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length, axis=1)) ** 2
    covariances = fft.irfft(spectrum.mean(axis=0), axis=0)[: length // 2 * 2] / length
    within, total = _variances(chains)
    with np.errstate(all="ignore"):
        correlations = 1 - (within - covariances) / total
    correlations[0] = 1
    pairs = np.maximum(np.minimum.accumulate(correlations[::2] + correlations[1::2]), 0)
    return count * length / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(count * length))


def _ranks(draws: Any) -> Any:
    """Ties share their mean rank. scipy.stats has this too, but takes longer to import than a short run takes."""
    _, places, counts = np.unique(draws, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]
