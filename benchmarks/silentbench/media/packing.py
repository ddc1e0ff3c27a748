"""Samples of 10 or 12 bits that are packed into bytes, high bit first."""

import math
from collections.abc import Callable
from functools import cache

import numba
import numpy as np


@cache
def unpacker(bits: int) -> Callable[[np.ndarray], np.ndarray]:
    """From flat bytes to flat samples. Each depth is compiled alone, so its shifts are constant."""
    group_bytes, group_samples = math.lcm(bits, 8) // 8, math.lcm(bits, 8) // bits

    @numba.njit(cache=True, nogil=True)
    def unpack(data: np.ndarray) -> np.ndarray:
        samples = np.empty(len(data) // group_bytes * group_samples, np.uint16)
        for group in range(len(data) // group_bytes):
            for index in range(group_samples):
                byte = np.uint64(group * group_bytes + index * bits // 8)
                pair = np.uint16(data[byte] << 8 | data[byte + np.uint64(1)])
                sample = pair >> (16 - index * bits % 8 - bits) & (1 << bits) - 1
                samples[np.uint64(group * group_samples + index)] = sample
        return samples

    return unpack
