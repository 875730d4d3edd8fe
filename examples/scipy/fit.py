"""Fits the weekly rates of contact in epidemic.f90 to daily counts of the ill.

ferrozyme flang -O2 -shared -fPIC epidemic.f90 -o libepidemic.so
python3 fit.py
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Vector = NDArray[np.float64]

array = np.ctypeslib.ndpointer(np.float64, flags="CONTIGUOUS")
library = ctypes.CDLL(str(Path(__file__).resolve().with_name("libepidemic.so")))
library.simulate.argtypes = [ctypes.c_int, array, array]
library.simulate.restype = None
library.misfit_and_gradient.argtypes = [ctypes.c_int, array, array, array]
library.misfit_and_gradient.restype = ctypes.c_double


def main() -> None:
    truth = np.array([0.5, 0.45, 0.25, 0.15, 0.12, 0.2, 0.3, 0.4, 0.35, 0.3])
    weeks = len(truth)
    observed = np.empty(7 * weeks)
    library.simulate(weeks, truth, observed)

    def misfit(contact: Vector) -> tuple[float, Vector]:
        slope = np.empty(weeks)
        return library.misfit_and_gradient(weeks, contact, observed, slope), slope

    fit = minimize(
        misfit,
        np.full(weeks, 0.3),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, 2)] * weeks,
    )
    print(f"After {fit.nfev} gradients the rates are", fit.x.round(3))
    if not np.allclose(fit.x, truth, atol=1e-3):
        sys.exit(f"They should be {truth}")
    print("PASS")


if __name__ == "__main__":
    main()
