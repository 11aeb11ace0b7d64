import io
from datetime import timedelta

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from tests.support.tables import read

T = np.arange(12.0)
X = 5 * 0.8**T


def test_excel_times_past_24_hours_keep_their_days():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Time", "x"])
    for t, x in zip(T, X, strict=True):
        book.active.append([timedelta(hours=6 * t), x])
    book.save(file)
    assert read(file.getvalue()).trajectory.t == pytest.approx(6 * 3600 * T)


def test_named_signals_in_a_matlab_struct_are_the_columns_of_one_run():
    signals = np.array([("Speed", X), ("Duty", T % 3)], [("Name", object), ("Data", object)])
    file = io.BytesIO()
    savemat(file, {"capture": {"time": T, "Y": signals}})
    found = read(file.getvalue(), columns=("Speed",), inputs=("Duty",))
    assert [*found.trajectory.inputs.values()] == [pytest.approx(T % 3)]
