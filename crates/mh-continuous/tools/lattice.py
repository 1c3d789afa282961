"""Search for the generating vector of the integrator's lattice, and print it as Rust.

    python tools/lattice.py > src/integrate/generator.rs

The search is component by component, for all sizes 2^6 to 2^22 at once (the embedded rules of
Cools, Kuo and Nuyens). Each new component is the odd number whose worst-case error is closest to
the best possible at every size. The odd residues modulo 2^m are +-5^k, so one circular
correlation prices all candidates.
"""

import numpy as np
from numpy.typing import NDArray

SMALLEST, LARGEST = 6, 22
COMPONENTS = 128

Floats = NDArray[np.float64]


def main() -> None:
    vector = search()
    print("//! The lattice's generating vector, as printed by `tools/lattice.py`.\n")
    print("/// The rule is searched for sizes up to two to this power.")
    print(f"pub(super) const SEARCHED_BITS: u32 = {LARGEST};\n")
    print("/// One odd multiplier for each of the first coordinates.")
    print("#[rustfmt::skip]")
    print(f"pub(super) const SEARCHED: [u32; {COMPONENTS}] = [")
    for row in range(0, COMPONENTS, 8):
        print("   " + "".join(f" {entry:7d}," for entry in vector[row : row + 8]))
    print("];")


def search() -> list[int]:
    powers = powers_of_five()
    # Level m holds the points (odd / 2^m). A point and its mirror image count as one.
    levels = range(2, LARGEST + 1)
    kernels = [kernel(powers[: 2 ** (m - 2)] % 2**m / 2**m) for m in levels]
    spectra = [np.fft.rfft(values) for values in kernels]
    products = [np.ones_like(values) for values in kernels]
    ends, end_products = kernel(np.array([0.0, 0.5])), np.ones(2)

    vector: list[int] = []
    for component in range(COMPONENTS):
        gain = weight(component)
        total = np.array([(end_products * (1 + gain * ends) - 1).sum()])
        regret = np.zeros(1)
        for m, product, spectrum in zip(levels, products, spectra, strict=True):
            size = len(product)
            correlation = np.fft.irfft(np.fft.rfft(product).conj() * spectrum, max(size, 2))[:size]
            if size == 1:
                correlation = product * kernels[0]
            total = np.resize(total, size) + 2 * ((product - 1).sum() + gain * correlation)
            regret = np.resize(regret, size)
            if m >= SMALLEST and component > 0:
                regret += (total / total.min()) ** 4
        best = int(regret.argmin())
        vector.append(int(powers[best]))
        end_products *= 1 + gain * ends
        for product, values in zip(products, kernels, strict=True):
            product *= 1 + gain * np.roll(values, -best)
    return vector


def weight(component: int) -> float:
    """How much a coordinate matters. It falls slowly: users list variables in no special order."""
    return 0.3 / (1 + component / 2)


def kernel(x: Floats) -> Floats:
    """The sum of exp(2 pi i h x) / h^2 over all whole h but zero."""
    return 2 * np.pi**2 * (x * x - x + 1 / 6)


def powers_of_five() -> NDArray[np.int64]:
    powers = np.ones(1, dtype=np.int64)
    while len(powers) < 2 ** (LARGEST - 2):
        step = pow(5, len(powers), 2**LARGEST)
        powers = np.concatenate([powers, powers * step % 2**LARGEST])
    return powers


if __name__ == "__main__":
    main()
